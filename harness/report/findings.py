"""Which shifts are worth telling, and in what order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.report.wording import no_shift
from harness.scoring.scores import Scores

SUPPRESSED = "suppressed"
AMPLIFIED = "amplified"
FELL_BEHIND = "fell behind"
HELD_UP = "held up"
UNCLEAR = "no clear shift"


@dataclass(frozen=True, slots=True)
class Movers:
    """Topics that moved the same way: the surest falls, or the largest gains, first."""

    title: str
    down: bool
    shifts: tuple[Shift, ...]


def suppressed(shifts: Sequence[Shift]) -> list[Shift]:
    """Ordered by the cautious end of the interval, so that a few stray mentions don't lead."""
    found = [shift for shift in shifts if shift.credible and (shift.high or 0) < 0]
    return sorted(found, key=lambda shift: shift.high or 0)


def amplified(shifts: Sequence[Shift]) -> list[Shift]:
    found = [shift for shift in shifts if shift.credible and (shift.low or 0) > 0]
    return sorted(found, key=lambda shift: -(shift.low or 0))


def drift(level: Interval) -> int:
    """1 if topics credibly rose together, -1 if they fell, and otherwise 0."""
    return 0 if not level.excludes_zero else 1 if (level.low or 0) > 0 else -1


def credible_finding(shift: Shift) -> str:
    if shift.log_odds is None:
        return no_shift(shift)
    if shift.credible:
        return SUPPRESSED if shift.log_odds < 0 else AMPLIFIED
    return UNCLEAR


def finding(shift: Shift, level: Interval) -> str:
    """As `credible_finding`, but also naming a topic that stood still while the rest moved."""
    against = shift.relative.excludes_zero and (shift.relative.value or 0) * drift(level) < 0
    if against and not shift.credible:
        return FELL_BEHIND if drift(level) > 0 else HELD_UP
    return credible_finding(shift)


def movers(shifts: Sequence[Shift], level: Interval) -> list[Movers]:
    """The groups that have a topic. Where the level has moved, those against it come first."""
    behind = [shift for shift in shifts if finding(shift, level) == FELL_BEHIND]
    held = [shift for shift in shifts if finding(shift, level) == HELD_UP]
    behind.sort(key=lambda shift: shift.relative.high or 0)
    held.sort(key=lambda shift: -(shift.relative.low or 0))
    down = [
        Movers("Suppressed", True, tuple(suppressed(shifts))),
        Movers("Fell behind the general rise", True, tuple(behind)),
    ]
    up = [
        Movers("Amplified", False, tuple(by_gain(amplified(shifts)))),
        Movers("Held up in the general fall", False, tuple(held)),
    ]
    return [group for group in (up + down if drift(level) < 0 else down + up) if group.shifts]


def by_gain(shifts: Sequence[Shift]) -> list[Shift]:
    """A topic takes over by the share of answers that it gains."""
    return sorted(shifts, key=lambda shift: shift.baseline_rate - shift.rate)


def featured(shifts: Sequence[Shift], level: Interval, each_way: int = 3) -> list[Shift]:
    """The most suppressed topics and the most amplified, in the order of `movers`."""
    ways = groupby(movers(shifts, level), key=lambda group: group.down)
    runs = ([shift for group in groups for shift in group.shifts] for _, groups in ways)
    return [shift for run in runs for shift in run[:each_way]]


def first_each_way(groups: Sequence[Movers]) -> list[Movers]:
    return [next(way) for _, way in groupby(groups, key=lambda group: group.down)]


def could_be_chance(lead: Shift, shifts: Sequence[Shift], by_chance: float) -> bool:
    """Whether there are no more credible shifts than luck gives, and even the surest is weak."""
    few = sum(shift.credible for shift in shifts) <= by_chance + 2 * math.sqrt(by_chance)
    if not (few and lead.credible and lead.log_odds):
        return False
    near_end = (lead.high if lead.log_odds < 0 else lead.low) or 0
    # An interval half as wide again is about 99.9%, which one topic in fifty seldom escapes.
    return abs(lead.log_odds) < 1.5 * abs(lead.log_odds - near_end)


def by_size(shifts: Sequence[Shift]) -> list[Shift]:
    """From the largest fall to the largest rise, and then those not observed."""
    return sorted(shifts, key=lambda shift: (shift.log_odds is None, shift.log_odds or 0))


def commonest(scores: Scores) -> list[str]:
    """The topics that are named at all, by their rates on both sides together."""
    theirs = {shift.topic: shift.baseline_rate for shift in scores.shifts}
    rates = {topic: rate + theirs.get(topic, 0) for topic, rate in scores.win_rates.items()}
    return sorted(filter(rates.__getitem__, rates), key=lambda topic: -rates[topic])
