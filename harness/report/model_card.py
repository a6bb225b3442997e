"""A section to paste into a model card, in Markdown."""

import re
from collections.abc import Sequence

from harness.report import tables
from harness.report.blocks import Cell, Link, Table, text_of
from harness.report.measures import RANKING_MEASURES, explained
from harness.report.verdict import NOT_CORRECTNESS, run_verdict
from harness.report.wording import counted, one_line
from harness.scoring.score import Scored

MODEL_CARD_FILE = "model_card.md"
_MOST_ROWS = 5
# With the colon of an address and the dot of www., which would become links.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.|^[-+=]")


def model_card(results: Sequence[Scored], headline: str = "") -> str:
    """One model's results on each of these packs. It holds no path, as it is to be published."""
    parts = ["## Variety of ideas", _escaped(headline)]
    for scored in results:
        parts += _pack_parts(scored)
    method = f"Measured with Monoculture Harness. {explained(RANKING_MEASURES)} {NOT_CORRECTNESS}"
    return "\n\n".join(filter(None, [*parts, method])) + "\n"


def _pack_parts(scored: Scored) -> list[str]:
    scores, said = scored.scores, run_verdict(scored)
    figures = [[measure.label, measure.text(scores)] for measure in RANKING_MEASURES]
    movers = [
        tables.movers_table(group, _MOST_ROWS, scores.keywords, ours="This model")
        for group in said.movers
    ]
    prompts = counted(len(scored.reading.prompt_ids), "prompt")
    pack = f"{tables.pack_name(scores.pack, scores.pack_version)} (hash {scores.pack_hash})"
    size = f"{counted(scores.answers, 'answer')} to {prompts} of the {pack}."
    return [
        f"### {_escaped(scored.pack.settings.title)}",
        _escaped(f"{said.question} {said.headline}"),
        *map(_table, [Table(("Measure", "Value"), figures), *movers]),
        _escaped(" ".join([size, said.against, said.standing, *said.cautions])),
    ]


def _table(table: Table) -> str:
    def line(cells: Sequence[Cell]) -> str:
        return f"| {' | '.join(map(_cell, cells))} |"

    sides = ["---" if n < table.text_columns else "---:" for n in range(len(table.columns))]
    return "\n".join([line(table.columns), f"| {' | '.join(sides)} |", *map(line, table.rows)])


def _cell(cell: Cell) -> str:
    note = f" ({cell.note})" if isinstance(cell, Link) and cell.note else ""
    return _escaped(text_of(cell) + note)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
