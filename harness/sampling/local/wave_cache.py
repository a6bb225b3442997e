"""Keys and values for one wave: each prompt's are stored once, and each row adds its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from harness.sampling.local.rows import SHRINK_BELOW, Indices, RowMoves, indices_on, new_rows

# Rows store their tokens in blocks of this many, so that memory follows what was written.
_BLOCK = 32


@dataclass(frozen=True, slots=True)
class AttentionRule:
    """How one layer turns products of queries and keys into shares of attention."""

    scale: float
    cap: float | None = None
    window: int | None = None
    """How many tokens a query sees, its own included."""
    sinks: Tensor | None = None
    """For each query head, the score of a place that takes a share and holds no value."""

    def capped(self, scores: Tensor) -> Tensor:
        return scores if self.cap is None else (scores / self.cap).tanh() * self.cap

    def shares(self, scores: Tensor) -> Tensor:
        """`scores` is rows by query heads by queries by keys."""
        if self.sinks is None:
            return scores.softmax(-1)
        sinks = self.sinks.float().view(-1, 1, 1).expand(*scores.shape[:-1], 1)
        return torch.cat([scores, sinks], -1).softmax(-1)[..., :-1]


@dataclass(slots=True)
class _Layer:
    """Keys are float32, as scores reach the hundreds, where 16 bits can't hold their fractions."""

    prompt_keys: Tensor  # prompts x heads, width, prompt length
    prompt_values: Tensor  # prompts x heads, prompt length, width
    padding: Tensor  # prompts x heads, 1, prompt length: 0, or -inf left of a short prompt
    window: int | None
    keys: list[Tensor] = field(default_factory=list)  # each: rows, heads, width, _BLOCK
    values: list[Tensor] = field(default_factory=list)  # each: rows, heads, _BLOCK, width


class WaveCache:
    """Its rows have all written the same number of tokens, so their own part needs no mask."""

    def __init__(self, prompt_lengths: Sequence[int], rows: int) -> None:
        self._prompt_lengths = np.array(prompt_lengths)
        self._prompt_of_row = np.arange(len(prompt_lengths))
        self._capacity = rows
        self._layers: list[_Layer] = []
        self._lengths_on = indices_on(self._prompt_lengths)
        self._seatings: dict[int, Callable[[torch.device], Tensor]] = {}
        self.written = 0

    @classmethod
    def joined(cls, parts: Sequence[Self], rows: int) -> Self:
        """One wave of all the prompts that these have just read."""
        whole = cls([length for part in parts for length in part._prompt_lengths], rows)
        gaps = [int(whole._prompt_lengths.max() - part._prompt_lengths.max()) for part in parts]
        for layers in zip(*(part._layers for part in parts), strict=True):
            pairs = list(zip(layers, gaps, strict=True))
            keys = [pad(layer.prompt_keys, (gap, 0)) for layer, gap in pairs]
            values = [pad(layer.prompt_values, (0, 0, gap, 0)) for layer, gap in pairs]
            padding = [pad(layer.padding, (gap, 0), value=-torch.inf) for layer, gap in pairs]
            whole._layers.append(
                _Layer(torch.cat(keys), torch.cat(values), torch.cat(padding), layers[0].window)
            )
        return whole

    def __len__(self) -> int:
        return len(self._prompt_of_row)

    def positions(self) -> Indices:
        positions: Indices = self._prompt_lengths[self._prompt_of_row] + self.written
        return positions

    def windows(self) -> list[int | None]:
        return [layer.window for layer in self._layers]

    def read_prompts(
        self, query: Tensor, key: Tensor, value: Tensor, scoring: AttentionRule
    ) -> Tensor:
        """Causal attention over left-padded prompts, keeping this layer's keys and values."""
        query, key = query.float(), key.float()
        prompts, heads, length, _ = key.shape
        columns = torch.arange(length, device=key.device)
        first = length - self._lengths_on(key.device)
        padding = key.new_zeros(prompts, 1, length)
        padding.masked_fill_(columns < first[:, None, None], -torch.inf)
        layer = _Layer(
            key.flatten(0, 1).mT.contiguous(),
            value.flatten(0, 1).contiguous(),
            padding.repeat_interleave(heads, dim=0),
            scoring.window,
        )
        self._layers.append(layer)
        back = columns[:, None] - columns
        hidden = (back < 0) | (back >= (scoring.window or length))
        mask = layer.padding.expand(-1, length, -1).masked_fill(hidden, -torch.inf)
        mask.masked_fill_(back == 0, 0)  # Padding attends to itself, or its softmax would be 0/0.
        grouped = query.reshape(prompts * heads, -1, length, query.shape[-1]) * scoring.scale
        scores = scoring.capped(grouped @ layer.prompt_keys[:, None]) + mask[:, None]
        shares = scoring.shares(scores.view(prompts, -1, length, length)).to(value.dtype)
        mixed = _product(shares.reshape(scores.shape), layer.prompt_values[:, None])
        return mixed.view(prompts, -1, length, value.shape[-1]).transpose(1, 2)

    def attend(
        self, depth: int, query: Tensor, key: Tensor, value: Tensor, scoring: AttentionRule
    ) -> Tensor:
        """Attention for one new token a row. All the rows of a prompt read it in one product."""
        layer, column = self._layers[depth], self.written % _BLOCK
        query, key = query.float(), key.float()
        rows, heads, _, width = key.shape
        if column == 0:
            layer.keys.append(new_rows(key, self._capacity, heads, width, _BLOCK))
            layer.values.append(new_rows(value, self._capacity, heads, _BLOCK, value.shape[-1]))
        if layer.window and (len(layer.keys) - 2) * _BLOCK + column + 1 >= layer.window:
            del layer.keys[0], layer.values[0]
        layer.keys[-1][:rows, :, :, column] = key[:, :, 0]
        layer.values[-1][:rows, :, column] = value[:, :, 0]
        query = query.reshape(rows * heads, -1, width) * scoring.scale
        by_prompt, by_row = self._seating(heads, key.device)

        def seated(part: Tensor) -> Tensor:
            return part.index_select(0, by_prompt).view(len(layer.padding), -1, part.shape[-1])

        def unseated(part: Tensor) -> Tensor:
            return part.view(len(by_prompt), -1, part.shape[-1]).index_select(0, by_row)

        on_prompt = scoring.capped(seated(query).bmm(layer.prompt_keys)).add_(layer.padding)
        on_own = [scoring.capped(_small_products(query, keys)) for keys in layer.keys]
        on_own[-1] = on_own[-1][..., : column + 1]
        parts = [unseated(on_prompt), *on_own]
        scores = torch.cat(parts, -1)
        if layer.window:
            scores[..., : -layer.window] = -torch.inf
        shares = scoring.shares(scores.view(rows, -1, 1, scores.shape[-1])).to(value.dtype)
        weights = shares.reshape(scores.shape).split([part.shape[-1] for part in parts], -1)
        mixed = unseated(_product(seated(weights[0].contiguous()), layer.prompt_values))
        for part, values in zip(weights[1:], layer.values, strict=True):
            mixed += _small_products(part, values)
        return mixed.view(rows, 1, -1, value.shape[-1])

    def branch(self, parents: Sequence[int], rows: int) -> None:
        """Make row i a copy of row `parents[i]`, moving only the rows that change."""
        index = np.array(parents)
        if not np.array_equal(self._prompt_of_row[index], self._prompt_of_row):
            self._prompt_of_row = self._prompt_of_row[index]
            self._seatings.clear()
        self._capacity = rows
        moves = RowMoves(index)
        for layer in self._layers:
            for blocks in (layer.keys, layer.values):
                for number, block in enumerate(blocks):
                    moves.apply(block)
                    if rows <= len(block) * SHRINK_BELOW:
                        blocks[number] = new_rows(block, rows, *block.shape[1:])
                        blocks[number].copy_(block[:rows])

    def _seating(self, heads: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """Indices from (row, head) order to (prompt, head, seat) order and back.

        Every prompt gets as many seats as the fullest needs; nobody reads the spare ones.
        """
        if heads not in self._seatings:
            counts = np.bincount(self._prompt_of_row, minlength=len(self._prompt_lengths))
            rank = self._prompt_of_row.argsort(kind="stable").argsort()
            seat = rank - (counts.cumsum() - counts)[self._prompt_of_row]
            table = self._prompt_of_row[:, None] * heads + np.arange(heads)
            by_row = (table * counts.max() + seat[:, None]).ravel()
            by_prompt = np.zeros(len(counts) * heads * counts.max(), dtype=np.int64)
            by_prompt[by_row] = np.arange(len(by_row))
            self._seatings[heads] = indices_on(np.concatenate([by_prompt, by_row]))
        both, split = self._seatings[heads](device), -len(self) * heads
        return both[:split], both[split:]


def slots_for(new_tokens: int) -> int:
    """How many tokens' room a row takes. An answer's last token is never stored."""
    return -(-(new_tokens - 1) // _BLOCK) * _BLOCK


def _product(left: Tensor, right: Tensor) -> Tensor:
    """On CUDA, torch gives an inner size of 1 to Triton, which needs a C compiler."""
    return left * right if left.shape[-1] == 1 else left @ right


def _small_products(left: Tensor, block: Tensor) -> Tensor:
    """Each of `left`'s thin matrices times the leading rows of its own matrix in `block`."""
    count, height, depth = left.shape
    right = block.flatten(0, 1)
    if not left.is_cpu:
        return _product(left, right[:count, :depth])
    # A CPU's bmm is slow on thousands of tiny matrices; this kernel streams through them.
    lines = _lines(count, height, depth, right.shape[1])
    weights = left.reshape(-1, depth)
    sums = embedding_bag(lines, right.flatten(0, 1), mode="sum", per_sample_weights=weights)
    return sums.view(count, height, -1)


@lru_cache(maxsize=8)
def _lines(count: int, height: int, depth: int, stride: int) -> Tensor:
    lines = torch.arange(count)[:, None] * stride + torch.arange(depth)
    return lines.int().repeat_interleave(height, dim=0)
