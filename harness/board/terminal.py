"""The rankings as `harness leaderboard --table` prints them."""

from collections.abc import Sequence

from rich.console import Group, RenderableType

from harness.board.board import Board
from harness.board.listing import Listing
from harness.board.overall import overall_listings
from harness.board.ranking import (
    OVERALL,
    OVERALL_MEANING,
    SELF_REPORTED,
    WHICH_END,
    cautions,
    rank_text,
    sizes_sentence,
    suppressed_text,
)
from harness.report.blocks import Table
from harness.report.labels import in_sentence
from harness.report.measures import (
    RANKING_MEASURES,
    SUPPRESSED_TOPICS,
    VARIETY,
    VARIETY_KEPT,
    explained,
)
from harness.report.tables import pack_name
from harness.report.terminal import grid, prose
from harness.report.verdict import NOT_CORRECTNESS
from harness.report.wording import estimate, one_line

_SOURCES = (
    "A baseline is a base model that the others are measured against. An entry is ranked once it "
    "is reproduced from the named model, or if the maintainers ran it."
)
_SHORTER = {"run by the maintainers": "maintainers"}


def ranking_summary(boards: Sequence[Board]) -> RenderableType:
    parts = _overall(boards) if len(boards) > 1 else []
    for board in boards:
        pack = board.pack
        title = f"{one_line(pack.settings.title)} ({pack_name(pack.name, pack.version)})"
        parts += [prose(title, "bold"), _pack_table(board)]
        parts += [prose(line, "yellow") for each in board.listings for line in cautions(each)]
        parts += [prose(sizes_sentence(board.listings), "dim"), prose("")]
    unconfirmed = any(each.is_self_reported for board in boards for each in board.listings)
    key = [WHICH_END, _SOURCES, *[SELF_REPORTED] * unconfirmed]
    key += [explained(RANKING_MEASURES), NOT_CORRECTNESS]
    return Group(*parts, *(prose(line, "dim") for line in key))


def _overall(boards: Sequence[Board]) -> list[RenderableType]:
    listings = overall_listings(*boards)
    rows = [
        (each, [estimate(each.variety_kept, VARIETY_KEPT.write)])
        for each in listings
        if each.standing != "unranked"
    ]
    return [
        prose(f"{OVERALL}: {VARIETY_KEPT.label.lower()} over {len(boards)} packs", "bold"),
        _grid([VARIETY_KEPT.label], rows) if rows else prose("No model is ranked on every pack."),
        *(prose(next(cautions(each)), "yellow") for each in listings if each.standing != "ranked"),
        prose(OVERALL_MEANING, "dim"),
        prose(""),
    ]


def _pack_table(board: Board) -> RenderableType:
    """Only the figure that ranks has room for its interval."""

    def figures(listing: Listing) -> list[str]:
        measured = [
            _brief(estimate(found, each.write)) if each is VARIETY else each.write(found.value)
            for each in RANKING_MEASURES
            for found in [listing.figure(each)]
        ]
        return [*measured, suppressed_text(listing)]

    columns = [*(each.label for each in RANKING_MEASURES), SUPPRESSED_TOPICS]
    return _grid(columns, [(each, figures(each)) for each in board.listings])


def _brief(text: str) -> str:
    """So that the table fits 80 columns."""
    return text.replace(" to ", "\N{EN DASH}")


def _grid(columns: Sequence[str], rows: Sequence[tuple[Listing, list[str]]]) -> RenderableType:
    titles = [
        title.replace(" ", "\n", 1) if " " in title else f"\n{title}"
        for title in ("Rank", "Model", "Source", *columns)
    ]
    cells = [
        (
            rank_text(each),
            in_sentence(each.label.removesuffix(f", {each.source}")),
            _SHORTER.get(each.source, each.source),
            *figures,
        )
        for each, figures in rows
    ]
    return grid(Table(titles, cells, 3), gap=1)
