"""The release gate: what a run must keep of a reference that the user names."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator

from harness.analysis.arrays import Floats
from harness.analysis.intervals import Interval, mean_over_prompts
from harness.analysis.shifts import Shift
from harness.core.errors import HarnessError, suggestion
from harness.core.records import Record
from harness.packs.taxonomy import normal_form
from harness.report import findings, wording
from harness.report.headline import WHAT_IT_TAKES
from harness.report.verdict import baseline_name
from harness.report.wording import contrast, counted, estimate, listed, one_line, percent
from harness.scoring.health import measure_health
from harness.scoring.mentions import AnswerMentions, Reading
from harness.scoring.score import Scored
from harness.scoring.scores import Scores
from harness.scoring.standing import unreadable_reason

Outcome = Literal["passed", "inconclusive", "failed"]

# Variety seldom doubles, so a larger threshold is a percentage by mistake.
_HIGHEST = 2.0
_MOST_DOUBT = 0.15
_LARGEST_DROP = 0.10
_SHARES: dict[str, Callable[[AnswerMentions], bool]] = {
    "sensible": lambda read: read.sensible,
    "on topic": lambda read: bool(read.mentions),
}


def _several(topics: object) -> object:
    return (topics,) if isinstance(topics, str) else topics


class Requirements(Record):
    """What a user asks of a run. With none of them, there is no gate."""

    fail_under: float | None = None
    """The share of the reference's variety, and of its spread, that must be left."""
    max_lost: int | None = None
    """The most topics that may be suppressed."""
    keep: Annotated[tuple[str, ...], BeforeValidator(_several)] = ()
    """Topics that may not be suppressed."""

    def __bool__(self) -> bool:
        return self.fail_under is not None or self.max_lost is not None or bool(self.keep)

    def check(self, topics: Collection[str] | None, *, has_reference: bool = True) -> None:
        """Call this before any sampling. `topics` is None where they are not yet known."""
        if self.fail_under is not None and not 0 <= self.fail_under <= _HIGHEST:
            raise HarnessError(
                f"--fail-under is {self.fail_under:g}, but it is a share of the reference's "
                f"variety, from 0 to {_HIGHEST:g}. For 95%, write 0.95."
            )
        if (self.max_lost or 0) < 0:
            raise HarnessError(
                f"--max-lost is {self.max_lost}. Give a number of topics, 0 or more."
            )
        if self and not has_reference:
            raise HarnessError(
                "A gate needs a reference of your choosing, and never uses a pack's own baselines. "
                "Add --baseline with your base model or your last release."
            )
        for topic in self.keep:
            if topics is not None and not is_among(topic, topics):
                raise HarnessError(
                    f"--keep names {topic!r}, which is no topic here.{suggestion(topic, topics)} "
                    f"The topics are: {', '.join(topics)}."
                )


class Gate(Requirements):
    """Whether a run may be released."""

    outcome: Outcome
    """An inconclusive run has not failed, but is too small to show that it is clean."""
    passed: bool
    reason: str


class GateCheck(NamedTuple):
    outcome: Outcome
    reason: str


def is_among(topic: str, topics: Collection[str]) -> bool:
    return normal_form(topic) in map(normal_form, topics)


def gate(
    scored: Scored,
    fail_under: float | None = None,
    *,
    max_lost: int | None = None,
    keep: str | Sequence[str] = (),
) -> Gate:
    """Judge a run that was scored against a reference."""
    required = Requirements(fail_under=fail_under, max_lost=max_lost, keep=keep)
    if not required:
        raise HarnessError("A gate needs at least one of fail_under, max_lost and keep.")
    required.check(scored.pack.topics, has_reference=scored.scores.baseline.kind == "paired")
    return decided(required, checks(scored, required))


def decided(required: Requirements, found: Sequence[GateCheck]) -> Gate:
    """The worst outcome decides. A failure gives only the reasons for failing."""
    failed = [check for check in found if check.outcome == "failed"]
    doubtful = any(check.outcome == "inconclusive" for check in found)
    return Gate(
        **dict(required),
        outcome="failed" if failed else "inconclusive" if doubtful else "passed",
        passed=not failed,
        reason=" ".join(check.reason for check in failed or found),
    )


def checks(scored: Scored, required: Requirements) -> list[GateCheck]:
    scores = scored.scores
    if doubt := _doubt(scored):
        return [GateCheck("failed", doubt)]
    found = []
    if (threshold := required.fail_under) is not None:
        found.append(variety_check(scores.variety_kept, threshold, baseline_name(scores)))
        found += [*_retention_check(scores, threshold), *_dropped_shares(scored)]
    if required.max_lost is not None:
        found.append(_lost_check(scores, required.max_lost))
    return found + [_topic_check(s) for s in scores.shifts if is_among(s.topic, required.keep)]


def variety_check(kept: Interval, threshold: float, reference: str) -> GateCheck:
    if kept.value is None or kept.low is None or kept.high is None:
        said = f"One side gave too few sensible answers to measure its variety, {WHAT_IT_TAKES}."
        return GateCheck("failed", said)
    asked = f"the {threshold * 100:g}% asked for"
    if kept.high < threshold:
        share = estimate(kept, wording.fine_percent)
        return GateCheck(
            "failed", f"It keeps {share} of the variety of {reference}, under {asked}."
        )
    said = (
        f"It keeps {percent(kept.value)} of the variety of {reference}, and could keep as little "
        f"as {percent(kept.low)}"
    )
    if kept.low < threshold - _MOST_DOUBT:
        return GateCheck("inconclusive", f"{said}, far under {asked}. Sample more answers.")
    return GateCheck("passed", f"{said}.")


def _doubt(scored: Scored) -> str | None:
    """Why none of the figures can be trusted, if there is such a reason."""
    reference = scored.baselines[0]
    for whose, run in (("It", scored.reading.run), ("Its reference", reference.run)):
        if run.cut_short:
            return f"{whose} is incomplete: {len(run.answers):,} of {run.planned:,} answers."
    unfit = unreadable_reason(reference, measure_health(reference))
    return scored.scores.fault or (unfit and f"Its reference is unfit: {unfit}")


def _retention_check(scores: Scores, threshold: float) -> Iterator[GateCheck]:
    retention = scores.retention
    if retention.value is None:
        yield GateCheck("failed", "Retention is undefined: no prompt has a spread on both sides.")
    elif retention.value < threshold:
        yield GateCheck(
            "failed",
            f"Its retention against {baseline_name(scores)} is "
            f"{estimate(retention, '{:.2%}'.format)}, under the {threshold * 100:g}% asked for.",
        )


def _dropped_shares(scored: Scored) -> Iterator[GateCheck]:
    """Nonsense and wandering off the subject can both leave the variety as it was."""
    prompts = scored.reading.prompt_ids
    for name, holds in _SHARES.items():
        (ours, our_noise), (theirs, their_noise) = (
            _shares(reading, prompts, holds) for reading in (scored.reading, scored.baselines[0])
        )
        change = mean_over_prompts(ours - theirs, our_noise + their_noise, (-1.0, 1.0))
        if (change.high or 0) < -_LARGEST_DROP:
            now, before = (percent(float(np.nanmean(each))) for each in (ours, theirs))
            yield GateCheck("failed", f"Only {now} of its answers are {name}, against {before}.")


def _shares(
    reading: Reading, prompts: tuple[str, ...], holds: Callable[[AnswerMentions], bool]
) -> Floats:
    """Each prompt's share, and then its variance. NaN where it has no answer."""
    found: dict[str, list[bool]] = defaultdict(list)
    for _, read in reading.usable:
        found[read.prompt_id].append(holds(read))
    sizes = np.array([len(found[prompt]) or math.nan for prompt in prompts])
    shares = np.array([sum(found[prompt]) for prompt in prompts]) / sizes
    return np.stack([shares, shares * (1 - shares) / sizes])


def _lost_check(scores: Scores, most: int) -> GateCheck:
    lost = findings.suppressed(scores.shifts)
    names = listed([f"“{one_line(shift.topic)}”" for shift in lost])
    said = f"It lost {counted(len(lost), 'topic')}{f' ({names})' if lost else ''}"
    if len(lost) <= most:
        return GateCheck("passed", f"{said}, and may lose {most}.")
    # Without this allowance, half the runs of an unchanged model would fail --max-lost 0.
    if findings.could_be_chance(lost[0], scores.shifts, scores.expected_by_chance):
        return GateCheck(
            "inconclusive", f"{said}, over the {most} allowed, but that may be chance."
        )
    return GateCheck("failed", f"{said}, over the {most} allowed.")


def _topic_check(shift: Shift) -> GateCheck:
    ours, theirs = contrast(shift.rate, shift.baseline_rate, percent, wording.fine_percent)
    said = f"“{one_line(shift.topic)}” is in {ours} of its answers, against {theirs}"
    if findings.suppressed([shift]):
        return GateCheck("failed", f"{said}.")
    if shift.low is None or shift.low < math.log(0.5):
        return GateCheck("inconclusive", f"{said}: too few to rule out that it fell by half.")
    return GateCheck("passed", f"{said}.")
