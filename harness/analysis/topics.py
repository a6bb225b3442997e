"""Measures of which topics answers mention.

Throughout, `mentioned[answers, topics]` says whether an answer names a topic, and
`prompt[answers]` is the index of the prompt that it answers.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from harness.analysis.arrays import Bools, Floats, Ints
from harness.analysis.dealing import hypergeometric
from harness.analysis.intervals import (
    UNDEFINED,
    Interval,
    around,
    jackknife_variance,
    mean_over_prompts,
)

EQUAL_MENTIONS = 200
_DENSITY_POINTS = 200
_SMALLEST_STEP = 0.02


def effective_topics(mentioned: Bools, prompt: Ints) -> Interval:
    """The exponential of the expected entropy of `EQUAL_MENTIONS` of the run's mentions."""
    counts = mentioned.sum(axis=0)
    if counts.sum() < EQUAL_MENTIONS:
        return UNDEFINED
    value = math.exp(_expected_entropy(counts, EQUAL_MENTIONS))
    units = _totals(mentioned, prompt)
    units = units[units.any(axis=1)]
    if len(units) == 1:  # With a single prompt, only its answers can be resampled.
        units = mentioned[mentioned.any(axis=1)].astype(int)
    remaining = counts - units
    size = min(EQUAL_MENTIONS, int(remaining.sum(axis=1).min()))
    left_out = np.exp([_expected_entropy(rest, size) for rest in remaining])
    return around(value, jackknife_variance(left_out), len(units), (1.0, mentioned.shape[1]))


def overlap(mentioned: Bools, prompt: Ints) -> Interval:
    """The mean Jaccard similarity of two answers to one prompt, leaving out two empty sets."""
    by_prompt = [_prompt_overlap(mentioned[prompt == index]) for index in np.unique(prompt)]
    values, variances = np.reshape(by_prompt, (-1, 2)).T
    return mean_over_prompts(values, variances, (0.0, 1.0))


def similarity_matrix(rates: Floats) -> Floats:
    """1 - the Jensen-Shannon distance between rows of `rates[models, topics]`; NaN for zeros."""
    with np.errstate(invalid="ignore"):
        shares = rates / rates.sum(axis=1, keepdims=True, dtype=float)
    entropy = entr(shares).sum(axis=1)
    mixed = np.reshape([entr((row + shares) / 2).sum(axis=1) for row in shares], (len(rates),) * 2)
    divergence = (mixed - (entropy[:, None] + entropy) / 2) / math.log(2)
    return np.asarray(1 - np.sqrt(divergence.clip(0, 1)))


class Density(NamedTuple):
    never: float
    """The share of the prompts on which no answer names the topic."""
    rates: Floats
    shares: Floats
    """Smoothed: the share of the prompts that lie within half a step of each rate."""


def win_rate_density(rates: Floats, samples: int) -> Density:
    """Zero is kept apart from the kernel density, which would smear a topic that has gone.

    A step is one of the `samples` answers behind a rate, or two points if that is more. The kernels
    are reflected at the ends, so that no mass leaks out.
    """
    step, least = max(1 / samples, _SMALLEST_STEP), 0.5 / samples
    x = np.linspace(least, 1, _DENSITY_POINTS)
    rates = rates[~np.isnan(rates)]
    named = rates[rates > 0]
    if not len(named):
        return Density(float(len(rates) > 0), x, np.zeros_like(x))
    lower, upper = np.quantile(named, [0.25, 0.75])
    silverman = 0.9 * min(named.std(), (upper - lower) / 1.34) * len(named) ** -0.2
    reflected = np.concatenate([named, 2 * least - named, 2 - named])
    centres, times = np.unique(reflected, return_counts=True)
    y = np.exp(-0.5 * ((x[:, None] - centres) / max(silverman, 0.6 * step)) ** 2) @ times
    share = len(named) / len(rates)
    return Density(1 - share, x, y / np.trapezoid(y, x) * share * step)


def _totals(mentioned: Bools, prompt: Ints) -> Ints:
    totals = np.zeros((prompt.max(initial=-1) + 1, mentioned.shape[1]), dtype=int)
    np.add.at(totals, prompt, mentioned.astype(int))
    return totals


def _expected_entropy(counts: Ints, size: int) -> float:
    """The mean entropy of all subsets of `size` mentions: each topic's share is hypergeometric."""
    chance = hypergeometric(counts[counts > 0], int(counts.sum()), size)
    return float((chance @ entr(np.arange(size + 1) / size)).sum())


def _prompt_overlap(mentioned: Bools) -> tuple[float, float]:
    """One prompt's overlap and its variance, NaN where undefined."""
    sets = mentioned.astype(float)
    sizes, common = sets.sum(axis=1), sets @ sets.T
    union = sizes[:, None] + sizes - common
    np.fill_diagonal(common, 0)
    np.fill_diagonal(union, 0)
    scores, pairs = (common / union.clip(min=1)).sum(axis=1), (union > 0).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        left_out = (scores.sum() - 2 * scores) / (pairs.sum() - 2 * pairs)
        return scores.sum() / pairs.sum(), jackknife_variance(left_out)
