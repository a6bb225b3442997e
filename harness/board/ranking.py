"""The ranking as rows, for a spreadsheet, a program or the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType

from harness.board.board import Board
from harness.board.listing import UNSTATED, Listing, size_name
from harness.report import wording
from harness.report.blocks import Table
from harness.report.spreadsheets import Row
from harness.report.tables import pack_name
from harness.report.terminal import grid, prose
from harness.report.verdict import NOT_CORRECTNESS, marks_sentence
from harness.report.wording import UNDEFINED, counted, fine_percent, one_line

WHICH_END = "Rank 1 is the most varied; the last is the most repetitive."
_KEY = (
    "* A baseline: a base model that Kept and Fell are measured against. † Private.",
    "Kept is retention of spread, Topics effective topics, Fell suppressed topics.",
    "Ranges of rank and spread are from 97% intervals.",
)
_SIGNS = {"baseline": " *", "private": " †", "entry": ""}


def sizes_sentence(board: Board) -> str:
    sizes = [each.billions for each in board.listings if each.billions]
    if not sizes:
        return "No listed model states its size."
    ends = " to ".join(dict.fromkeys(size_name(end) for end in (min(sizes), max(sizes))))
    lacking = len(board.listings) - len(sizes)
    aside = f" ({counted(lacking, 'model')} of unstated size aside)" if lacking else ""
    return f"The models listed have {ends} parameters{aside}."


def rank_text(listing: Listing) -> str:
    """With the range that the intervals leave open."""
    if listing.rank is None:
        return "none"
    if listing.scores.standing == "collapsed":
        return "last"
    rank, best, worst = listing.rank
    return f"{rank} ({best}\N{EN DASH}{worst})" if best < worst else str(rank)


def suppressed_text(listing: Listing) -> str:
    return UNDEFINED if listing.suppressed is None else str(len(listing.suppressed))


def figure_texts(listing: Listing) -> tuple[str, ...]:
    """The columns that follow spread, on the page and in the terminal."""
    scores = listing.scores
    return (
        fine_percent(listing.retention.value),
        wording.amount(scores.effective_topics.value),
        fine_percent(scores.overlap.value),
        suppressed_text(listing),
        fine_percent(scores.on_topic),
    )


def ranking_rows(listings: Sequence[Listing]) -> list[Row]:
    return list(map(_row, listings))


def ranking_summary(boards: Sequence[Board]) -> RenderableType:
    parts: list[RenderableType] = []
    for board in boards:
        pack = board.pack
        title = f"{one_line(pack.settings.title)} ({pack_name(pack.name, pack.version)})"
        parts += [prose(title, "bold"), grid(_terminal_table(board), gap=1)]
        parts += [prose(line, "yellow") for each in board.listings for line in _cautions(each)]
        parts += [prose(sizes_sentence(board), "dim"), prose("")]
    return Group(*parts, *(prose(line, "dim") for line in (WHICH_END, *_KEY, NOT_CORRECTNESS)))


def _cautions(listing: Listing) -> Iterator[str]:
    scores = listing.scores
    if scores.standing != "ranked":
        yield one_line(f"{listing.name} is {scores.standing}. {scores.standing_reason}")
    if scores.marks:
        yield marks_sentence(listing.name, scores.marks)


def _terminal_table(board: Board) -> Table:
    def spread(listing: Listing) -> str:
        mean, low, high = (value for _, value in listing.scores.spread)
        margin = (
            "" if low is None or high is None else f" ±{wording.distance((high - low) / 2)[1:]}"
        )
        return wording.distance(mean) + margin

    rows = [
        (rank_text(each), each.name + _SIGNS[each.kind], spread(each), *figure_texts(each))
        for each in board.listings
    ]
    columns = "Rank", "Model", "Spread", "Kept", "Topics", "Overlap", "Fell", "On\ntopic"
    return Table([name if "\n" in name else f"\n{name}" for name in columns], rows, 2)


def _row(listing: Listing) -> Row:
    scores, details = listing.scores, listing.details
    measures = {
        "spread": scores.spread,
        "retention": listing.retention,
        "effective_topics": scores.effective_topics,
        "overlap": scores.overlap,
    }
    rank, best, worst = listing.rank or (None, None, None)
    suppressed = listing.suppressed
    return {
        "pack": scores.pack,
        "rank": rank,
        "rank_best": best,
        "rank_worst": worst,
        "model": listing.record.model,
        "id": listing.id,
        "source": listing.source,
        "standing": scores.standing,
        **{
            name + suffix: getattr(interval, end)
            for name, interval in measures.items()
            for suffix, end in (("", "value"), ("_low", "low"), ("_high", "high"))
        },
        "suppressed": None if suppressed is None else len(suppressed),
        "suppressed_topics": None if suppressed is None else "; ".join(suppressed),
        "on_topic": scores.on_topic,
        "answers": scores.answers,
        "organisation": None if listing.organisation == UNSTATED else listing.organisation,
        "family": listing.family,
        "category": listing.category,
        "billions": listing.billions,
        "licence": details.licence,
        "base": details.base,
        "provider": listing.record.provider,
        "date": listing.record.date,
        "standing_reason": scores.standing_reason,
        "marks": "; ".join(scores.marks),
        "pack_version": scores.pack_version,
    }
