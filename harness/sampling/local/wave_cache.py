"""Keys and values for one wave: each prompt's are stored once, and each row adds its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

# Buffers are cut down when the wave needs no more than this of their rows.
_SHRINK_BELOW = 0.5


@dataclass(slots=True)
class _Layer:
    prompt_keys: Tensor  # prompts x heads, width, prompt length
    prompt_values: Tensor  # prompts x heads, prompt length, width
    padding: Tensor  # prompts x heads, 1, prompt length: 0, or -inf left of a short prompt
    keys: Tensor  # rows, heads, steps, width
    values: Tensor


class WaveCache:
    """Its rows have all written the same number of tokens, so their own part needs no mask."""

    def __init__(self, prompt_lengths: Sequence[int], rows: int, steps: int) -> None:
        self._prompt_lengths = np.array(prompt_lengths)
        self._prompt_of_row = np.arange(len(prompt_lengths))
        self._capacity = rows
        self._steps = steps
        self._layers: list[_Layer] = []
        self._seatings: dict[tuple[int, torch.device], tuple[Tensor, Tensor]] = {}
        self.written = 0

    def __len__(self) -> int:
        return len(self._prompt_of_row)

    def positions(self) -> list[int]:
        positions: list[int] = (self._prompt_lengths[self._prompt_of_row] + self.written).tolist()
        return positions

    def read_prompts(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float, cap: float | None
    ) -> Tensor:
        """Causal attention over left-padded prompts, keeping this layer's keys and values."""
        prompts, heads, length, _ = key.shape
        columns = torch.arange(length, device=key.device)
        first = torch.as_tensor(length - self._prompt_lengths, device=key.device)
        padding = key.new_zeros(prompts, 1, length)
        padding.masked_fill_(columns < first[:, None, None], -torch.inf)
        layer = _Layer(
            key.flatten(0, 1).mT.contiguous(),
            value.flatten(0, 1).contiguous(),
            padding.repeat_interleave(heads, dim=0),
            key.new_empty(self._capacity, heads, self._steps, key.shape[-1]),
            value.new_empty(self._capacity, heads, self._steps, value.shape[-1]),
        )
        self._layers.append(layer)
        mask = layer.padding.expand(-1, length, -1).masked_fill(
            columns > columns[:, None], -torch.inf
        )
        mask[:, columns, columns] = 0  # Padding attends to itself, or its softmax would be 0/0.
        grouped = query.reshape(prompts * heads, -1, length, query.shape[-1]) * scale
        scores = _capped(grouped @ layer.prompt_keys[:, None], cap) + mask[:, None]
        mixed = scores.softmax(-1) @ layer.prompt_values[:, None]
        return mixed.view(prompts, -1, length, value.shape[-1]).transpose(1, 2)

    def attend(
        self, depth: int, query: Tensor, key: Tensor, value: Tensor, scale: float, cap: float | None
    ) -> Tensor:
        """Attention for one new token a row. All the rows of a prompt read it in one product."""
        layer, seen = self._layers[depth], self.written + 1
        rows, heads, _, width = key.shape
        layer.keys[:rows, :, self.written] = key[:, :, 0]
        layer.values[:rows, :, self.written] = value[:, :, 0]
        keys, values = (own[:rows, :, :seen].flatten(0, 1) for own in (layer.keys, layer.values))
        query = query.reshape(rows * heads, -1, width) * scale
        by_prompt, by_row = self._seating(heads, key.device)

        def seated(part: Tensor) -> Tensor:
            return part.index_select(0, by_prompt).view(len(layer.padding), -1, part.shape[-1])

        def unseated(part: Tensor) -> Tensor:
            return part.view(len(by_prompt), -1, part.shape[-1]).index_select(0, by_row)

        on_prompt = _capped(seated(query).bmm(layer.prompt_keys), cap).add_(layer.padding)
        on_own = _capped(keys.bmm(query.mT), cap).mT
        weights = torch.cat([unseated(on_prompt), on_own], dim=-1).softmax(-1)
        mixed = unseated(seated(weights[..., :-seen].contiguous()).bmm(layer.prompt_values))
        mixed += weights[..., -seen:].bmm(values)
        return mixed.view(rows, 1, -1, values.shape[-1])

    def branch(self, parents: Sequence[int], rows: int) -> None:
        """Make row i a copy of row `parents[i]`, moving only the rows that change."""
        index = np.array(parents)
        self._prompt_of_row = self._prompt_of_row[index]
        self._seatings.clear()
        shrink = rows <= self._capacity * _SHRINK_BELOW
        moved = np.flatnonzero(shrink | (index != np.arange(len(index))))
        if shrink:
            self._capacity = rows
        targets, sources = torch.from_numpy(moved), torch.from_numpy(index[moved])

        def rearranged(old: Tensor) -> Tensor:
            new = old.new_empty(rows, *old.shape[1:]) if shrink else old
            new[targets, :, : self.written] = old[sources, :, : self.written]
            return new

        for layer in self._layers if len(moved) else ():
            layer.keys, layer.values = rearranged(layer.keys), rearranged(layer.values)

    def _seating(self, heads: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """Indices from (row, head) order to (prompt, head, seat) order and back.

        Every prompt gets as many seats as the fullest needs; nobody reads the spare ones.
        """
        if (heads, device) not in self._seatings:
            counts = np.bincount(self._prompt_of_row, minlength=len(self._prompt_lengths))
            rank = self._prompt_of_row.argsort(kind="stable").argsort()
            seat = rank - (counts.cumsum() - counts)[self._prompt_of_row]
            table = self._prompt_of_row[:, None] * heads + np.arange(heads)
            by_row = (table * counts.max() + seat[:, None]).ravel()
            by_prompt = np.zeros(len(counts) * heads * counts.max(), dtype=np.int64)
            by_prompt[by_row] = np.arange(len(by_row))
            self._seatings[heads, device] = (
                torch.from_numpy(by_prompt).to(device),
                torch.from_numpy(by_row).to(device),
            )
        return self._seatings[heads, device]


def _capped(scores: Tensor, cap: float | None) -> Tensor:
    return scores if cap is None else (scores / cap).tanh() * cap
