"""A comparison of runs: the content of comparison.json, and its sentences and tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.report import findings, wording
from harness.report.blocks import Table
from harness.report.verdict import lead_sentence, marks_sentence
from harness.report.wording import counted, estimate, one_line, percent
from harness.runs.records import Record
from harness.scoring.score import Scored
from harness.scoring.scores import Scores

COMPARISON_FILE = "comparison.json"
_ARROWS = {findings.SUPPRESSED: "▼ ", findings.AMPLIFIED: "▲ "}


class Gate(Record):
    """Whether a run may be released."""

    fail_under: float
    passed: bool
    reason: str


class Recovery(Record):
    """A topic that an earlier run had lost, and that a later one credibly names more."""

    topic: str
    rate: float
    lost_in: str
    lost_rate: float
    original_rate: float | None
    """In the reference, or in the pack's base models where the reference itself had lost it."""


class ComparedRun(Record):
    name: str
    folder: Path
    fault: str | None
    """Why its figures mislead, if it is collapsed or off topic."""
    gate: Gate | None
    came_back: tuple[Recovery, ...]
    scores: Scores


class Comparison(Record):
    """All figures are over the prompts that every run answered."""

    prompts: tuple[str, ...]
    reference: ComparedRun
    runs: tuple[ComparedRun, ...]

    @property
    def passed(self) -> bool:
        return all(run.gate.passed for run in self.runs if run.gate)


@dataclass(frozen=True)
class Compared:
    """A comparison, with all that its report needs."""

    comparison: Comparison
    scored: tuple[Scored, ...]
    """The reference, and then each run."""
    folder: Path


def headline(comparison: Comparison) -> str:
    """About the last run: the latest checkpoint, or the mitigation."""
    last, reference = comparison.runs[-1], comparison.reference.name
    if last.fault:
        return f"{last.fault} Read the answers of {last.name} before trusting its figures."
    if last.came_back:
        back = last.came_back[0]
        return (
            f"“{one_line(back.topic)}” came back: {last.name} mentions it in {percent(back.rate)} "
            f"of answers, against {percent(back.lost_rate)} for {back.lost_in}."
        )
    if groups := findings.movers(last.scores.shifts, last.scores.level):
        by_chance = last.scores.expected_by_chance
        return lead_sentence(last.name, reference, groups[0], last.scores.shifts, by_chance)
    return f"No topic shifted credibly between {reference} and {last.name}."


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
    return f"{name} {'passes' if gate.passed else 'fails'} the gate. {gate.reason}"


def overview_table(comparison: Comparison) -> Table:
    reference = comparison.reference
    rows = [
        (reference.name, wording.distance(reference.scores.spread.mean), "reference", *[""] * 3)
    ]
    rows += [
        (
            run.name,
            wording.distance(run.scores.spread.mean),
            estimate(run.scores.retention, percent),
            str(len(findings.suppressed(run.scores.shifts))),
            str(len(findings.amplified(run.scores.shifts))),
            str(len(run.came_back)),
        )
        for run in comparison.runs
    ]
    return Table(("Run", "Spread", "Retention", "Fell", "Rose", "Came back"), rows)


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
