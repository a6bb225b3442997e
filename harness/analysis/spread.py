"""Semantic spread: the mean cosine distance between the keywords that a prompt draws out."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict

from harness.analysis.arrays import Floats, Ints
from harness.analysis.intervals import UNDEFINED, Interval, jackknife_variance, mean_over_prompts

_DISTANCES = (0.0, 2.0)
# Float32 embeddings of one repeated keyword leave a spread of about 1e-7 instead of 0.
_ROUNDING = 1e-6


class PromptSpread(BaseModel):
    """One prompt's spread, and its variance over fresh samples of answers."""

    model_config = ConfigDict(frozen=True)

    value: float | None
    variance: float | None


def prompt_spread(vectors: Floats, answer: Ints) -> PromptSpread:
    """Eq. 1 for unit `vectors[keywords, dimensions]`, where `answer` says whose each keyword is."""
    keywords = len(vectors)
    if keywords < 2:
        return PromptSpread(value=None, variance=None)
    order = np.argsort(answer, kind="stable")
    _, starts, sizes = np.unique(np.asarray(answer)[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(np.asarray(vectors, dtype=np.float64)[order], starts)
    total = sums.sum(axis=0)
    value = float(_mean_distance(total, np.asarray(keywords)))
    if keywords - sizes.max() < 2:
        return PromptSpread(value=value, variance=None)
    left_out = _mean_distance(total - sums, keywords - sizes)
    return PromptSpread(value=value, variance=jackknife_variance(left_out))


def mean_spread(spreads: Sequence[PromptSpread]) -> Interval:
    """The mean over the prompts that have a spread."""
    return mean_over_prompts(*_as_arrays(spreads), _DISTANCES)


def retention(
    model: Sequence[PromptSpread], baselines: Sequence[Sequence[PromptSpread]]
) -> Interval:
    """The model's spread over the baselines' mean, on the prompts where every one has a spread."""
    if not baselines:
        return UNDEFINED
    values, variances = np.stack([_as_arrays(run) for run in (model, *baselines)], axis=1)
    shared = ~np.isnan(values).any(axis=0)
    values, variances = values[:, shared], variances[:, shared]
    reference = values[1:].mean(axis=0)
    if not reference.any():
        return UNDEFINED
    scale = reference.mean()
    ratio = values[0].mean() / scale
    # The ratio's linear part, prompt by prompt: what the runs share on a prompt cancels.
    terms = ratio + (values[0] - ratio * reference) / scale
    noise = (variances[0] + ratio**2 * variances[1:].mean(axis=0) / len(baselines)) / scale**2
    return mean_over_prompts(terms, noise, (0.0, math.inf))


def ecdf(values: Iterable[float | None]) -> tuple[Floats, Floats]:
    """Eq. 2: each distinct value, and the share of the defined values at or below it."""
    numbers = np.array(list(values), dtype=float)
    x, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    return x, counts.cumsum() / counts.sum()


def _mean_distance(total: Floats, count: Ints) -> Floats:
    distance = 1 - ((total**2).sum(axis=-1) - count) / (count * (count - 1.0))
    return np.where(distance < _ROUNDING, 0.0, distance)


def _as_arrays(spreads: Sequence[PromptSpread]) -> tuple[Floats, Floats]:
    return (
        np.array([spread.value for spread in spreads], dtype=float),
        np.array([spread.variance for spread in spreads], dtype=float),
    )
