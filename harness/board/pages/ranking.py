"""The first page. It needs only each entry's small files."""

from collections.abc import Callable, Sequence
from functools import partial

from harness.board import common
from harness.board.board import Board
from harness.board.filters import facets, filtered
from harness.board.listing import UNSTATED, Listing, size_name
from harness.board.ranking import WHICH_END, figure_texts, rank_text, ranking_rows, sizes_sentence
from harness.board.view import Controls, Download, Part, View, Visit
from harness.report import findings, wording
from harness.report.blocks import Cell, Facts, Gauge, Heading, Link, Paragraph, Table, Tile, Tiles
from harness.report.spreadsheets import csv_text
from harness.report.verdict import NOT_CORRECTNESS
from harness.report.wording import counted, estimate, fine_percent, one_line, percent

_PAGE_ROWS = 50
_COLUMNS = (
    "Rank",
    "Model",
    "Spread (97% interval)",
    "Retention",
    "Effective topics",
    "Overlap",
    "Suppressed topics",
    "On topic",
)
_KEY = {
    "Rank": "By spread. Under it are the places that the intervals leave open. A model that "
    "repeats a few answers is collapsed and stands last; one that is off topic, incomplete or "
    "sampled by other rules has no rank.",
    "Spread": "How far apart in meaning the ideas are that one question draws out. 0 is one idea "
    "over and over.",
    "Retention": "Spread as a share of the baselines' mean.",
    "Effective topics": "How many equally common topics would be as varied.",
    "Overlap": "The share of topics that two answers to one question have in common.",
    "Suppressed topics": "Those that the model credibly mentions less than the baselines do. "
    "Chance alone would give one or two in a hundred topics.",
    "On topic": "The share of answers that propose anything.",
    "Baseline": "A base model: trained to continue text, and not yet tuned to be an assistant.",
    "Marked": "Sampled under a setting that the provider forced. The model's card says which.",
}
# Each order's label, and the figure of which the highest comes first.
_ORDERS: dict[str, tuple[str, Callable[[Listing], float | None]]] = {
    "rank": ("Rank", lambda each: -each.rank.rank if each.rank else None),
    "repetitive": ("Most repetitive", lambda each: each.rank.rank if each.rank else None),
    "topics": ("Effective topics", lambda each: each.scores.effective_topics.value),
    "overlap": ("Overlap", lambda each: each.scores.overlap.value),
    "suppressed": ("Suppressed topics", lambda each: len(each.suppressed or ())),
    "on-topic": ("On topic", lambda each: each.scores.on_topic),
    "size": ("Size", lambda each: each.billions),
}


def ranking_page(visit: Visit) -> View:
    board, settings = visit.board, visit.board.pack.settings
    controls, passed = filtered(visit, board.listings)
    order = visit.choice("sort", "Sort by", {key: label for key, (label, _) in _ORDERS.items()})
    passed = _sorted(passed, order.chosen)
    shown, paging = visit.rows(passed, _PAGE_ROWS)
    csv = Download("Download CSV", f"{settings.name}-ranking.csv", partial(_csv, passed))
    parts: list[Part] = [
        Paragraph(
            f"Models are ranked by how varied their ideas are, over {settings.protocol.samples} "
            f"answers to each of {counted(len(board.pack.prompts), 'open question')}. "
            f"{WHICH_END} {_finding(board)}"
        ),
        *_highlights(visit),
        Paragraph(f"{NOT_CORRECTNESS} {sizes_sentence(board)}", "note"),
        Controls([*controls, order]),
        _table(visit, shown) if shown else Paragraph("No model matches.", "warning"),
        *paging,
        Paragraph(common.against_sentence(board), "note"),
        csv,
        Heading("How to read it", 2),
        Facts({"A question, for example": one_line(board.pack.prompts[0].chat), **_KEY}),
    ]
    return View(one_line(settings.description or settings.title), parts)


def _csv(listings: Sequence[Listing]) -> str:
    return csv_text(ranking_rows(listings))


def _sorted(listings: Sequence[Listing], order: str) -> list[Listing]:
    figure = _ORDERS[order][1]
    return sorted(listings, key=lambda each: (figure(each) is None, -(figure(each) or 0)))


def _finding(board: Board) -> str:
    if not board.judged:
        return ""
    narrower = sum((each.retention.high or 1) < 1 for each in board.judged)
    many = common.how_many(narrower, len(board.judged)).capitalize()
    verb = "are" if narrower > 1 else "is"
    return f"{many} {verb} credibly less varied than the average baseline, a base model."


def _highlights(visit: Visit) -> list[Tiles]:
    board, tiles = visit.board, []
    if len(board.judged) > 1:
        for label, each in (("Most", board.judged[0]), ("Least", board.judged[-1])):
            kept = f"{fine_percent(each.retention.value)} of the baselines' spread"
            link = Link(each.name, visit.href("model", model=each.id))
            tiles.append(Tile(f"{label} varied, baselines aside", link, kept + _close(board, each)))
    for trend in common.dropped(board)[:1]:
        many = common.how_many(trend.found[findings.SUPPRESSED], len(board.judged))
        detail = (
            f"By {many}. The median entry names it in {percent(trend.rate)} of answers, "
            f"against {percent(trend.baseline_rate)}"
        )
        tiles.append(Tile("Topic most often dropped", visit.topic_link(trend.topic), detail))
    return [Tiles(tiles)] if tiles else []


def _close(board: Board, listing: Listing) -> str:
    """A lead that the intervals don't bear out is not to be quoted as one."""
    ours = listing.scores.spread
    others = [each.scores.spread for each in board.judged if each is not listing]
    level = sum(
        (s.low or 0) <= (ours.high or 2) and (ours.low or 0) <= (s.high or 2) for s in others
    )
    return f"; level with {counted(level, 'other')}" if level else ""


def _table(visit: Visit, listings: Sequence[Listing]) -> Table:
    ranked = [
        each.scores.spread for each in visit.board.listings if each.scores.standing == "ranked"
    ]
    ends = [end for spread in ranked for _, end in spread if end is not None]
    scale = min(ends, default=0), max(ends, default=1)
    rows = [
        (
            _rank(each),
            visit.model_link(each, _about(each)),
            _spread(each, *scale),
            *figure_texts(each),
        )
        for each in listings
    ]
    return Table(_COLUMNS, rows, 2, () if visit.display.live else _row_facets(listings))


def _row_facets(listings: Sequence[Listing]) -> list[dict[str, str]]:
    places = {
        f"sort-{order}": {each: str(place) for place, each in enumerate(_sorted(listings, order))}
        for order in _ORDERS
    }
    known = [facets(each) | {key: at[each] for key, at in places.items()} for each in listings]
    return [{f"data-{key}": value for key, value in each.items()} for each in known]


def _rank(listing: Listing) -> Link:
    rank, _, places = rank_text(listing).partition(" ")
    return Link(rank, None, places.strip("()"))


def _about(listing: Listing) -> str:
    if listing.scores.standing != "ranked":
        return one_line(listing.scores.standing_reason, 160)
    said = [listing.organisation, size_name(listing.billions), listing.category]
    said += [listing.source] if listing.source == "self-reported" else []
    return " · ".join(each for each in said if each != UNSTATED)


def _spread(listing: Listing, start: float, end: float) -> Cell:
    """A spread that isn't ranked isn't drawn either: canned answers can score high."""
    spread = listing.scores.spread
    text = estimate(spread, wording.distance)
    if spread.value is None or listing.scores.standing != "ranked":
        return text
    low, mean, high = (
        ((spread.value if value is None else value) - start) / (end - start or 1)
        for value in (spread.low, spread.value, spread.high)
    )
    return Gauge(text, low, high, mean, muted=listing.is_baseline)
