"""Leaderboard ranks, with the range that the intervals leave open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.analysis.intervals import Interval


class RankRange(NamedTuple):
    rank: int
    best: int
    worst: int


def rank_ranges(varieties: Sequence[Interval]) -> list[RankRange]:
    """One record for each, in the order given. The highest is rank 1, and ties share a rank.

    An entry is surely above another only where their intervals don't overlap. An entry without a
    variety stands below all that have one.
    """
    value, low, high = (
        np.array([(s.value, s.low, s.high) for s in varieties], dtype=float).reshape(-1, 3).T
    )
    outranks_missing = ~np.isnan(value)[:, None] & np.isnan(value)
    above = (value[:, None] > value) | outranks_missing
    surely_above = (low[:, None] > high) | outranks_missing
    ranks, best = 1 + above.sum(axis=0), 1 + surely_above.sum(axis=0)
    worst = len(varieties) - surely_above.sum(axis=1)
    return [RankRange(*map(int, row)) for row in zip(ranks, best, worst, strict=True)]
