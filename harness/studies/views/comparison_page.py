"""The report of a comparison."""

from functools import partial

from harness.report import findings, sections, tables
from harness.report.blocks import Block, Figure, Fold, Heading, Page, Paragraph, Section
from harness.report.charts.forest import shares_kept
from harness.report.measures import RANKING_MEASURES, explained
from harness.report.run_page import shift_blocks
from harness.report.verdict import NOT_CORRECTNESS, convergence, level_sentence, tally
from harness.report.wording import counted, one_line, percent
from harness.scoring.mentions import Reading
from harness.studies.comparison import Compared, ComparedRun, Comparison
from harness.studies.views import comparison as words

_TOPICS_SHOWN = 6
_CAME_BACK = (
    "A topic came back if a run credibly names it more than an earlier run that had lost it. A run "
    "has lost a topic that it credibly names less than the reference does. A reference that is no "
    "base model has lost one that it names under half as often as the pack's base models."
)


def comparison_page(compared: Compared) -> Page:
    comparison, pack = compared.comparison, compared.scored[0].pack
    reference, last, prompts = comparison.reference, comparison.runs[-1], comparison.prompts
    runs = (reference, *comparison.runs)
    readings = {run.name: each.reading for run, each in zip(runs, compared.scored, strict=True)}
    topics = [back.topic for run in comparison.runs[::-1] for back in run.came_back[:3]]
    topics += [shift.topic for shift in findings.featured(last.scores.shifts, last.scores.level)]
    topics = list(dict.fromkeys(topics))[:_TOPICS_SHOWN]
    provenance = [
        Fold(run.name, [tables.provenance(readings[run.name].run, run.scores)]) for run in runs
    ]
    others = last.name if len(runs) == 2 else counted(len(comparison.runs), "run")
    return Page(
        title=f"{others} against {reference.name}",
        subtitle=f"{one_line(pack.settings.title)} ({tables.pack_name(pack.name, pack.version)})",
        sections=[
            _verdict(comparison),
            _came_back(comparison),
            sections.spread_section(
                {name: sections.prompt_spreads(each, prompts) for name, each in readings.items()},
                [reference.name],
                "The reference is grey.",
            ),
            _shifts(comparison),
            *sections.density_sections(
                {name: [each.counts] for name, each in readings.items()},
                topics,
                prompts,
                reference.name,
            ),
            *_answers(comparison, readings, {topic: pack.topics[topic] for topic in topics}),
            sections.health_section(readings),
            Section("Provenance", provenance),
        ],
    )


def _verdict(comparison: Comparison) -> Section:
    gates = {run.name: run.gate for run in comparison.runs if run.gate}
    doubts = filter(None, (convergence(run.scores.diagnostics) for run in comparison.runs))
    blocks: list[Block] = [
        Paragraph(words.headline(comparison), "lead"),
        Paragraph(words.scope(comparison)),
        *(
            Paragraph(
                words.gate_sentence(name, gate), "plain" if gate.outcome == "passed" else "warning"
            )
            for name, gate in gates.items()
        ),
        *(Paragraph(caution, "warning") for caution in (*words.cautions(comparison), *doubts)),
        words.overview_table(comparison),
        Paragraph(
            f"{explained(RANKING_MEASURES)} Fell and rose count credible shifts. {NOT_CORRECTNESS}",
            "note",
        ),
    ]
    kept = {run.name: run.scores.variety_kept for run in comparison.runs}
    if sum(found.value is not None for found in kept.values()) > 1:
        threshold = next((gate.fail_under for gate in gates.values()), None)
        blocks.append(
            Figure("Variety kept by each run", partial(shares_kept, kept, gate=threshold))
        )
        blocks += (
            [Paragraph("The dashed line is the gate.", "note")] if threshold is not None else []
        )
    return Section("Verdict", blocks)


def _came_back(comparison: Comparison) -> Section:
    found: list[Block] = [
        words.recoveries_table(f"In {run.name}", run.came_back)
        for run in comparison.runs
        if run.came_back
    ]
    shown = found or [Paragraph("No topic came back.")]
    return Section("Came back", [*shown, Paragraph(_CAME_BACK, "note")])


def _shifts(comparison: Comparison) -> Section:
    def of(run: ComparedRun) -> list[Block]:
        scores = run.scores
        said = [
            f"Measured against {comparison.reference.name}.",
            tally(scores.shifts, scores.expected_by_chance),
            level_sentence(scores.shifts, scores.level),
        ]
        return shift_blocks(scores, " ".join(filter(None, said)))

    *earlier, last = comparison.runs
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


def _answers(
    comparison: Comparison, readings: dict[str, Reading], definitions: dict[str, str]
) -> list[Section]:
    """The run where a topic came back beside the one that lost it; or else, last and first."""
    reference, last = comparison.reference, comparison.runs[-1]
    shifts = {shift.topic: shift for shift in last.scores.shifts}
    blocks: list[Block] = [Paragraph(sections.QUOTES_KEY)]
    for topic, definition in definitions.items():
        rates = {run.name: run.scores.win_rates[topic] for run in (reference, *comparison.runs)}
        back = [(run.name, b) for run in comparison.runs for b in run.came_back if b.topic == topic]
        if back:
            more, less = back[-1][0], back[-1][1].lost_in
        else:
            less, more = sorted((reference.name, last.name), key=rates.__getitem__)
        blocks += sections.topic_examples(
            topic,
            "came back" if back else findings.finding(shifts[topic], last.scores.level),
            definition,
            (f"{more} ({percent(rates[more])})", {more: readings[more]}),
            (f"{less} ({percent(rates[less])})", {less: readings[less]}),
            comparison.prompts,
        )
    return [Section("Answers", blocks)] if definitions else []
