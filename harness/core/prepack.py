"""Faster linear layers and experts on a CPU, for the sampler and the embedders alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, cast

import psutil
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers.pytorch_utils import Conv1D

_USUAL_ROWS = 256
Forward = Callable[..., Tensor]


@contextmanager
def prepacked(model: nn.Module) -> Iterator[None]:
    """Run linear layers and experts through oneDNN, with weights laid out once for its kernels.

    The values and the precision are unchanged. The layout is a second copy of the weights, so it
    is made only where there is room, and the model is left as it was found.
    """
    packable = [layer for layer in model.modules() if _is_packable(layer)]
    linears = [layer for layer in packable if _is_plain_linear(layer)]
    # transformers marks the modules that stack their experts' weights with this attribute.
    experts = [layer for layer in packable if hasattr(layer, "is_transposed")]
    with ExitStack() as undo:
        for layers, packed_forward in ((linears, _packed_linear), (experts, _packed_experts)):
            needed = sum(weight.nbytes for layer in layers for weight in layer.parameters())
            if 2 * needed <= psutil.virtual_memory().available:
                for layer in layers:
                    vars(layer)["forward"] = packed_forward(layer)
                    undo.callback(vars(layer).pop, "forward", None)
        yield


def _is_packable(layer: nn.Module) -> bool:
    weights = list(layer.parameters(recurse=False))
    if not weights or "forward" in vars(layer) or not torch.backends.mkldnn.is_available():
        return False
    dtypes = [torch.float32]
    if torch.ops.mkldnn._is_mkldnn_bf16_supported():
        dtypes.append(torch.bfloat16)
    return all(
        type(each) is nn.Parameter and each.is_cpu and each.dtype in dtypes for each in weights
    )


def _is_plain_linear(layer: nn.Module) -> bool:
    """A pruned or normed layer computes its weight at each call."""
    return type(layer) in (nn.Linear, Conv1D) and isinstance(layer.weight, nn.Parameter)


def _packed_linear(layer: nn.Module) -> Forward:
    packed = _pack(layer.get_parameter("weight"), transposed=isinstance(layer, Conv1D))
    return partial(_linear, packed, cast(Tensor | None, layer.bias))


def _packed_experts(layer: nn.Module) -> Forward:
    """The module's own forward pass, in which only the grouped products are ours."""
    packed = {
        stack.data_ptr(): [_pack(weight, bool(layer.is_transposed)) for weight in stack]
        for stack in layer.parameters(recurse=False)
        if stack.dim() == 3
    }
    own_forward = layer.forward

    def forward(*args: Any, **kwargs: Any) -> Tensor:
        with _GroupedProducts(packed):
            return cast(Tensor, own_forward(*args, **kwargs))

    return forward


class _GroupedProducts(TorchFunctionMode):
    def __init__(self, packed: dict[int, list[Tensor]]) -> None:
        self._packed = packed

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        is_plain = func is torch._grouped_mm and kwargs.get("bias") is None
        if not is_plain or args[1].data_ptr() not in self._packed:
            return func(*args, **kwargs)
        groups = args[0].tensor_split(kwargs["offs"][:-1].tolist())
        pairs = zip(self._packed[args[1].data_ptr()], groups, strict=True)
        return torch.cat([_linear(packed, None, rows) for packed, rows in pairs if len(rows)])


def _pack(weight: Tensor, transposed: bool) -> Tensor:
    weight = weight.detach().T.contiguous() if transposed else weight.detach()
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    return packed


def _linear(packed: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")
    return outputs
