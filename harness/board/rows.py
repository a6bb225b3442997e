"""The rankings as rows, for a spreadsheet or a program."""

from collections.abc import Sequence

from harness.analysis.intervals import UNDEFINED, Interval
from harness.board.board import Board
from harness.board.listing import UNSTATED, Listing
from harness.board.overall import OverallListing, overall_listings
from harness.packs.pack import ALL_PACKS
from harness.report.measures import MEASURES, VARIETY_KEPT
from harness.report.spreadsheets import CsvRow


def all_rows(boards: Sequence[Board]) -> list[CsvRow]:
    """Each pack's rows in turn. With several packs, each also has its model's overall figures."""
    if len(boards) == 1:
        return list(map(pack_row, boards[0].listings))
    whole = {own: each for each in overall_listings(*boards) for own in each.by_pack.values()}
    return [
        pack_row(listing)
        | {"overall_rank": found.rank.rank if found and found.rank else None}
        | _ends(f"overall_{VARIETY_KEPT.key}", found.variety_kept if found else UNDEFINED)
        for board in boards
        for listing in board.listings
        for found in [whole.get(listing)]
    ]


def pack_row(listing: Listing) -> CsvRow:
    scores, suppressed = listing.scores, listing.suppressed
    row = _place(scores.pack, listing)
    for measure in MEASURES:
        row |= _ends(measure.key, listing.figure(measure))
    return row | {
        "suppressed": None if suppressed is None else len(suppressed),
        "suppressed_topics": None if suppressed is None else "; ".join(suppressed),
        "on_topic": scores.on_topic,
        "answers": scores.answers,
        **_about(listing),
        "pack_version": scores.pack_version,
    }


def overall_row(listing: OverallListing) -> CsvRow:
    by_pack = {
        f"{VARIETY_KEPT.key}_on_{pack}": own.figure(VARIETY_KEPT).value if own else None
        for pack, own in listing.by_pack.items()
    }
    overall = _ends(VARIETY_KEPT.key, listing.variety_kept)
    return {**_place(ALL_PACKS, listing), **overall, **by_pack, **_about(listing)}


def _ends(name: str, interval: Interval) -> CsvRow:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}


def _place(pack: str, listing: Listing) -> CsvRow:
    rank, best, worst = listing.rank or (None, None, None)
    return {
        "pack": pack,
        "rank": rank,
        "rank_best": best,
        "rank_worst": worst,
        "would_rank": listing.would_rank.rank if listing.would_rank else None,
        "model": listing.record.model,
        "id": listing.id,
        "source": listing.source,
        "standing": listing.standing,
    }


def _about(listing: Listing) -> CsvRow:
    return {
        "organisation": None if listing.organisation == UNSTATED else listing.organisation,
        "family": listing.family,
        "category": listing.category,
        "billions": listing.billions,
        "licence": listing.details.licence,
        "base": listing.base_name,
        "provider": listing.record.provider,
        "date": listing.record.date,
        "standing_reason": listing.standing_reason,
        "failed": listing.failed,
        "marks": "; ".join(listing.marks),
    }
