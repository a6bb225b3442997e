"""Which topics moved in a series of runs, allowing for how many runs and topics are looked at.

Fifty topics in twenty checkpoints give about fifteen credible falls by chance alone. So each pair
of a run and a topic gets Fisher's exact test, and all pairs share one chance of a false alarm.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.analysis.arrays import Bools, Floats
from harness.analysis.counts import TopicCounts, aligned
from harness.analysis.dealing import hypergeometric
from harness.analysis.intervals import LEVEL


class Chances(NamedTuple):
    """For each topic, the chance of a rate this low, and of one this high, if nothing changed."""

    fall: Floats
    rise: Floats


class Moves(NamedTuple):
    """Runs by topics. If no run differs, either table has a true cell in under 3% of series."""

    lost: Bools
    risen: Bools


def chances(run: TopicCounts, reference: TopicCounts) -> Chances:
    """The prompts are pooled, which errs on the side of caution where their rates differ."""
    if not run.answered & reference.answered:
        return Chances(np.ones(len(run.topics)), np.ones(len(run.topics)))
    sides = aligned([run, reference])
    ours, theirs = (round(side.effective_samples) for side in sides)
    found, others = (
        np.rint(side.rates * size).astype(int)[:, None]
        for side, size in zip(sides, (ours, theirs), strict=True)
    )
    dealt = hypergeometric((found + others)[:, 0], ours + theirs, ours)
    here = np.arange(ours + 1)
    return Chances(dealt.sum(axis=1, where=here <= found), dealt.sum(axis=1, where=here >= found))


def moves(series: Sequence[Chances]) -> Moves:
    """From each run's chances against one reference, with Bonferroni's correction."""
    falls, rises = np.swapaxes(series, 0, 1)
    limit = (1 - LEVEL) / falls.size
    return Moves(falls < limit, rises < limit)
