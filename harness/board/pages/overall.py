"""The first page of a board with several packs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from harness.board.board import Board
from harness.board.overall import OverallListing, overall_listings
from harness.board.ranked_list import (
    RANK_MEANING,
    TAG_MEANINGS,
    Order,
    RankedList,
    narrower_sentence,
)
from harness.board.ranking import OVERALL, OVERALL_MEANING, WHICH_END, sizes_sentence
from harness.board.rows import overall_row
from harness.board.view import Part, View, Visit
from harness.report.blocks import Cell, Facts, Heading, Link, Paragraph, Tiles
from harness.report.measures import VARIETY, VARIETY_KEPT
from harness.report.verdict import NOT_CORRECTNESS
from harness.report.wording import one_line

_KEY = {
    "Rank": f"Only for a model that has every pack. {RANK_MEANING}",
    VARIETY.label: VARIETY.definition,
    VARIETY_KEPT.label: f"{VARIETY_KEPT.definition} Each pack's column shows it.",
    OVERALL: OVERALL_MEANING,
    **TAG_MEANINGS,
}


def overall_page(visit: Visit, boards: Sequence[Board]) -> View:
    listings = overall_listings(*boards)
    visits = {board.pack.name: replace(visit, board=board) for board in boards}
    titles = {board.pack.name: one_line(board.pack.settings.title, 40) for board in boards}

    def link(listing: OverallListing) -> Link:
        return visits[listing.scores.pack].model_link(listing)

    def cells(listing: OverallListing) -> list[Cell]:
        return [
            Link(
                VARIETY_KEPT.write(_kept(pack, listing))
                if own.standing == "ranked"
                else own.standing,
                visits[pack].href("model", model=own.id),
            )
            if own
            else "not run"
            for pack, own in listing.by_pack.items()
        ]

    ranked = RankedList(listings, lambda each: each.variety_kept, VARIETY_KEPT.write, link)
    entries = [each for each in listings if each.rank and not each.is_baseline]
    finding = narrower_sentence(
        [each.variety_kept for each in entries if each.standing == "ranked"],
        sum(each.standing == "collapsed" for each in entries),
    )
    tiles = ranked.ends(
        lambda each: f"{VARIETY_KEPT.write(each.variety_kept.value)} of the baselines' variety"
    )
    orders: dict[str, Order[OverallListing]] = {
        f"on-{pack}": (title, partial(_kept, pack)) for pack, title in titles.items()
    }
    columns = VARIETY_KEPT.label, *titles.values()
    parts: list[Part] = [
        Paragraph(
            f"Each model is asked {len(boards)} open questions, many times and in many wordings. "
            f"Its {VARIETY.label.lower()} is {VARIETY.meaning}. Models are ranked by how much of "
            f"the base models' variety they keep. {WHICH_END} {finding}"
        ),
        *([Tiles(tiles)] if tiles else []),
        Paragraph(f"{NOT_CORRECTNESS} {sizes_sentence(listings)}", "note"),
        *ranked.parts(
            visit,
            orders,
            lambda shown: [ranked.table(shown, columns, cells)],
            overall_row,
            "overall.csv",
        ),
        Heading("The questions", 2),
        Facts({titles[b.pack.name]: one_line(b.pack.prompts[0].chat) for b in boards}),
        Heading("How to read it", 2),
        Facts(_KEY),
    ]
    return View("How many ideas does each model keep?", parts)


def _kept(pack: str, listing: OverallListing) -> float | None:
    own = listing.by_pack[pack]
    return own.figure(VARIETY_KEPT).value if own and own.standing == "ranked" else None
