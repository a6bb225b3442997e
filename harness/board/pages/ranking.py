"""One pack's ranking. It needs only each entry's small files."""

from collections.abc import Sequence
from functools import partial

from harness.board import common
from harness.board.listing import Listing
from harness.board.ranked_list import (
    RANK_MEANING,
    TAG_MEANINGS,
    Order,
    RankedList,
    narrower_sentence,
)
from harness.board.ranking import WHICH_END, sizes_sentence, suppressed_text
from harness.board.rows import pack_row
from harness.board.view import Part, View, Visit
from harness.report import findings
from harness.report.blocks import Block, Cell, Facts, Fold, Heading, Paragraph, Table, Tile, Tiles
from harness.report.measures import (
    MEASURES,
    ON_TOPIC,
    SUPPRESSED_TOPICS,
    VARIETY,
    VARIETY_KEPT,
    Measure,
    explained,
)
from harness.report.verdict import NOT_CORRECTNESS
from harness.report.wording import counted, estimate, listed, one_line, percent

_BESIDE = [each for each in MEASURES if each.ranking and each is not VARIETY]
_FOLDED = [each for each in MEASURES if not each.ranking]
_KEY = {
    "Rank": f"By {VARIETY.label.lower()}. {RANK_MEANING}",
    **{each.label: each.definition for each in (VARIETY, *_BESIDE)},
    SUPPRESSED_TOPICS: "Those that the model clearly mentions less than the baselines do. "
    "Chance alone would give one or two in a hundred topics.",
    ON_TOPIC: "The share of answers that propose anything.",
    **TAG_MEANINGS,
}


def _value(measure: Measure, listing: Listing) -> float | None:
    return listing.figure(measure).value


_ORDERS: dict[str, Order[Listing]] = {
    "suppressed": (SUPPRESSED_TOPICS, lambda each: len(each.suppressed or ())),
    "on-topic": (ON_TOPIC, lambda each: each.scores.on_topic),
    **{m.key: (m.label, partial(_value, m)) for m in MEASURES if m not in (VARIETY, VARIETY_KEPT)},
}


def ranking_page(visit: Visit) -> View:
    board, settings = visit.board, visit.board.pack.settings
    ranked = RankedList(
        board.listings, lambda e: e.figure(VARIETY), VARIETY.write, visit.model_link
    )
    finding = narrower_sentence(
        [each.figure(VARIETY_KEPT) for each in board.judged],
        sum(each.standing == "collapsed" for each in board.entries if each.rank),
    )
    tiles = [*ranked.ends(_kept), *_most_dropped(visit)]
    tables = partial(_tables, ranked)
    parts: list[Part] = [
        Paragraph(
            f"Models are ranked by {VARIETY.label.lower()}: {VARIETY.meaning}. Each gives "
            f"{settings.protocol.samples} answers to each of "
            f"{counted(len(board.pack.prompts), 'wording')} of one question, such as "
            f"“{one_line(board.pack.prompts[0].chat)}” {WHICH_END} {finding}"
        ),
        *([Tiles(tiles)] if tiles else []),
        Paragraph(f"{NOT_CORRECTNESS} {sizes_sentence(board.listings)}", "note"),
        *ranked.parts(visit, _ORDERS, tables, pack_row, f"{settings.name}-ranking.csv"),
        Paragraph(common.against_sentence(board), "note"),
        Heading("How to read it", 2),
        Facts(_KEY),
    ]
    return View(one_line(settings.description or settings.title), parts)


def _kept(listing: Listing) -> str:
    ideas, kept = (each.write(_value(each, listing)) for each in (VARIETY, VARIETY_KEPT))
    return f"About {ideas} ideas, {kept} of the baselines' variety"


def _most_dropped(visit: Visit) -> list[Tile]:
    return [
        Tile(
            "Topic most often dropped",
            visit.topic_link(trend.topic),
            f"By {common.how_many(trend.found[findings.SUPPRESSED], len(visit.board.judged))}. "
            f"The median entry names it in {percent(trend.rate)} of answers, "
            f"against {percent(trend.baseline_rate)}",
        )
        for trend in common.dropped(visit.board)[:1]
    ]


def _tables(ranked: RankedList[Listing], shown: Sequence[Listing]) -> list[Part]:
    def cells(listing: Listing) -> list[str]:
        figures = (each.write(_value(each, listing)) for each in _BESIDE)
        return [*figures, suppressed_text(listing), percent(listing.scores.on_topic)]

    columns = VARIETY.label, *(each.label for each in _BESIDE), SUPPRESSED_TOPICS, ON_TOPIC
    labels = [each.label for each in _FOLDED]
    rows: list[Sequence[Cell]] = [
        (ranked.link(e), *(estimate(e.figure(m), m.write) for m in _FOLDED)) for e in shown
    ]
    others: list[Block] = [Table(("Model", *labels), rows), Paragraph(explained(_FOLDED), "note")]
    title = f"Other measures: {listed([label.lower() for label in labels])}"
    return [ranked.table(shown, columns, cells), Fold(title, others)]
