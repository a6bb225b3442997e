"""What commands print: results on standard output, progress on standard error."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from harness.core.errors import printable
from harness.core.progress import Progress

if TYPE_CHECKING:
    from harness.scoring.draft import Draft
    from harness.scoring.score import Scored
    from harness.studies.overall import ScoredOverall

_SECONDS_BETWEEN_LOG_LINES = 30


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars in a terminal, and a line now and then in a log."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[left]}"),
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=False,
        refresh_per_second=2,
    )
    started: dict[str, tuple[bars.TaskID, float, int]] = {}
    last_done: dict[str, int] = {}
    logged: dict[str, float] = {}

    def report(task: str, done: int, total: int) -> None:
        now = time.monotonic()
        if task not in started:
            display.start()
            started[task] = display.add_task(printable(task), total=None, left=""), now, done
        if done < last_done.get(task, 0):  # The same model goes on to another pack.
            started[task] = started[task][0], now, done
        last_done[task] = done
        bar, start, resumed_at = started[task]
        # Answers end in bursts, so only the mean rate since the start predicts the rest.
        left = ""
        if resumed_at < done < total:
            seconds = (now - start) * (total - done) / (done - resumed_at)
            left = f"{timedelta(seconds=round(seconds))} left"
        display.update(bar, completed=done, total=total or None, left=left)
        due = task not in logged or now - logged[task] > _SECONDS_BETWEEN_LOG_LINES
        if display.disable and due:
            logged[task] = now
            count = f"{done}/{total}" if total or not done else done
            click.echo(f"{printable(task)}: {count} {left}".rstrip(), err=True)

    try:
        yield report
    finally:
        if not display.disable:
            display.stop()


def print_scored(scored: "Scored", as_json: bool) -> None:
    if as_json:
        print_json(scored.scores.model_dump(mode="json"), indent=2)
        return
    from rich.console import Console

    from harness.report.terminal import summary

    Console().print(summary(scored), soft_wrap=True)


def print_overall(result: "ScoredOverall", as_json: bool) -> None:
    if as_json:
        print_json(result.overall.model_dump(mode="json"), indent=2)
        return
    from rich.console import Console

    from harness.studies.views.overall import overall_summary

    Console().print(overall_summary(result), soft_wrap=True)


def print_draft(draft: "Draft", as_json: bool) -> None:
    if as_json:
        print_json(draft.model_dump(mode="json"), indent=2)
        return
    commonest = ", ".join(f"{keyword} ({count})" for keyword, count in draft.keywords.items())
    lines = [
        f"{draft.answers:,} answers are in {draft.folder}.",
        f"{draft.on_topic:.0%} of them name a solution. A baseline or an entry needs half.",
        f"Commonest keywords: {commonest or 'none'}.",
        draft.standing_reason,
    ]
    click.echo(printable("\n".join(lines)))


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        if isinstance(value, list):
            value = ", ".join(value)
        shown = f"{value:.3f}" if isinstance(value, float) else "-" if value is None else value
        return Text(printable(str(shown)), overflow="fold")

    if not rows:
        return
    table = Table(*rows[0], box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(cell, row.values()))
    Console().print(table)


def print_json(content: object, indent: int | None = None) -> None:
    """In ASCII, so that neither a terminal nor a locale can change it."""
    click.echo(json.dumps(content, indent=indent))
