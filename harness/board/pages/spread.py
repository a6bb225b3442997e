"""The distribution of spread over prompts, by model or by group."""

import numpy as np

from harness.board.filters import GROUPINGS, grouped
from harness.board.listing import Listing, confirmed
from harness.board.view import MOST_CURVES, Control, Controls, Part, View, Visit, spaced
from harness.report import sections, wording
from harness.report.blocks import Cell, Paragraph, Table
from harness.report.wording import counted


def spread_page(visit: Visit) -> View:
    board = visit.board
    few = len(board.judged) <= MOST_CURVES or "models" in visit.query
    by = visit.choice("by", "A curve for each", GROUPINGS, "model" if few else "category", True)
    controls: list[Control] = [by]
    if by.chosen == "model":
        choices, chosen = visit.models(spaced(confirmed(board.entries), MOST_CURVES))
        controls.append(choices)
        groups = grouped(chosen, "model")
        scope = "Each coloured curve is one model."
    else:
        everyone = grouped(board.judged, by.chosen)
        groups = dict(list(everyone.items())[:MOST_CURVES])
        scope = f"Each coloured curve pools the ranked entries of one {by.chosen}."
        if len(groups) < len(everyone):
            scope += f" These are the {len(groups)} largest groups of {len(everyone):,}."
    reference = f"{counted(len(board.baselines), 'baseline')}, pooled"
    groups |= {reference: board.baselines} if board.baselines else {}
    spreads = {
        name: [value for each in members for value in each.scores.spread_by_prompt.values()]
        for name, members in groups.items()
    }
    explanation, *chart = sections.spread_section(spreads, [reference], scope).blocks
    rows = [_row(visit, name, groups[name], values) for name, values in spreads.items()]
    parts: list[Part] = [
        explanation,
        Controls(controls),
        *chart,
        Table(("Curve", "Models", "Narrowest tenth", "Median prompt", "Widest tenth"), rows),
        Paragraph("A tenth of the prompts lie at or beyond each of the outer figures.", "note"),
    ]
    return View("How far apart are the ideas, prompt by prompt?", parts)


def _row(visit: Visit, name: str, members: list[Listing], values: list[float | None]) -> list[Cell]:
    defined = [value for value in values if value is not None]
    points = np.quantile(defined, [0.1, 0.5, 0.9]).tolist() if defined else [None] * 3
    title = visit.model_link(members[0]) if name == members[0].name else name
    return [title, f"{len(members):,}", *map(wording.distance, points)]
