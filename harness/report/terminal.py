"""Summaries for the terminal. Everything is passed as Text, so nothing is read as markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich import table as rich_table
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from harness.core.errors import printable
from harness.report import findings, tables
from harness.report.blocks import REPORT_FILE, Cell, Link, Table, text_of
from harness.report.folders import report_folder
from harness.report.verdict import NOT_CORRECTNESS, next_commands, run_verdict
from harness.report.wording import counted, model_name, one_line, percent
from harness.scoring.score import Scored

# One line of 24 is left for the shell's prompt.
_SCREEN_LINES = 23
_MOST_ROWS = 5
_KEYWORD_CHARACTERS = 31


def summary(scored: Scored) -> RenderableType:
    """One screen of 80 x 24 that ends with the report's path."""
    scores, said = scored.scores, run_verdict(scored)
    title = (
        f"{model_name(scores.model)}: {scores.pack}, {counted(scores.answers, 'answer')}, "
        f"{percent(scores.on_topic)} on topic"
    )
    commands, is_plain = next_commands(scored), scores.standing == "ranked" and not scores.marks
    paired = scored.against_base and run_verdict(scored.against_base).sentences[0]
    keywords = brief(scores.keywords)

    def topics(rows: int) -> list[Table]:
        if not scored.baselines:
            return [tables.topics_table(scores.model_copy(update={"keywords": keywords}), 2 * rows)]
        groups = findings.first_each_way(said.movers)
        return [tables.movers_table(group, rows, keywords) for group in groups]

    return _Screen(
        above=[prose(title, "dim"), prose(said.question, "dim"), prose(said.headline, "bold")],
        topics=topics,
        below=[
            *([prose(f"Against its own base: {paired}")] if paired else []),
            prose(one_line(said.standing, 220), "" if is_plain else "yellow"),
            *(prose(caution, "yellow") for caution in said.cautions),
        ],
        extras=[
            *(Group(prose(why, "dim"), Text(f"  {line}", "cyan")) for why, line in commands),
            prose(NOT_CORRECTNESS, "dim"),
        ],
        last=report_line(report_folder(scored)),
    )


def brief(keywords: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """As many of each topic's keywords as a line has room for."""
    return {
        topic: [
            one_line(word, _KEYWORD_CHARACTERS)
            for place, word in enumerate(words)
            if not place or len(", ".join(words[: place + 1])) <= _KEYWORD_CHARACTERS
        ]
        for topic, words in keywords.items()
    }


def prose(text: str, style: str = "") -> Text:
    return Text(printable(text), style, no_wrap=False, overflow="fold")


def report_line(folder: Path) -> Text:
    return Text.assemble("Report: ", (printable(str(folder / REPORT_FILE)), "bold"))


def grid(*parts: Table, gap: int = 2) -> rich_table.Table:
    """Tables of one shape, aligned under each other, with a line for each row."""
    shown = rich_table.Table.grid(padding=(0, gap))
    for index, _ in enumerate(parts[0].columns):
        if index < parts[0].text_columns:
            shown.add_column(overflow="fold")  # Names often differ only at their ends.
        else:
            shown.add_column(justify="right", no_wrap=True)
    for part in parts:
        for row in (part.columns, *part.rows):
            style = "bold" if row is part.columns else ""
            shown.add_row(*(_cell(cell, style) for cell in row))
    return shown


def _cell(cell: Cell, style: str) -> Text:
    text = prose(text_of(cell), style)
    if isinstance(cell, Link) and cell.note:
        text.append(printable(f" ({cell.note})"), "dim")
    return text


@dataclass(frozen=True, slots=True)
class _Screen:
    """Gives the topics whatever lines the sentences leave; `extras` go if that is too few."""

    above: Sequence[RenderableType]
    topics: Callable[[int], list[Table]]
    below: Sequence[RenderableType]
    extras: Sequence[RenderableType]
    last: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        layouts = [self._layout(rows, self.extras) for rows in range(_MOST_ROWS, 0, -1)]
        layouts += [self._layout(1, self.extras[:1]), self._layout(1, ()), self._layout(0, ())]
        fitting = (
            layout
            for layout in layouts
            if len(console.render_lines(layout, options, pad=False)) <= _SCREEN_LINES
        )
        yield next(fitting, layouts[-1])

    def _layout(self, rows: int, extras: Sequence[RenderableType]) -> Group:
        parts = self.topics(rows) if rows else []
        topics = [Text(), grid(*parts), Text()] if parts else [Text()]
        return Group(*self.above, *topics, *self.below, *extras, self.last)
