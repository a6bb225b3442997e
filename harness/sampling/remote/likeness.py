"""Whether two sets of answers could have come from one model: a permutation test on their words."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_SHUFFLES = 10_000
_FALSE_ALARMS = 0.001
_MOST_STORED = 30


def could_be_alike(groups: Sequence[tuple[Sequence[str], Sequence[str]]]) -> bool:
    """Each group has the stored and the fresh answers to one prompt.

    The statistic is their maximum mean discrepancy, and it rejects one model once in 1,000 times.
    """
    random = np.random.default_rng(0)
    texts: list[str] = []
    splits = []
    for stored, fresh in groups:
        kept = stored[:_MOST_STORED]
        texts += [*kept, *fresh]
        signs = np.repeat([1 / len(kept), -1 / len(fresh)], [len(kept), len(fresh)])
        # The true split comes first. Answers change sides only within their own prompt.
        splits.append(np.vstack([signs, random.permuted(np.tile(signs, (_SHUFFLES, 1)), axis=1)]))
    weights = np.hstack(splits)
    distances = (weights @ _overlaps(texts) * weights).sum(axis=1)
    return bool(np.mean(distances >= distances[0] - 1e-9) > _FALSE_ALARMS)


def _overlaps(texts: Sequence[str]) -> NDArray[np.float64]:
    words = [set(re.findall(r"\w+", text.lower())) or {""} for text in texts]
    return np.array([[len(one & other) / len(one | other) for other in words] for one in words])
