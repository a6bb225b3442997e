"""The release gate: retention against a reference that the user names."""

from harness.core.errors import HarnessError
from harness.core.records import Record
from harness.report.verdict import answers_fault, baseline_name
from harness.report.wording import limits
from harness.scoring.score import Scored

# Spread can't double in practice, so a larger threshold is a percentage by mistake.
_HIGHEST = 2.0


class Gate(Record):
    """Whether a run may be released."""

    fail_under: float
    passed: bool
    reason: str


def check_threshold(fail_under: float, *, has_reference: bool = True) -> None:
    """Call this before any sampling."""
    if not 0 <= fail_under <= _HIGHEST:
        raise HarnessError(
            f"--fail-under is {fail_under:g}, but it is a share of the reference's spread, from 0 "
            f"to {_HIGHEST:g}. For 95%, write 0.95."
        )
    if not has_reference:
        raise HarnessError(
            "--fail-under needs a reference of your choosing, and the pack's small baselines are "
            "not one. Add --baseline with your base model or your last release."
        )


def gate(scored: Scored, fail_under: float) -> Gate:
    """Fails a low retention, and any run whose spread can't be taken at its word."""
    check_threshold(fail_under, has_reference=scored.scores.baseline.kind == "paired")
    retention = scored.scores.retention
    if (doubt := _doubt(scored)) or retention.value is None:
        reason = doubt or "Retention is undefined: no prompt has a spread on both sides."
        return Gate(fail_under=fail_under, passed=False, reason=reason)
    passed = retention.value >= fail_under
    between = limits(retention, "{:.2%}".format)
    return Gate(
        fail_under=fail_under,
        passed=passed,
        reason=f"Its retention against {baseline_name(scored.scores)} is {retention.value:.2%}"
        f"{f' ({between})' if between else ''}, {'at least' if passed else 'under'} the "
        f"{fail_under * 100:g}% asked for.",
    )


def _doubt(scored: Scored) -> str | None:
    for whose, reading in (("It", scored.reading), ("Its reference", scored.baselines[0])):
        run = reading.run
        if run.cut_short:
            return f"{whose} is incomplete: {len(run.answers):,} of {run.planned:,} answers."
    return answers_fault(scored.reading, scored.scores.health)
