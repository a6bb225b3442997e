"""The engine for any architecture: the model's own cache, with rows of one length."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from harness.sampling.local.decode import Tokens


def cache_argument(model: Any) -> str:
    """The name under which the model takes its cache, or "" if it takes none."""
    accepted = inspect.signature(model.forward).parameters
    names = ("cache", "past_key_values", "cache_params")
    return next((name for name in names if name in accepted), "")


@dataclass(slots=True)
class NativeState:
    history: Tensor
    cache: Any = None


class NativeCacheEngine:
    """Its rows have one length, so it needs no padding and no mask."""

    mixes_lengths = False

    def __init__(self, model: Any) -> None:
        self._model = model
        self._accepted = inspect.signature(model.forward).parameters
        self._cache_name = cache_argument(model)

    def start(self, prompts: Sequence[Tokens], rows: int) -> tuple[NativeState, Tensor]:
        state = NativeState(torch.tensor(prompts, device=self._model.device))
        return state, self._forward(state)

    def branch(self, state: NativeState, parents: Sequence[int], rows: int) -> None:
        if list(parents) != list(range(len(state.history))):
            index = torch.tensor(parents, device=self._model.device)
            state.history = state.history[index]
            if state.cache is not None:
                # A model's own kind of cache may hold more than its inherited reordering knows.
                own = "batch_select_indices" in vars(type(state.cache))
                (state.cache.batch_select_indices if own else state.cache.reorder_cache)(index)

    def step(self, states: Sequence[NativeState], tokens: Sequence[int]) -> Tensor:
        (state,) = states
        column = torch.tensor(tokens, device=self._model.device)[:, None]
        state.history = torch.cat([state.history, column], dim=1)
        return self._forward(state)

    def _forward(self, state: NativeState) -> Tensor:
        """A model whose cache can't be reordered reads its whole history again."""
        unread = slice(None) if state.cache is None else slice(-1, None)
        positions = torch.arange(state.history.shape[1], device=state.history.device)
        offered = {
            "input_ids": state.history[:, unread],
            "position_ids": positions[unread].expand(len(state.history), -1),
            self._cache_name: state.cache,
            "use_cache": True,
            "logits_to_keep": 1,
        }
        output = self._model(**{key: offered[key] for key in offered if key in self._accepted})
        cache = output.get(self._cache_name)
        state.cache = cache if hasattr(cache, "reorder_cache") else None
        logits: Tensor = output.logits[:, -1]
        return logits
