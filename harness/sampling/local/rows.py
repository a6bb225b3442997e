"""Tensors that hold something for each row of a batch, and moving those rows."""

import math
import mmap
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Indices = NDArray[np.int64]

# Storage is cut down when no more than this share of its rows is still needed.
SHRINK_BELOW = 0.5


def indices_on(indices: Indices) -> Callable[[torch.device], Tensor]:
    """Sends them to each device once, however many layers ask."""
    return cache(torch.from_numpy(indices).to)


class RowMoves:
    """Copies row `sources[i]` to row `first + i`, where those differ."""

    def __init__(self, sources: Indices, first: int = 0) -> None:
        targets = first + np.arange(len(sources))
        moved = np.stack([targets, sources])[:, targets != sources]
        self._any, self._indices_on = bool(moved.size), indices_on(moved)

    def apply(self, rows: Tensor) -> None:
        if self._any:
            targets, sources = self._indices_on(rows.device)
            rows[targets] = rows[sources]


def new_rows(like: Tensor, *shape: int) -> Tensor:
    """Zeros that will last for many steps."""
    if not like.is_cpu:
        return like.new_zeros(shape)
    # Straight from the system: among short-lived tensors, these fragment the heap by gigabytes.
    pages = mmap.mmap(-1, math.prod(shape) * like.itemsize, access=mmap.ACCESS_COPY)
    return torch.frombuffer(pages, dtype=like.dtype).view(shape)
