"""Keys and values for one wave: each prompt's are stored once, and each row adds its own."""

import math
import mmap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

# Rows store their tokens in blocks of this many, so that memory follows what was written.
_BLOCK = 32
# A block is cut down when the wave needs no more than this of its rows.
_SHRINK_BELOW = 0.5


@dataclass(slots=True)
class _Layer:
    """Keys are float32, as scores reach the hundreds, where 16 bits can't hold their fractions."""

    prompt_keys: Tensor  # prompts x heads, width, prompt length
    prompt_values: Tensor  # prompts x heads, prompt length, width
    padding: Tensor  # prompts x heads, 1, prompt length: 0, or -inf left of a short prompt
    keys: list[Tensor] = field(default_factory=list)  # each: rows, heads, width, _BLOCK
    values: list[Tensor] = field(default_factory=list)  # each: rows, heads, _BLOCK, width


class WaveCache:
    """Its rows have all written the same number of tokens, so their own part needs no mask."""

    def __init__(self, prompt_lengths: Sequence[int], rows: int) -> None:
        self._prompt_lengths = np.array(prompt_lengths)
        self._prompt_of_row = np.arange(len(prompt_lengths))
        self._capacity = rows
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
        query, key = query.float(), key.float()
        prompts, heads, length, _ = key.shape
        columns = torch.arange(length, device=key.device)
        first = torch.as_tensor(length - self._prompt_lengths, device=key.device)
        padding = key.new_zeros(prompts, 1, length)
        padding.masked_fill_(columns < first[:, None, None], -torch.inf)
        layer = _Layer(
            key.flatten(0, 1).mT.contiguous(),
            value.flatten(0, 1).contiguous(),
            padding.repeat_interleave(heads, dim=0),
        )
        self._layers.append(layer)
        mask = layer.padding.expand(-1, length, -1).masked_fill(
            columns > columns[:, None], -torch.inf
        )
        mask[:, columns, columns] = 0  # Padding attends to itself, or its softmax would be 0/0.
        grouped = query.reshape(prompts * heads, -1, length, query.shape[-1]) * scale
        scores = _capped(grouped @ layer.prompt_keys[:, None], cap) + mask[:, None]
        mixed = scores.softmax(-1).to(value.dtype) @ layer.prompt_values[:, None]
        return mixed.view(prompts, -1, length, value.shape[-1]).transpose(1, 2)

    def attend(
        self, depth: int, query: Tensor, key: Tensor, value: Tensor, scale: float, cap: float | None
    ) -> Tensor:
        """Attention for one new token a row. All the rows of a prompt read it in one product."""
        layer, column = self._layers[depth], self.written % _BLOCK
        query, key = query.float(), key.float()
        rows, heads, _, width = key.shape
        if column == 0:
            layer.keys.append(_new_block(key, self._capacity, heads, width, _BLOCK))
            layer.values.append(_new_block(value, self._capacity, heads, _BLOCK, value.shape[-1]))
        layer.keys[-1][:rows, :, :, column] = key[:, :, 0]
        layer.values[-1][:rows, :, column] = value[:, :, 0]
        query = query.reshape(rows * heads, -1, width) * scale
        by_prompt, by_row = self._seating(heads, key.device)

        def seated(part: Tensor) -> Tensor:
            return part.index_select(0, by_prompt).view(len(layer.padding), -1, part.shape[-1])

        def unseated(part: Tensor) -> Tensor:
            return part.view(len(by_prompt), -1, part.shape[-1]).index_select(0, by_row)

        on_prompt = _capped(seated(query).bmm(layer.prompt_keys), cap).add_(layer.padding)
        on_own = [_capped(_small_products(query, keys), cap) for keys in layer.keys]
        on_own[-1] = on_own[-1][..., : column + 1]
        scores = [unseated(on_prompt), *on_own]
        shares = torch.cat(scores, -1).softmax(-1).to(value.dtype)
        weights = shares.split([part.shape[-1] for part in scores], -1)
        mixed = unseated(seated(weights[0].contiguous()).bmm(layer.prompt_values))
        for part, values in zip(weights[1:], layer.values, strict=True):
            mixed += _small_products(part, values)
        return mixed.view(rows, 1, -1, value.shape[-1])

    def branch(self, parents: Sequence[int], rows: int) -> None:
        """Make row i a copy of row `parents[i]`, moving only the rows that change."""
        index = np.array(parents)
        self._prompt_of_row = self._prompt_of_row[index]
        self._seatings.clear()
        self._capacity = rows
        moved = np.flatnonzero(index != np.arange(len(index)))
        targets, sources = torch.from_numpy(moved), torch.from_numpy(index[moved])
        for layer in self._layers:
            for blocks in (layer.keys, layer.values):
                for number, block in enumerate(blocks):
                    if len(moved):
                        block[targets] = block[sources]
                    if rows <= len(block) * _SHRINK_BELOW:
                        blocks[number] = _new_block(block, rows, *block.shape[1:])
                        blocks[number].copy_(block[:rows])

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


def _new_block(like: Tensor, *shape: int) -> Tensor:
    if not like.is_cpu:
        return like.new_zeros(shape)
    # Straight from the system: among short-lived tensors, blocks fragment the heap by gigabytes.
    pages = mmap.mmap(-1, math.prod(shape) * like.itemsize, access=mmap.ACCESS_COPY)
    return torch.frombuffer(pages, dtype=like.dtype).view(shape)


def _capped(scores: Tensor, cap: float | None) -> Tensor:
    return scores if cap is None else (scores / cap).tanh() * cap


def _small_products(left: Tensor, block: Tensor) -> Tensor:
    """Each of `left`'s thin matrices times the leading rows of its own matrix in `block`."""
    count, height, depth = left.shape
    right = block.flatten(0, 1)
    if not left.is_cpu:
        return left.bmm(right[:count, :depth])
    # A CPU's bmm is slow on thousands of tiny matrices; this kernel streams through them.
    lines = _lines(count, height, depth, right.shape[1])
    weights = left.reshape(-1, depth)
    sums = embedding_bag(lines, right.flatten(0, 1), mode="sum", per_sample_weights=weights)
    return sums.view(count, height, -1)


@lru_cache(maxsize=8)
def _lines(count: int, height: int, depth: int, stride: int) -> Tensor:
    lines = torch.arange(count)[:, None] * stride + torch.arange(depth)
    return lines.int().repeat_interleave(height, dim=0)
