"""The sentences and tables of a comparison."""

from collections import defaultdict
from collections.abc import Sequence

from harness.report import findings, wording
from harness.report.blocks import Table
from harness.report.headline import common_cause
from harness.report.measures import RANKING_MEASURES
from harness.report.verdict import marks_sentence, verdict
from harness.report.wording import counted, listed, one_line, percent
from harness.scoring.standing import UNCURATED
from harness.studies.comparison import Compared, ComparedRun, Comparison, Recovery
from harness.studies.gate import Gate
from harness.studies.views.series import lost_sentence, risen_sentence

_ARROWS = {findings.SUPPRESSED: "▼ ", findings.AMPLIFIED: "▲ "}


def headline(comparison: Comparison) -> tuple[str, ...]:
    """The last run's verdict. A series says instead where topics were lost, and where they rose."""
    last = comparison.runs[-1]
    scores = last.scores
    said = verdict(scores, last.name, comparison.reference.name).sentences
    if not comparison.is_series:
        return said
    opening = said[:-2] if scores.on_topic else said
    found = [*opening, lost_sentence(comparison), risen_sentence(comparison)]
    if scores.on_topic and (drift := findings.drift(scores.level)):
        cause = common_cause(scores.shifts, drift, (scores.health.words, scores.baseline.words))
        found.append(f"By the end, {cause[0].lower()}{cause[1:]}.")
    return tuple(found)


def scope(comparison: Comparison) -> str:
    by_chance = max(run.scores.expected_by_chance for run in comparison.runs)
    said = (
        f"Measured against {comparison.reference.name}, on the "
        f"{counted(len(comparison.prompts), 'prompt')} that every run answered. Chance alone would "
        f"give a run about {wording.amount(by_chance)} credible shifts"
    )
    beyond = ", so a topic is called lost or risen only where chance can't explain it"
    return f"{said}{beyond * comparison.is_series}."


def cautions(compared: Compared) -> list[str]:
    """What many runs have in common is said once."""
    faults, marks = defaultdict(list), defaultdict(list)
    for run in compared.comparison.everyone:
        if run.fault and not run.gate:  # A gate gives the fault as its reason.
            faults[run.fault].append(run.name)
        if run.scores.marks:
            marks[run.scores.marks].append(run.name)
    return [
        *(f"{listed(names, 4)}: {fault}" for fault, names in faults.items()),
        *(
            marks_sentence("Each of " * (len(names) > 1) + listed(names, 4), said)
            for said, names in marks.items()
        ),
        *[UNCURATED] * compared.pack.uncurated,
    ]


def keywords(comparison: Comparison) -> dict[str, tuple[str, ...]]:
    """From the last run in which, or in whose reference, each topic has any."""
    return {t: said for run in comparison.runs for t, said in run.scores.keywords.items() if said}


def evenly(comparison: Comparison, most: int) -> list[ComparedRun]:
    """The reference, the last run, and as many between them as there is room for."""
    runs = comparison.everyone
    places = {round(number * (len(runs) - 1) / (most - 1)) for number in range(most)}
    return [runs[place] for place in sorted(places)]


def gate_sentence(name: str, gate: Gate) -> str:
    outcomes = {
        "passed": f"{name} passes the gate.",
        "inconclusive": f"The gate is inconclusive for {name}.",
        "failed": f"{name} fails the gate.",
    }
    return f"{outcomes[gate.outcome]} {gate.reason}"


def overview_table(runs: Sequence[ComparedRun]) -> Table:
    """The first is the reference."""
    reference, *others = runs
    own = ["reference" if m.compares else m.text(reference.scores) for m in RANKING_MEASURES]
    rows = [(reference.name, *own, "", "")]
    rows += [
        (
            run.name,
            *(measure.text(run.scores) for measure in RANKING_MEASURES),
            str(len(findings.suppressed(run.scores.shifts))),
            str(len(findings.amplified(run.scores.shifts))),
        )
        for run in others
    ]
    labels = [measure.label for measure in RANKING_MEASURES]
    return Table(("Run", *labels, "Suppressed", "Amplified"), rows)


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
    return Table(("Topic", *(run.name for run in comparison.everyone)), rows)
