"""Variety: how large a pool of ideas the answers draw on, beyond what every answer lists.

With L the mean number of ideas in an answer, and S the mean number that two answers to one prompt
share, the pool is L² / S, as a population is sized from the overlap of two catches. Variety is
the pool less L - 1. Its intervals are made on the log scale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from harness.analysis.arrays import Bools, Floats, Ints
from harness.analysis.intervals import TAIL, UNDEFINED, Interval, critical_value

# Fewer prompts than this say too little about how prompts differ, so only answers are resampled.
_ENOUGH_PROMPTS = 8


@dataclass(frozen=True, eq=False)
class Catch:
    """One run's answers. `ideas[answers, ideas]` says which each names, `prompt` what it answers.

    A prompt has the same number in all the runs that are compared.
    """

    ideas: Bools
    prompt: Ints

    @property
    def prompts(self) -> set[int]:
        """Those with two answers to compare."""
        return set(np.flatnonzero(np.bincount(self.prompt) > 1).tolist())


@dataclass(frozen=True, eq=False)
class _Estimate:
    """A variety, and what makes its logarithm uncertain."""

    value: float
    pull: Floats
    """How far each prompt pulls it from the mean."""
    noise: Floats
    """The variance of each pull over fresh answers."""
    below: float
    above: float
    """The least margins, which the count of shared ideas allows. They matter where it is small."""


def variety(catches: Sequence[Catch]) -> Interval:
    """The mean variety of these runs, on the prompts that all of them answered."""
    found = _mean_estimate(catches, _shared_prompts(catches))
    if found is None:
        return UNDEFINED
    low, high = _limits(found)
    # The pool is at most all the ideas, and answers with under one idea each add up to 1 to it.
    most = max(catch.ideas.shape[1] for catch in catches) + 1
    return Interval(value=found.value, low=max(low, 1), high=min(high, most))


def variety_kept(catches: Sequence[Catch], baselines: Sequence[Catch]) -> Interval:
    """The ratio of two mean varieties. What both sides share on a prompt cancels."""
    prompts = _shared_prompts([*catches, *baselines])
    ours, theirs = _mean_estimate(catches, prompts), _mean_estimate(baselines, prompts)
    if ours is None or theirs is None:
        return UNDEFINED
    ratio = _Estimate(
        value=ours.value / theirs.value,
        pull=ours.pull - theirs.pull,
        noise=ours.noise + theirs.noise,
        below=math.hypot(ours.below, theirs.above),
        above=math.hypot(ours.above, theirs.below),
    )
    low, high = _limits(ratio)
    return Interval(value=ratio.value, low=low, high=high)


def geometric_mean(ratios: Sequence[Interval]) -> Interval:
    """Of independent ratios, such as `variety_kept` on several packs. Each counts the same."""
    ends = np.array([(each.low, each.value, each.high) for each in ratios], dtype=float)
    if not len(ends) or not (ends > 0).all():
        return UNDEFINED
    low, value, high = np.log(ends).T
    below, above = (np.linalg.norm(gaps) / len(ratios) for gaps in (value - low, high - value))
    mean = value.mean()
    return Interval(value=np.exp(mean), low=np.exp(mean - below), high=np.exp(mean + above))


def _shared_prompts(catches: Sequence[Catch]) -> list[int]:
    return sorted(set.intersection(*(catch.prompts for catch in catches))) if catches else []


def _limits(found: _Estimate) -> tuple[float, float]:
    """The scatter between prompts already holds their answers' noise, which is thus its floor."""
    prompts = len(found.pull)
    variance, units = found.noise.mean(), 1
    if prompts >= _ENOUGH_PROMPTS:
        variance, units = max(variance, found.pull.var(ddof=1)), prompts
    margin = critical_value(units) * math.sqrt(variance / prompts)
    return (
        found.value * math.exp(-max(margin, found.below)),
        found.value * math.exp(max(margin, found.above)),
    )


def _mean_estimate(catches: Sequence[Catch], prompts: list[int]) -> _Estimate | None:
    found = [each for catch in catches if prompts and (each := _estimate(catch, prompts))]
    if not found or len(found) < len(catches):
        return None
    values = np.array([each.value for each in found])
    weights = values / values.sum()
    return _Estimate(
        value=float(values.mean()),
        pull=weights @ [each.pull for each in found],
        noise=weights**2 @ [each.noise for each in found],
        below=float(np.linalg.norm(weights * [each.below for each in found])),
        above=float(np.linalg.norm(weights * [each.above for each in found])),
    )


def _estimate(catch: Catch, prompts: list[int]) -> _Estimate | None:
    groups = [catch.ideas[catch.prompt == prompt].astype(float) for prompt in prompts]
    # For each answer: its ideas, and how many of them another answer to its prompt has, on average.
    named = [group.sum(axis=1) for group in groups]
    common = [group @ (group.sum(axis=0) - 1) / (len(group) - 1) for group in groups]
    lengths, shares = (np.array([part.mean() for part in parts]) for parts in (named, common))
    length, shared = float(lengths.mean()), float(shares.mean())
    if not length:
        return None
    # Ideas drawn evenly from all that count would share this many, and no pool can be larger.
    fewest = length**2 / catch.ideas.shape[1]

    def at(shared: float) -> float:
        return length**2 / min(max(shared, fewest), length) - length + 1

    value, divisor = at(shared), max(shared, fewest)
    by_length, by_shared = (2 * length / divisor - 1) / value, -((length / divisor) ** 2) / value
    pairs = len(groups) ** 2 / sum(2 / (len(group) * (len(group) - 1)) for group in groups)
    count = shared * pairs
    least = gammaincinv(count, TAIL) if count else 0
    most = gammaincinv(count + 1, 1 - TAIL)
    return _Estimate(
        value=value,
        pull=by_length * (lengths - length) + by_shared * (shares - shared),
        noise=np.array(
            [
                (by_length * own + 2 * by_shared * others).var(ddof=1) / len(own)
                for own, others in zip(named, common, strict=True)
            ]
        ),
        below=math.log(value / at(most / pairs)),
        above=math.log(at(least / pairs) / value),
    )
