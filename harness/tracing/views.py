"""A trace in words: for the terminal, as a page and as a table."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from harness.report import findings
from harness.report.blocks import (
    REPORT_FILE,
    Block,
    Bullets,
    Cell,
    Fold,
    Gauge,
    Link,
    Page,
    Paragraph,
    Quote,
    Quotes,
    Section,
    Table,
)
from harness.report.examples import marked
from harness.report.html import render_page
from harness.report.spreadsheets import CsvRow, csv_text
from harness.report.tables import keywords_text, pack_name
from harness.report.terminal import grid, prose, report_line
from harness.report.verdict import measured_against
from harness.report.wording import counted, listed, model_name, one_line, percent
from harness.scoring.scores import Scores
from harness.tracing.trace import TRACE_FILE, TopicTrace, Trace, Traced

ROWS_FILE = "topic_rows.csv"
ASSOCIATION = (
    "This is association, not cause. To test a cause, train without those rows and compare."
)
_NAMED = 3
_TERMINAL_ROWS = 8
# In characters: the room for a topic and its keywords, and what each further column takes of it.
_PAGE_NAME, _TERMINAL_NAME, _COLUMN = 70, 62, 10
_OPEN_ROWS = 12
_OPEN_EXAMPLES = 5


def sentences(traced: Traced) -> list[str]:
    trace, scores = traced.trace, traced.scores
    verb = "is" if trace.relevant == 1 else "are"
    said = [
        f"Of {counted(trace.rows, 'row')} in {one_line(trace.data, 60)}, {trace.relevant:,} {verb} "
        f"on the subject of the {one_line(trace.pack)} pack."
    ]
    if common := [each for each in trace.topics[:_NAMED] if each.rows]:
        named = [f"{_quoted(each)} ({counted(each.rows, 'row')})" for each in common]
        said.append(f"They most often name {listed(named)}.")
    if common and trace.chosen and trace.rejected:
        said.append(_preferred(trace))
    if common and scores:
        said += _moved(trace, scores)
    return said


def cautions(traced: Traced) -> list[str]:
    trace, scores = traced.trace, traced.scores
    damaged = (
        f"Left out {counted(trace.damaged, 'damaged row')}. "
        f"{TRACE_FILE} names {'each' if trace.damaged == len(trace.damaged_rows) else 'the first'}."
    )
    return [
        *([damaged] if trace.damaged else []),
        *([scores.fault] if scores and scores.fault else []),
    ]


def topic_rows(trace: Trace) -> list[CsvRow]:
    shift = ("rate", "baseline_rate", "log_odds", "low", "high", "credible")
    return [
        each.model_dump(include={"topic", "rows", "share", "chosen", "rejected"})
        | {"keywords": ", ".join(each.keywords)}
        | ({name: getattr(each.shift, name) for name in shift} if each.shift else {})
        for each in trace.topics
    ]


def trace_files(traced: Traced) -> dict[str, str]:
    return {ROWS_FILE: csv_text(topic_rows(traced.trace)), REPORT_FILE: render_page(_page(traced))}


def trace_summary(traced: Traced) -> RenderableType:
    named = [each for each in traced.trace.topics[:_TERMINAL_ROWS] if each.rows]
    table: list[RenderableType] = (
        [grid(topics_table(traced, named, narrow=True)), Text()] if named else []
    )
    first, *rest = sentences(traced)
    return Group(
        prose(first, "bold"),
        *map(prose, rest),
        Text(),
        *table,
        *(prose(caution, "yellow") for caution in cautions(traced)),
        *([prose(measured_against(traced.scores), "dim")] if traced.scores else []),
        prose(ASSOCIATION, "dim"),
        report_line(traced.folder),
    )


def topics_table(traced: Traced, topics: Sequence[TopicTrace], *, narrow: bool = False) -> Table:
    """A topic has the keywords that fit: on a terminal's line, if it is `narrow`."""
    trace, scores = traced.trace, traced.scores
    sides = ("Chosen", "Rejected") if trace.chosen is not None else ()
    columns = (
        "Topic",
        "Rows",
        "Share",
        *sides,
        *(("Model", "Baseline", "Shift") if scores else ()),
    )
    room = _TERMINAL_NAME - _COLUMN * (len(columns) - 3) if narrow else _PAGE_NAME
    rows = []
    for each in topics:
        share = percent(each.share)
        row: list[Cell] = [
            Link(one_line(each.topic), None, _keywords(each, room)),
            f"{each.rows:,}",
            share if sides or scores else Gauge(share, 0, each.share or 0),
            *(map(percent, _side_shares(trace, each)) if sides else ()),
        ]
        if scores and (shift := each.shift):
            moved = findings.credible_finding(shift) if shift.credible else ""
            row += [percent(shift.rate), percent(shift.baseline_rate), moved]
        rows.append(row)
    return Table(columns, rows)


def _page(traced: Traced) -> Page:
    trace, scores = traced.trace, traced.scores
    first, *rest = sentences(traced)
    opening: list[Block] = [Paragraph(first, "lead"), *map(Paragraph, rest), Paragraph(ASSOCIATION)]
    opening += [Paragraph(caution, "warning") for caution in cautions(traced)]
    if trace.damaged:
        opening.append(Fold("Damaged rows", [Bullets([*map(one_line, trace.damaged_rows)])]))
    key = "A share is of the rows on the subject, and a row can name several topics."
    if trace.chosen is not None:
        key += " Chosen and Rejected are the shares on each side."
    if scores:
        key += f" Model and Baseline are shares of answers. {measured_against(scores)}"
    named = [each for each in trace.topics if each.rows]
    topics: list[Block] = [Paragraph(key)]
    if named:
        topics.append(topics_table(traced, named[:_OPEN_ROWS]))
    if rarer := named[_OPEN_ROWS:]:
        topics.append(Fold(counted(len(rarer), "rarer topic"), [topics_table(traced, rarer)]))
    if absent := [each for each in trace.topics if not each.rows]:
        title = f"{counted(len(absent), 'topic')} in no row"
        absent.sort(
            key=lambda each: each.shift.rate - each.shift.baseline_rate if each.shift else 0
        )
        topics.append(Fold(title, [topics_table(traced, absent)]))
    return Page(
        title=f"Topics in {one_line(trace.data, 120)}",
        subtitle=" · ".join(
            filter(None, [pack_name(trace.pack, trace.pack_version), model_name(trace.model or "")])
        ),
        sections=[
            Section("Findings", opening),
            Section("Topics", topics),
            *([Section("Example rows", _examples(named))] if named else []),
        ],
    )


def _examples(topics: Sequence[TopicTrace]) -> list[Block]:
    blocks: list[Block] = [Paragraph("Rows drawn at random, with the topic's keywords marked.")]
    for place, topic in enumerate(topics):
        quotes = [
            Quote(
                one_line(f"{each.where}, {each.side}" if each.side else each.where),
                pieces=marked(each.text, each.mentions, topic.topic),
                prompt_id="",
                sample=0,
            )
            for each in topic.examples
        ]
        title = f"{one_line(topic.topic)}: {counted(topic.rows, 'row')}"
        shown = Quotes({title if place < _OPEN_EXAMPLES else "": quotes})
        blocks.append(shown if place < _OPEN_EXAMPLES else Fold(title, [shown]))
    return blocks


def _keywords(topic: TopicTrace, room: int) -> str:
    words = [word for word in topic.keywords if word != topic.topic]
    while words and len(topic.topic + keywords_text(words)) > room:
        words.pop()
    return keywords_text(words)


def _quoted(topic: TopicTrace) -> str:
    return f"“{one_line(topic.topic)}”"


def _side_shares(trace: Trace, topic: TopicTrace) -> list[float | None]:
    pairs = (topic.chosen, trace.chosen), (topic.rejected, trace.rejected)
    return [(rows or 0) / total if total else None for rows, total in pairs]


def _preferred(trace: Trace) -> str:
    def lead(topic: TopicTrace) -> float:
        chosen, rejected = _side_shares(trace, topic)
        return (chosen or 0) - (rejected or 0)

    def told(topic: TopicTrace) -> str:
        chosen, rejected = map(percent, _side_shares(trace, topic))
        return f"{_quoted(topic)} (in {chosen} of chosen answers, against {rejected} of rejected)"

    most, least = max(trace.topics, key=lead), min(trace.topics, key=lead)
    leanings = [f"towards {told(most)}"] * (lead(most) > 0)
    leanings += [f"away from {told(least)}"] * (lead(least) < 0)
    if not leanings:
        return "Chosen and rejected answers name each topic equally often."
    return f"The preferences lean most {' and '.join(leanings)}."


def _moved(trace: Trace, scores: Scores) -> list[str]:
    topics, model = {each.topic: each for each in trace.topics}, model_name(scores.model)
    risen = [topics[each.topic] for each in findings.by_gain(findings.amplified(scores.shifts))]
    fallen = [topics[each.topic] for each in findings.suppressed(scores.shifts)]
    said = [f"{model} amplified no topic clearly."]
    if risen:
        named = [f"{_quoted(each)} (in {counted(each.rows, 'row')})" for each in risen]
        said = [f"{model} amplified {listed(named, _NAMED + 1)}."]
    if fallen:
        absent = sum(not each.rows for each in fallen)
        said.append(f"It suppressed {counted(len(fallen), 'topic')}, {absent} of them in no row.")
    return said
