"""How alike the models are to each other, and what they all drop."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from harness.analysis.arrays import Floats
from harness.board import common
from harness.board.board import Board
from harness.board.common import Trend
from harness.board.filters import GROUPINGS, filtered, grouped
from harness.board.listing import Listing, confirmed
from harness.board.view import Controls, Part, View, Visit
from harness.report import findings
from harness.report.blocks import (
    Block,
    Cell,
    Gauge,
    Heading,
    Heatmap,
    Link,
    Paragraph,
    Shade,
    Table,
    Tile,
    Tiles,
)
from harness.report.wording import one_line, percent

_MOST_GROUPS = 20
_PAIRS = 5
_TOPICS = 10
_SIMILARITY = (
    "Similarity compares two models' mixes of topics: 100% is the same mix, and 0% no topic in "
    "common (1 minus the Jensen-Shannon distance). Models of one family may be alike for that "
    "reason alone."
)


def monoculture_page(visit: Visit) -> View:
    board = visit.board
    dropped, favoured = common.dropped(board), common.favoured(board)
    parts: list[Part] = [
        *_lead(board),
        *_overall(board),
        Paragraph(_SIMILARITY, "note"),
        Heading("Who is like whom", 2),
        *_matrix(visit),
        Heading("What they drop", 2),
        *(Paragraph(common.trend_sentence(board, trend)) for trend in dropped[:1]),
        _trends(visit, dropped, findings.SUPPRESSED, findings.FELL_BEHIND),
        Heading("What they say more", 2),
        _trends(visit, favoured, findings.AMPLIFIED),
        Paragraph(
            f"{common.against_sentence(board)} A topic fell behind if topics rose together and it "
            "credibly lagged them. For any one topic, chance alone would give a credible shift in "
            "about 3% of entries.",
            "note",
        ),
    ]
    return View("How alike are the models?", parts)


def _mean(alike: Floats) -> float | None:
    defined = alike[~np.isnan(alike)]
    return float(defined.mean()) if len(defined) else None


def _lead(board: Board) -> list[Paragraph]:
    if not board.judged:
        return []
    [(topic, count)] = Counter(each.favourite for each in board.judged).most_common(1)
    total = len(board.judged)
    text = f"“{one_line(topic)}” is the commonest topic of {common.how_many(count, total)}"
    for trend in common.dropped(board)[:1]:
        many = common.how_many(trend.found[findings.SUPPRESSED], total)
        text += f", and “{one_line(trend.topic)}” is suppressed in {many}"
    return [Paragraph(f"{text}.", "citation")]


def _overall(board: Board) -> list[Tiles]:
    entries, baselines = board.judged, board.baselines
    within = board.similarity(entries, entries)
    families = np.array([each.family for each in entries], dtype=str)
    pairs = {
        "Two entries": within,
        "Two entries of different families": within[families[:, None] != families],
        "Two baselines": board.similarity(baselines, baselines),
        "An entry and a baseline": board.similarity(entries, baselines),
    }
    tiles = [
        Tile(label, percent(mean), "alike, on average")
        for label, alike in pairs.items()
        if (mean := _mean(alike)) is not None
    ]
    return [Tiles(tiles)] if tiles else []


def _matrix(visit: Visit) -> list[Part]:
    board = visit.board
    controls, passed = filtered(visit, board.listings)
    usual = "model" if len(board.listings) <= _MOST_GROUPS else "family"
    by = visit.choice("by", "A row for each", GROUPINGS, usual, exported=True)
    everyone = grouped(passed if by.chosen == "model" else confirmed(passed), by.chosen)
    groups = dict(list(everyone.items())[:_MOST_GROUPS])
    means = {
        (row, column): _mean(board.similarity(groups[row], groups[column]))
        for row in groups
        for column in groups
    }
    parts: list[Part] = [Controls([*controls, by])]
    if not (defined := [mean for mean in means.values() if mean is not None]):
        return [*parts, Paragraph("That leaves no two models to compare.", "warning")]
    low, high, single = min(defined), max(defined), by.chosen == "model"

    def shade(row: str, column: str) -> Shade:
        if (mean := means[row, column]) is None:
            return Shade(0)
        pair = {"model": groups[row][0].id, "other": groups[column][0].id}
        return Shade(
            0.08 + 0.92 * (mean - low) / (high - low or 1),
            sign=percent(mean),
            hint=f"{row} and {column}: {percent(mean)} alike",
            href=visit.live_href("compare", **pair) if single else None,
        )

    names = {
        name: visit.model_link(groups[name][0]) if single else Link(name, None)
        for name in _alike_together(list(groups), means)
    }
    rows = [(link, [shade(row, column) for column in names]) for row, link in names.items()]
    key = Shade(0.08, f"{percent(low)} alike"), Shade(1, percent(high))
    parts.append(Heatmap(list(names.values()), rows, key))
    notes = [] if single else ["A cell is the mean over all pairs of different models."]
    if len(groups) < len(everyone):
        which = "highest ranked" if single else "largest groups"
        notes.append(f"These are the {len(groups)} {which} of {len(everyone):,}.")
    parts += [Paragraph(" ".join(notes), "note")] if notes else []
    return [*parts, *_closest(visit, confirmed(passed))]


def _alike_together(names: list[str], means: dict[tuple[str, str], float | None]) -> list[str]:
    if len(names) < 3:
        return names
    distances = [1 - (means[pair] or 0) for pair in combinations(names, 2)]
    return [names[at] for at in leaves_list(linkage(distances, "average", optimal_ordering=True))]


def _closest(visit: Visit, listings: Sequence[Listing]) -> list[Block]:
    entries = [each for each in listings if not each.is_baseline]
    alike = np.triu(np.nan_to_num(visit.board.similarity(entries, entries)))
    places = (divmod(int(at), len(entries)) for at in np.argsort(-alike, axis=None)[:_PAIRS])
    rows = [
        (
            visit.model_link(entries[row]),
            visit.model_link(entries[column]),
            Gauge(percent(alike[row, column]), 0, alike[row, column]),
            Link("compare", visit.href("compare", model=entries[row].id, other=entries[column].id)),
        )
        for row, column in places
        if alike[row, column]
    ]
    table = Table(("Entry", "And", "Similarity", ""), rows, 2)
    return [Heading("The closest pairs of entries"), table] if rows else []


def _trends(visit: Visit, trends: Sequence[Trend], *shown: str) -> Block:
    if not trends:
        return Paragraph(f"No topic is credibly {shown[0]} in any ranked entry.")
    total = len(visit.board.judged)
    rows: list[Sequence[Cell]] = [
        (
            visit.topic_link(trend.topic),
            Gauge(f"{(count := trend.found[shown[0]]):,} of {total:,}", 0, count / total),
            percent(trend.rate),
            percent(trend.baseline_rate),
            *(f"{trend.found[finding]:,}" for finding in shown[1:]),
        )
        for trend in trends[:_TOPICS]
    ]
    first, *others = (f"{finding.capitalize()} in" for finding in shown)
    title = f"Topic ({_TOPICS} of {len(trends)})" if len(trends) > _TOPICS else "Topic"
    return Table((title, first, "Median entry", "Baselines", *others), rows)
