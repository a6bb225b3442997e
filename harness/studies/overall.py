"""One model on several packs: the content of overall.json."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.analysis.intervals import Interval
from harness.analysis.variety import geometric_mean
from harness.core.records import Record
from harness.scoring.score import Scored
from harness.scoring.scores import Scores
from harness.studies.gate import Gate, GateCheck, Requirements, checks, decided, variety_check

OVERALL_FILE = "overall.json"


class Overall(Record):
    model: str
    variety_kept: Interval
    """The geometric mean over the packs."""
    packs: dict[str, Scores]

    @classmethod
    def of(cls, scores: Sequence[Scores]) -> "Overall":
        return cls(
            model=scores[0].model,
            variety_kept=geometric_mean([each.variety_kept for each in scores]),
            packs={each.pack: each for each in scores},
        )


@dataclass(frozen=True)
class ScoredOverall:
    """One model's results on several packs, with all that their report needs."""

    overall: Overall
    scored: tuple[Scored, ...]
    folder: Path


def overall_gate(result: ScoredOverall, required: Requirements) -> Gate:
    """Any pack can fail the gate, but only the overall variety can be inconclusive."""
    found = [
        GateCheck(check.outcome, f"{each.pack.name}: {check.reason}")
        for each in result.scored
        for check in checks(each, required.model_copy(update={"fail_under": None}))
    ]
    if (threshold := required.fail_under) is not None:
        found[:0] = [variety_check(result.overall.variety_kept, threshold, "its reference overall")]
        found += [
            GateCheck("failed", f"{each.pack.name}: {check.reason}")
            for each in result.scored
            for check in checks(each, Requirements(fail_under=threshold))
            if check.outcome == "failed"
        ]
    return decided(required, list(dict.fromkeys(found)))
