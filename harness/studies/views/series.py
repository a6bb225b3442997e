"""Where in a series of runs each topic was first lost, or first rose: sentences and tables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.report import wording
from harness.report.blocks import Cell, Link, Table
from harness.report.labels import in_sentence
from harness.report.tables import keywords_text
from harness.report.wording import contrast, counted, listed, one_line, percent
from harness.studies.comparison import ComparedRun, Comparison

_NAMED = 2


class TurningPoints(NamedTuple):
    """The topics that moved one way, each with the first run in which it had."""

    down: bool
    firsts: dict[str, ComparedRun]

    @property
    def title(self) -> str:
        return "Lost" if self.down else "Risen"


def turns(comparison: Comparison) -> list[TurningPoints]:
    """Losses and then rises, each only if there are any."""
    return [each for each in (_losses(comparison), _rises(comparison)) if each.firsts]


def lost_sentence(comparison: Comparison) -> str:
    lost = _losses(comparison).firsts
    if not lost:
        return f"No topic was lost {'at any step' if comparison.has_steps else 'in any run'}."
    verb, link = ("was", ":") if len(lost) == 1 else ("were", ", starting with")
    said = f"{counted(len(lost), 'topic')} {verb} lost{link} {_named(comparison, lost)}"
    last = comparison.runs[-1]
    if back := [f"“{one_line(each.topic)}”" for each in last.came_back]:
        said += f"; {listed(back, 3)} came back by {_place(last)}"
    return f"{said}."


def risen_sentence(comparison: Comparison) -> str:
    risen = _rises(comparison).firsts
    if not risen:
        return "None rose."
    link = ", led by" if len(risen) > _NAMED else ":"
    return f"{counted(len(risen), 'topic')} rose{link} {_named(comparison, risen)}."


def turns_table(
    comparison: Comparison,
    found: TurningPoints,
    keywords: Mapping[str, Sequence[str]],
    most: int | None = None,
) -> Table:
    reference, last = comparison.reference, comparison.runs[-1]
    rows: list[Sequence[Cell]] = [
        (
            Link(one_line(topic), None, keywords_text(keywords.get(topic, ()))),
            str(first.place),
            *(percent(run.scores.win_rates[topic]) for run in (reference, first, last)),
        )
        for topic, first in list(found.firsts.items())[:most]
    ]
    title = found.title + f" ({most} of {len(found.firsts)})" * (len(rows) < len(found.firsts))
    if comparison.has_steps:
        return Table((title, "Step", "Was", "Then", "Last"), rows)
    return Table((title, "First in", "Was", "Then", "Last"), rows, text_columns=2)


def _losses(comparison: Comparison) -> TurningPoints:
    """The earliest come first, and of those the surest."""
    firsts: dict[str, ComparedRun] = {}
    for run in comparison.runs:
        firsts |= {topic: run for topic in run.lost if topic not in firsts}
    return TurningPoints(True, firsts)


def _rises(comparison: Comparison) -> TurningPoints:
    """The largest gain comes first."""
    firsts = {topic: run for run in reversed(comparison.runs) for topic in run.risen}

    def gain(topic: str) -> float:
        rates = [run.scores.win_rates[topic] for run in comparison.everyone]
        return max(rates) - rates[0]

    return TurningPoints(
        False, {topic: firsts[topic] for topic in sorted(firsts, key=gain, reverse=True)}
    )


def _named(comparison: Comparison, firsts: Mapping[str, ComparedRun]) -> str:
    """The first few topics, each with its run and rates. Only the first says "of answers"."""
    names: list[str] = []
    for topic, run in list(firsts.items())[:_NAMED]:
        was, then = (each.scores.win_rates[topic] for each in (comparison.reference, run))
        before, after = contrast(was, then, percent, wording.fine_percent)
        where = f"{'in' if run.step is None else 'by'} {_place(run)}"
        unit = "" if names else " of answers"
        names.append(f"“{one_line(topic)}” {where} (from {before}{unit} to {after})")
    return listed(names)


def _place(run: ComparedRun) -> str:
    return in_sentence(run.name) if run.step is None else f"step {run.step:,}"
