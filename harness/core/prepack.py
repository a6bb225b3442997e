"""Faster linear layers on a CPU, for the sampler and the embedders alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

import psutil
import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

_USUAL_ROWS = 256


@contextmanager
def prepacked(model: nn.Module) -> Iterator[None]:
    """Run linear layers through oneDNN, with weights laid out once for its kernels.

    The values and the precision are unchanged. The layout is a second copy of the weights, so it
    is made only where there is room, and the model is left as it was found.
    """
    layers = [layer for layer in model.modules() if _packable(layer)]
    if (
        2 * sum(layer.get_parameter("weight").nbytes for layer in layers)
        > psutil.virtual_memory().available
    ):
        layers = []
    try:
        for layer in layers:
            weight = layer.get_parameter("weight").detach()
            weight = weight.T.contiguous() if isinstance(layer, Conv1D) else weight
            packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
            vars(layer)["forward"] = partial(_linear, packed, cast(Tensor | None, layer.bias))
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


def _packable(layer: nn.Module) -> bool:
    if type(layer) not in (nn.Linear, Conv1D) or "forward" in vars(layer):
        return False
    weight = layer.weight
    if (
        type(weight) is not nn.Parameter
        or not weight.is_cpu
        or not torch.backends.mkldnn.is_available()
    ):
        return False
    return weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


def _linear(packed: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")
    return outputs
