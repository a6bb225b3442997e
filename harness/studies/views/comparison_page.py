"""The report of a comparison."""

from collections.abc import Sequence
from functools import cache, partial

from harness.report import findings, sections, tables
from harness.report.blocks import Block, Figure, Fold, Heading, Page, Paragraph, Section
from harness.report.charts.forest import shares_kept
from harness.report.charts.steps import Course, rates_over_steps, variety_over_steps
from harness.report.measures import RANKING_MEASURES, explained
from harness.report.run_page import shift_blocks
from harness.report.verdict import NOT_CORRECTNESS, convergence, level_sentence, tally, verdict
from harness.report.wording import counted, one_line, percent
from harness.studies.comparison import Compared, ComparedRun, Comparison
from harness.studies.views import comparison as words
from harness.studies.views import series

# A chart with a curve for each run can't tell more apart.
_RUNS_SHOWN = 7
_TOPICS_EACH_WAY = 3
_GATES_SHOWN = 3
_LOST = (
    "A run has lost a topic if it names it so much less than the reference does that chance can't "
    "explain it, however many runs and topics there are. If no run differed, under 3% of such "
    "reports would show a lost topic. A small run misses the loss of a rare topic. Rises are "
    "judged in the same way."
)
_CAME_BACK = (
    "A topic came back if an earlier run had lost it, and this one names it credibly more than "
    "that run and no longer suppresses it."
)


def comparison_page(compared: Compared) -> Page:
    comparison, pack, evidence = compared.comparison, compared.pack, compared.evidence
    reference, last = comparison.reference, comparison.runs[-1]
    shown, featured = words.evenly(comparison, _RUNS_SHOWN), _featured(comparison)
    provenance = [
        Fold(run.name, [tables.provenance(evidence[run.name].run, run.scores)])
        for run in comparison.everyone
    ]
    noun = "checkpoint" if comparison.has_steps else "run"
    others = last.name if len(comparison.runs) == 1 else counted(len(comparison.runs), noun)
    some = f" {len(shown)} of the {len(evidence)} runs are drawn." * (len(shown) < len(evidence))
    return Page(
        title=f"{others} against {reference.name}",
        subtitle=f"{one_line(pack.settings.title)} ({tables.pack_name(pack.name, pack.version)})",
        sections=[
            _verdict(compared),
            *([_turns(comparison)] if comparison.is_series else []),
            *_came_back(comparison),
            _overview(comparison),
            sections.spread_section(
                {run.name: list(run.scores.spread_by_prompt.values()) for run in shown},
                [reference.name],
                f"The reference is grey.{some}",
            ),
            _shifts(comparison, shown),
            *sections.density_sections(
                {run.name: [evidence[run.name].counts] for run in shown},
                list(featured),
                comparison.prompts,
                reference.name,
            ),
            *_answers(compared, featured),
            sections.health_of(
                {run.name: (run.scores.on_topic, run.scores.health) for run in comparison.everyone}
            ),
            Section("Provenance", provenance),
        ],
    )


def _verdict(compared: Compared) -> Section:
    comparison = compared.comparison
    last = comparison.runs[-1].scores
    doubts = filter(None, (convergence(run.scores.diagnostics) for run in comparison.runs))
    first, *rest = words.headline(comparison)
    said = verdict(last)
    movers = [
        tables.movers_table(group, 5, last.keywords, "This run", "Reference")
        for group in said.movers
        if not comparison.is_series
    ]
    blocks: list[Block] = [
        Paragraph(first, "lead"),
        *map(Paragraph, rest),
        *_variety_chart(comparison),
        Paragraph(f"{said.question} {words.scope(comparison)}"),
        *_gates(comparison),
        *(Paragraph(caution, "warning") for caution in (*words.cautions(compared), *doubts)),
        *movers,
    ]
    return Section("Verdict", blocks)


def _variety_chart(comparison: Comparison) -> list[Block]:
    if comparison.has_steps:
        varieties = {step: run.scores.variety for step, run in _along(comparison).items()}
        reference = comparison.reference.scores.variety.value
        draw = partial(variety_over_steps, varieties, reference=reference, unit="Training step")
        key = "Bars are 97% intervals, and the dashed line is the reference."
        return [Figure("Variety at each step", draw), Paragraph(key, "note")]
    kept = {run.name: run.scores.variety_kept for run in comparison.runs}
    if sum(found.value is not None for found in kept.values()) < 2:
        return []
    threshold = next((run.gate.fail_under for run in comparison.runs if run.gate), None)
    figure = Figure("Variety kept by each run", partial(shares_kept, kept, gate=threshold))
    return [figure, *[Paragraph("The dashed line is the gate.", "note")] * (threshold is not None)]


def _along(comparison: Comparison) -> dict[int, ComparedRun]:
    """The runs by their place on an axis of steps, or else by their number."""
    if not comparison.has_steps:
        return dict(enumerate(comparison.everyone))
    by_step = {run.step: run for run in comparison.everyone if run.step is not None}
    return dict(sorted(by_step.items()))


def _gates(comparison: Comparison) -> list[Block]:
    """Of many, only the first failure and the last run's are in plain sight."""
    gates = {run.name: run.gate for run in comparison.runs if run.gate}
    said = {
        name: Paragraph(
            words.gate_sentence(name, gate), "plain" if gate.outcome == "passed" else "warning"
        )
        for name, gate in gates.items()
    }
    if len(said) <= _GATES_SHOWN:
        return list(said.values())
    failed = [name for name, gate in gates.items() if not gate.passed]
    chief = dict.fromkeys([*failed[:1], comparison.runs[-1].name])
    title = f"The gate in every run: {len(failed)} of {len(gates)} fail"
    return [*map(said.__getitem__, chief), Fold(title, list(said.values()))]


def _turns(comparison: Comparison) -> Section:
    along, keywords = _along(comparison), words.keywords(comparison)
    place = {run.name: step for step, run in along.items()}
    across = "by step" if comparison.has_steps else "run by run, from the reference at 0"
    blocks: list[Block] = []
    for found in series.turns(comparison):
        courses = {
            one_line(topic): Course(
                [run.scores.win_rates[topic] for run in along.values()],
                comparison.reference.scores.win_rates[topic],
                place[first.name],
            )
            for topic, first in found.firsts.items()
        }
        key = (
            f"The share of answers that name each topic, {across}. The dot is where it "
            f"{'was first lost' if found.down else 'first rose'}, and the dashed line is the "
            "reference. Each panel has its own scale."
        )
        draw = partial(rates_over_steps, courses, steps=list(along), down=found.down)
        blocks += [
            Heading(f"{found.title}: {counted(len(courses), 'topic')}"),
            Paragraph(key, "note"),
            Figure(f"{found.title} topics' win rates, {across}", draw),
            series.turns_table(comparison, found, keywords),
        ]
    none = Paragraph("No topic was lost, and none rose.")
    return Section("Lost and risen", [*(blocks or [none]), Paragraph(_LOST, "note")])


def _came_back(comparison: Comparison) -> list[Section]:
    """Each topic is told in the first run where it is back."""
    blocks: list[Block] = []
    for before, run in zip(comparison.everyone, comparison.runs, strict=False):
        told = {back.topic for back in before.came_back}
        if new := [back for back in run.came_back if back.topic not in told]:
            blocks.append(words.recoveries_table(f"In {run.name}", new))
    return [Section("Came back", [*blocks, Paragraph(_CAME_BACK, "note")])] if blocks else []


def _overview(comparison: Comparison) -> Section:
    key = (
        f"{explained(RANKING_MEASURES)} Suppressed and amplified count the credible shifts of each "
        f"run, taken alone. {NOT_CORRECTNESS}"
    )
    return Section("Runs", [words.overview_table(comparison.everyone), Paragraph(key, "note")])


def _shifts(comparison: Comparison, shown: Sequence[ComparedRun]) -> Section:
    def of(run: ComparedRun) -> list[Block]:
        scores = run.scores
        said = [
            f"Measured against {comparison.reference.name}.",
            tally(scores.shifts, scores.expected_by_chance),
            level_sentence(scores.shifts, scores.level),
        ]
        return shift_blocks(scores, " ".join(filter(None, said)))

    _, *earlier, last = shown
    key = Paragraph("▼ is credibly under the reference, and ▲ credibly over it.", "note")
    return Section(
        "Shifts",
        [
            Heading(last.name),
            *of(last),
            Fold("Every topic's win rate in every run", [key, words.rates_table(comparison)]),
            *(Fold(f"Shifts of {run.name}", of(run)) for run in earlier),
        ],
    )


def _featured(comparison: Comparison) -> dict[str, tuple[str, ComparedRun, ComparedRun]]:
    """The topics to show in detail, each with its finding and two runs that bear it out."""
    reference, last = comparison.reference, comparison.runs[-1]
    if not comparison.is_series:
        level = last.scores.level
        return {
            shift.topic: (findings.finding(shift, level), reference, last)
            for shift in findings.featured(last.scores.shifts, level, _TOPICS_EACH_WAY)
        }
    by_name = {run.name: run for run in comparison.runs}
    featured = {
        topic: (found.title.lower(), reference, last if topic in still else first)
        for found in series.turns(comparison)
        for still in [last.lost if found.down else last.risen]
        for topic, first in list(found.firsts.items())[:_TOPICS_EACH_WAY]
    }
    return featured | {
        back.topic: ("came back", by_name[back.lost_in], last)
        for back in last.came_back[:_TOPICS_EACH_WAY]
    }


def _answers(
    compared: Compared, featured: dict[str, tuple[str, ComparedRun, ComparedRun]]
) -> list[Section]:
    read = cache(lambda name: compared.evidence[name].read())
    blocks: list[Block] = [Paragraph(sections.QUOTES_KEY)]
    for topic, (finding, *pair) in featured.items():
        rates = {run.name: run.scores.win_rates[topic] for run in pair}
        less, more = (
            (f"{name} ({percent(rates[name])})", {name: read(name)})
            for name in sorted(rates, key=rates.__getitem__)
        )
        blocks += sections.topic_examples(
            topic, finding, compared.pack.topics[topic], more, less, compared.comparison.prompts
        )
    return [Section("Answers", blocks)] if featured else []
