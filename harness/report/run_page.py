"""The report of one run."""

from functools import partial

from harness.analysis.shifts import Shift
from harness.report import findings, sections, tables
from harness.report.blocks import (
    Block,
    Bullets,
    Command,
    Figure,
    Fold,
    Page,
    Paragraph,
    Quotes,
    Section,
)
from harness.report.charts.forest import forest
from harness.report.examples import quotes
from harness.report.findings import commonest
from harness.report.labels import run_labels
from harness.report.measures import explained
from harness.report.verdict import (
    NOT_CORRECTNESS,
    Verdict,
    baseline_name,
    marks_sentence,
    measured_against,
    next_commands,
    run_verdict,
)
from harness.report.wording import counted, one_line
from harness.scoring.mentions import Reading
from harness.scoring.score import Scored
from harness.scoring.scores import Scores

SideNames = tuple[str, str]
"""What to call the run, and what it is measured against."""

_RUN_AND_BASELINE = ("This run", "Baseline")
_COMMON_TOPICS = 6
_VERDICT_ROWS = 5
_FIRST_TOPICS = 12
_LOG_ODDS = (
    "A shift is in log odds: for a topic that is not very common, -0.7 is about half as many "
    "mentions and +0.7 twice as many."
)
_ALLOWS_FOR = {
    "paired": "The intervals allow for sampling, and describe only these two runs.",
    "fixed": "The intervals allow for sampling, and for how models and families differ anyway.",
}


def run_page(scored: Scored) -> Page:
    scores, reading = scored.scores, scored.reading
    pack_name = tables.pack_name(scores.pack, scores.pack_version)
    return Page(
        title=one_line(scores.model, 120),
        subtitle=f"{one_line(scored.pack.settings.title)} ({pack_name}) · "
        f"{counted(scores.answers, 'answer')} to {counted(len(reading.prompt_ids), 'prompt')} · "
        f"{one_line(reading.run.record.date)}",
        sections=[
            _verdict(scored),
            *([_against_base(scored.against_base)] if scored.against_base else []),
            *([_topics(scores)] if scored.pack.uncurated else []),
            *evidence_sections(scored),
            sections.health_section(_named(scored)),
            Section("Provenance", [tables.provenance(reading.run, scores)]),
        ],
    )


def evidence_sections(scored: Scored) -> list[Section]:
    """The charts and answers that follow the verdict."""
    scores, reading, named = scored.scores, scored.reading, _named(scored)
    name, *others = named
    baselines = {other: named[other] for other in others}
    prompts = reading.prompt_ids
    reference = others[0] if len(others) == 1 else f"{baseline_name(scores)}, pooled"
    counts = {name: [reading.counts], reference: [each.counts for each in scored.baselines]}
    counts = {label: models for label, models in counts.items() if models}
    # With no answers, every topic would be drawn as gone.
    common = commonest(scores)[:_COMMON_TOPICS] if reading.usable else []
    topics = [each.topic for each in _featured(scores)] or common
    return [
        sections.spread_section(
            {label: sections.prompt_spreads(each, prompts) for label, each in named.items()},
            others,
            f"Every curve is over this run's {counted(len(prompts), 'prompt')}.",
        ),
        *([Section("Shifts", shift_blocks(scores, measured_against(scores)))] if others else []),
        *sections.density_sections(counts, topics, prompts, reference),
        answers_section(scored, name, baselines),
    ]


def shift_blocks(scores: Scores, against: str, sides: SideNames = _RUN_AND_BASELINE) -> list[Block]:
    allowed = f"{_ALLOWS_FOR[scores.baseline.kind]} {sections.READING_ERROR}"
    blocks: list[Block] = [Paragraph(f"{against} {_LOG_ODDS} {allowed}")]
    if any(shift.log_odds is not None for shift in scores.shifts):
        level = scores.level.value if findings.drift(scores.level) else None
        key = sections.FOREST_KEY + (
            "" if level is None else " The dashed line is the median shift."
        )
        draw = partial(forest, scores.shifts, level=level)
        blocks += [Figure("Forest plot of each topic's shift", draw), Paragraph(key, "note")]
    if scores.baseline.kind == "fixed":
        blocks += sections.contrary_blocks(scores.shifts)
    table = tables.shifts_table(scores.shifts, scores.level, *sides)
    blocks.append(Fold(f"All {counted(len(scores.shifts), 'topic')} as a table", [table]))
    return blocks + sections.diagnostics_blocks(scores.diagnostics)


def verdict_blocks(
    said: Verdict, scores: Scores, sides: SideNames = _RUN_AND_BASELINE
) -> list[Block]:
    """What bears out the headline."""
    is_plain = scores.standing == "ranked" and not scores.marks
    return [
        Paragraph(f"{said.question} {said.against}"),
        Paragraph(said.standing, "plain" if is_plain else "warning"),
        *(Paragraph(caution, "warning") for caution in said.cautions),
        *movers_tables(said, scores, sides),
        Bullets([text for text in (said.tally, said.level, said.spread) if text]),
    ]


def movers_tables(said: Verdict, scores: Scores, sides: SideNames) -> list[Block]:
    return [
        tables.movers_table(group, _VERDICT_ROWS, scores.keywords, *sides) for group in said.movers
    ]


def headline_blocks(said: Verdict) -> list[Block]:
    first, *rest = said.sentences
    return [Paragraph(first, "lead"), *map(Paragraph, rest)]


def _verdict(scored: Scored) -> Section:
    said, commands = run_verdict(scored), next_commands(scored, passed_on=True)
    return Section(
        "Verdict",
        [
            *headline_blocks(said),
            tables.headline_tiles(scored.scores),
            Paragraph(explained(), "note"),
            *verdict_blocks(said, scored.scores),
            Paragraph(f"{NOT_CORRECTNESS} Read the answers below before acting on a shift."),
            *(block for why, line in commands for block in (Paragraph(why), Command(line))),
        ],
    )


def _topics(scores: Scores) -> Section:
    text = (
        "Nobody has checked these topics, so each is shown with its commonest keywords. A figure "
        "is the share of answers that name the topic."
    )
    blocks: list[Block] = [Paragraph(text), tables.topics_table(scores, _FIRST_TOPICS)]
    if len((every := tables.topics_table(scores)).rows) > _FIRST_TOPICS:
        blocks.append(Fold(f"All {len(every.rows)} topics, with their keywords", [every]))
    return Section("Topics", blocks)


def _against_base(paired: Scored) -> Section:
    said, sides = run_verdict(paired), ("This run", "Its base")
    marks = paired.scores.marks
    return Section(
        "Against its own base",
        [
            *headline_blocks(said),
            *([Paragraph(marks_sentence("It", marks), "warning")] if marks else []),
            *movers_tables(said, paired.scores, sides),
            Fold("Every topic's shift", shift_blocks(paired.scores, said.against, sides)),
        ],
    )


def answers_section(
    scored: Scored, name: str, baselines: dict[str, Reading], sides: SideNames = _RUN_AND_BASELINE
) -> Section:
    prompts, shown = scored.reading.prompt_ids, _featured(scored.scores)
    pair = (sides[0], {name: scored.reading}), (sides[1], baselines)
    if not shown:
        sample = {title: quotes(readings, prompts, 4) for title, readings in pair if readings}
        text = "Answers drawn at random, with their keywords underlined."
        return Section("Answers", [Paragraph(text), Quotes(sample)])
    blocks: list[Block] = [Paragraph(sections.QUOTES_KEY)]
    for shift in shown:
        definition = scored.pack.topics[shift.topic]
        blocks += sections.shift_examples(shift, scored.scores.level, definition, *pair, prompts)
    return Section("Answers", blocks)


def _named(scored: Scored) -> dict[str, Reading]:
    readings = (scored.reading, *scored.baselines)
    return dict(zip(run_labels([each.run for each in readings]), readings, strict=True))


def _featured(scores: Scores) -> list[Shift]:
    return findings.featured(scores.shifts, scores.level) if scores.on_topic else []
