"""A step's scores as the flat numbers that a trainer's loggers take."""

from collections.abc import Collection

from harness.report.findings import amplified, suppressed
from harness.report.measures import MEASURES
from harness.studies.comparison import ComparedRun
from harness.studies.gate import is_among


def flat_figures(run: ComparedRun, topics: Collection[str]) -> dict[str, float]:
    """With the win rates of these topics. What is undefined is left out."""
    scores = run.scores
    figures = {
        **{measure.key: measure.of(scores).value for measure in MEASURES},
        "variety_kept_low": scores.variety_kept.low,
        "variety_kept_high": scores.variety_kept.high,
        "sensible": scores.health.sensible,
        "on_topic": scores.on_topic,
        "words": scores.health.words,
        "suppressed": len(suppressed(scores.shifts)),
        "amplified": len(amplified(scores.shifts)),
        "lost": len(run.lost),
        "gate_passed": run.gate.passed if run.gate else None,
        **{f"win_rate/{t}": rate for t, rate in scores.win_rates.items() if is_among(t, topics)},
    }
    return {
        f"monoculture/{scores.pack}/{name}": float(value)
        for name, value in figures.items()
        if value is not None
    }
