"""How a ranking is put into words, on a page and in the terminal."""

from collections.abc import Iterator, Sequence

from harness.board.listing import Listing, size_name
from harness.report.verdict import marks_sentence
from harness.report.wording import UNDEFINED, counted, one_line

WHICH_END = "Rank 1 is the most varied; the last is the most repetitive."
OVERALL = "Overall"
OVERALL_MEANING = (
    "The geometric mean of a model's variety kept on each pack, so that every pack counts the same."
)
SOURCE_MEANINGS = {
    "Reproduced": "The maintainers drew some of its answers again from the named model, and got "
    "the same.",
    "Run by the maintainers": "They sampled it themselves.",
    "Self-reported": "Nobody has confirmed that the named model wrote these answers, so the entry "
    "holds no rank and counts in no finding.",
}
SELF_REPORTED = f"Self-reported. {SOURCE_MEANINGS['Self-reported']}"


def sizes_sentence(everyone: Sequence[Listing]) -> str:
    listings = [each for each in everyone if not each.is_self_reported]
    sizes = [each.billions for each in listings if each.billions]
    if not sizes:
        return "No confirmed model states its size."
    ends = " to ".join(dict.fromkeys(size_name(end) for end in (min(sizes), max(sizes))))
    lacking = len(listings) - len(sizes)
    aside = f" ({counted(lacking, 'model')} of unstated size aside)" if lacking else ""
    which = "models listed" if len(listings) == len(everyone) else "confirmed models"
    return f"The {which} have {ends} parameters{aside}."


def rank_text(listing: Listing) -> str:
    """With the range that the intervals leave open."""
    if would := listing.would_rank:
        return f"none (would be {'last' if listing.standing == 'collapsed' else would.rank})"
    if listing.rank is None:
        return "none"
    if listing.standing == "collapsed":
        return "last"
    rank, best, worst = listing.rank
    return f"{rank} ({best}\N{EN DASH}{worst})" if best < worst else str(rank)


def suppressed_text(listing: Listing) -> str:
    return UNDEFINED if listing.suppressed is None else str(len(listing.suppressed))


def cautions(listing: Listing) -> Iterator[str]:
    """What a reader must know wherever its figures are shown."""
    if listing.standing != "ranked":
        yield one_line(f"{listing.name} is {listing.standing}. {listing.standing_reason}", 400)
    if listing.marks:
        yield one_line(marks_sentence(listing.name, listing.marks), 400)
    if listing.failed:
        failed = counted(listing.failed, "failed answer")
        yield f"{listing.name} has {failed}, left out of every figure."
