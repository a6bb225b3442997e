"""The states of linear-attention, state-space and convolution layers, for all waves at once.

The model updates them in its own cache, which wants one tensor for the whole batch. They are large,
so a row's state is copied only when the row has to change its place.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from harness.sampling.local.rows import SHRINK_BELOW, Indices, RowMoves, indices_on, new_rows


class StatesOnlyCache(DynamicCache):  # type: ignore[misc]
    """Keys and values pass through it, since a WaveCache keeps them."""

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        return keys, values

    def places(self) -> Iterator[tuple[dict[int, Tensor], int]]:
        """Where each state is held: a dictionary and its key."""
        for layer in self.layers:
            for kind in ("conv_states", "recurrent_states"):
                held = getattr(layer, kind, {})
                yield from ((held, key) for key, state in held.items() if state is not None)

    def take_states(self) -> list[Tensor]:
        """Each state, leaving an empty tensor in its place."""
        states = [held[key] for held, key in self.places()]
        self.put_states([torch.empty(0)] * len(states))
        return states

    def put_states(self, states: Sequence[Tensor]) -> None:
        for (held, key), state in zip(list(self.places()), states, strict=True):
            held[key] = state


@dataclass(slots=True, eq=False)
class _Store:
    cache: StatesOnlyCache
    states: list[Tensor]
    newest_from: int = 0
    """The newest wave's rows start at this slot, and the older waves' rows end there."""


@dataclass(slots=True)
class RecurrentRows:
    """Which slot of a store holds the state of each of a wave's rows."""

    store: _Store
    slots: Indices
    capacity: int

    @classmethod
    def after_prompts(cls, caches: Sequence[StatesOnlyCache], rows: int) -> Self:
        """Each cache has read some of the prompts. The wave may branch into `rows` rows."""
        parts = zip(*(cache.take_states() for cache in caches), strict=True)
        states = [torch.cat(part) for part in parts]
        return cls(_Store(caches[-1], states), np.arange(len(states[0])), rows)

    @property
    def row_bytes(self) -> int:
        return sum(state[0].nbytes for state in self.store.states)

    def branch(self, parents: Sequence[int], rows: int) -> None:
        self.slots, self.capacity = self.slots[list(parents)], rows


def cache_for(waves: Sequence[RecurrentRows]) -> StatesOnlyCache:
    """A cache whose rows are those of these waves in order. The model updates them in place."""
    store, needed = waves[-1].store, sum(wave.capacity for wave in waves)
    room = len(store.states[0])
    if (
        any(wave.store is not store for wave in waves)
        or store.newest_from < needed - waves[-1].capacity
        or store.newest_from + waves[-1].capacity > room
        or needed <= room * SHRINK_BELOW
    ):
        store = _move_to_new_store(waves)
    sources = np.concatenate([wave.slots for wave in waves])
    first = end = store.newest_from - (len(sources) - len(waves[-1].slots))
    moves = RowMoves(sources, first)
    for state in store.states:
        moves.apply(state)
    for wave in waves:
        wave.slots = end + np.arange(len(wave.slots))
        end += len(wave.slots)
    store.cache.put_states([state[first:end] for state in store.states])
    return store.cache


def _move_to_new_store(waves: Sequence[RecurrentRows]) -> _Store:
    """Each wave gets room for all the rows that it may branch into."""
    *starts, room = np.cumsum([0, *(wave.capacity for wave in waves)]).tolist()
    new = _Store(waves[-1].store.cache, [], starts[-1])
    old = {wave.store for wave in waves}
    for store in old:
        store.cache.take_states()
    slots_on = [indices_on(wave.slots) for wave in waves]
    # One state at a time, so that the old and the new are never both held whole.
    while waves[0].store.states:
        taken = {store: store.states.pop(0) for store in old}
        like = taken[waves[0].store]
        new.states.append(state := new_rows(like, room, *like.shape[1:]))
        for wave, start, slots in zip(waves, starts, slots_on, strict=True):
            rows = state[start : start + len(wave.slots)]
            torch.index_select(taken[wave.store], 0, slots(state.device), out=rows)
    for wave, start in zip(waves, starts, strict=True):
        wave.store, wave.slots = new, start + np.arange(len(wave.slots))
    return new
