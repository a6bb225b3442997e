"""A comparison of runs: the content of comparison.json, and its sentences and tables."""

from collections.abc import Sequence

from harness.report import findings, wording
from harness.report.blocks import Table
from harness.report.measures import RANKING_MEASURES
from harness.report.verdict import marks_sentence, verdict
from harness.report.wording import counted, one_line, percent
from harness.studies.comparison import Comparison, Recovery
from harness.studies.gate import Gate

_ARROWS = {findings.SUPPRESSED: "▼ ", findings.AMPLIFIED: "▲ "}


def headline(comparison: Comparison) -> str:
    """About the last run: the latest checkpoint, or the mitigation."""
    last = comparison.runs[-1]
    return verdict(last.scores, last.name, comparison.reference.name).headline


def scope(comparison: Comparison) -> str:
    by_chance = max(run.scores.expected_by_chance for run in comparison.runs)
    return (
        f"Measured against {comparison.reference.name}, on the "
        f"{counted(len(comparison.prompts), 'prompt')} that every run answered. Chance alone would "
        f"give a run about {wording.amount(by_chance)} credible shifts."
    )


def cautions(comparison: Comparison) -> list[str]:
    everyone = (comparison.reference, *comparison.runs)
    # A gate gives the fault as its reason.
    faults = [f"{run.name}: {run.fault}" for run in everyone if run.fault and not run.gate]
    return faults + [marks_sentence(r.name, r.scores.marks) for r in everyone if r.scores.marks]


def gate_sentence(name: str, gate: Gate) -> str:
    outcomes = {
        "passed": f"{name} passes the gate.",
        "inconclusive": f"The gate is inconclusive for {name}.",
        "failed": f"{name} fails the gate.",
    }
    return f"{outcomes[gate.outcome]} {gate.reason}"


def overview_table(comparison: Comparison) -> Table:
    reference = comparison.reference
    own = ["reference" if m.compares else m.text(reference.scores) for m in RANKING_MEASURES]
    rows = [(reference.name, *own, *[""] * 3)]
    rows += [
        (
            run.name,
            *(measure.text(run.scores) for measure in RANKING_MEASURES),
            str(len(findings.suppressed(run.scores.shifts))),
            str(len(findings.amplified(run.scores.shifts))),
            str(len(run.came_back)),
        )
        for run in comparison.runs
    ]
    labels = [measure.label for measure in RANKING_MEASURES]
    return Table(("Run", *labels, "Fell", "Rose", "Came back"), rows)


def recoveries_table(title: str, recoveries: Sequence[Recovery]) -> Table:
    rows = [
        (one_line(back.topic), *map(percent, (back.original_rate, back.lost_rate, back.rate)))
        for back in recoveries
    ]
    return Table((title, "Was", "Fell to", "Back to"), rows)


def rates_table(comparison: Comparison) -> Table:
    """Every topic's win rate in every run, in the order of the last run's shifts."""
    by_topic = [{shift.topic: shift for shift in run.scores.shifts} for run in comparison.runs]
    rows = [
        (
            one_line(last.topic),
            percent(last.baseline_rate),
            *(
                _ARROWS.get(findings.credible_finding(shift), "") + percent(shift.rate)
                for shift in (shifts[last.topic] for shifts in by_topic)
            ),
        )
        for last in findings.by_size(comparison.runs[-1].scores.shifts)
    ]
    names = [run.name for run in (comparison.reference, *comparison.runs)]
    return Table(("Topic", *names), rows)
