"""One-token steps of recurrent layers that update their state in place.

Without optional GPU packages, transformers makes several copies of a layer's state for each token,
which takes longer than all the matrix products. The engine's probe checks these against it.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from types import ModuleType
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from transformers.activations import ACT2FN

# On a CPU, this many numbers of a state stay in cache through all the passes over them.
_CPU_CHUNK = 2**20


def delta_rule_step(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    g: Tensor,
    beta: Tensor,
    initial_state: Tensor,
    use_qk_l2norm_in_kernel: bool = False,
    **_: Any,
) -> tuple[Tensor, Tensor]:
    """The gated delta rule: the state decays, then what it recalls for the key nears the value."""
    state, heads = initial_state, value.shape[2]
    probes = torch.stack([key[:, 0], query[:, 0]], dim=2).float()  # rows, heads, 2, width
    if use_qk_l2norm_in_kernel:
        probes = probes * (probes.square().sum(-1, keepdim=True) + 1e-6).rsqrt()
    probes = probes.repeat_interleave(heads // probes.shape[1], dim=1)
    keys, queries = probes.unbind(2)
    decay, rate = g[:, 0, :, None].float().exp(), beta[:, 0, :, None].float()
    overlap = (keys * queries).sum(-1, keepdim=True)
    size = max(1, _CPU_CHUNK // state[0].numel()) if state.is_cpu else len(state)
    outputs = []
    for rows in (slice(start, start + size) for start in range(0, len(state), size)):
        for_key, for_query = (probes[rows] @ state[rows].mul_(decay[rows, ..., None])).unbind(2)
        change = (value[rows, 0] - for_key) * rate[rows]
        state[rows].addcmul_(keys[rows, ..., None], change[:, :, None])
        outputs.append(for_query.addcmul(overlap[rows], change))
    return (torch.cat(outputs)[:, None] * keys.shape[-1] ** -0.5).to(query.dtype), state


def convolution_step(
    inputs: Tensor,
    state: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: str | None = None,
) -> Tensor:
    """A causal convolution of each channel over its last few inputs, which `state` holds."""
    recent = [*state.unbind(-1), inputs[..., 0]]
    total = torch.zeros_like(recent[-1], dtype=torch.float32)
    for column, factors in zip(recent[-weight.shape[1] :], weight.T.contiguous(), strict=True):
        total.addcmul_(column, factors)
    for older, newer in pairwise(recent):
        older.copy_(newer)
    total = (total if bias is None else total + bias).to(inputs.dtype)[..., None]
    return total if activation is None else ACT2FN[activation](total)


STEPS: dict[str, Callable[..., Any]] = {
    "torch_recurrent_gated_delta_rule": delta_rule_step,
    "causal_conv1d_update": convolution_step,
}
"""By the name of the function that each stands in for."""


def replaceable_steps(model: Any) -> list[tuple[ModuleType, str]]:
    """Which of those functions this model's code has, and in which module."""
    modules = {sys.modules.get(type(layer).__module__) for layer in model.modules()}
    return [
        (module, name) for module in modules for name in STEPS if module and name in vars(module)
    ]


@contextmanager
def steps_in_place(replaceable: Iterable[tuple[ModuleType, str]]) -> Iterator[None]:
    with ExitStack() as stack:
        for module, name in replaceable:
            stack.enter_context(patch.object(module, name, STEPS[name]))
        yield
