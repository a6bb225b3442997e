"""What a pack's ranking and the overall one share: filters, order, paging, cells and the CSV."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic

from harness.analysis.intervals import Interval
from harness.board.common import how_many
from harness.board.filters import Listed, facets, filtered
from harness.board.listing import UNSTATED, Listing, size_name
from harness.board.ranking import SOURCE_MEANINGS, rank_text
from harness.board.view import Controls, Download, Part, Visit
from harness.report.blocks import Cell, Gauge, Link, Paragraph, Table, Tile
from harness.report.spreadsheets import CsvRow, csv_text
from harness.report.wording import Format, counted, estimate, one_line

Order = tuple[str, Callable[[Listed], float | None]]
"""Its label, and the figure of which the highest comes first."""

RANK_MEANING = (
    "Under it are the places that the 97% intervals leave open. A model that repeats a few answers "
    "is collapsed and stands last; one that is off topic, incomplete or sampled by other rules has "
    "no rank."
)
TAG_MEANINGS = {
    **SOURCE_MEANINGS,
    "Baseline": "A base model: trained to continue text, and not yet tuned to be an assistant.",
    "Marked": "Something about how its answers were made needs a caution. Its card says what.",
    "Failed": "Answers that were empty, filtered or in another language. No figure counts them.",
}
_PAGE_ROWS = 50


@dataclass(frozen=True)
class RankedList(Generic[Listed]):
    listings: Sequence[Listed]
    """In order of rank."""
    figure: Callable[[Listed], Interval]
    """What ranks them."""
    write: Format
    link: Callable[[Listed], Link]

    def parts(
        self,
        visit: Visit,
        orders: Mapping[str, Order[Listed]],
        tables: Callable[[Sequence[Listed]], list[Part]],
        row: Callable[[Listed], CsvRow],
        file_name: str,
    ) -> list[Part]:
        """`tables` is given the listings of one page, and its first part is the ranking."""
        every: dict[str, Order[Listed]] = {
            "rank": ("Rank", lambda each: -each.rank.rank if each.rank else None),
            "repetitive": ("Most repetitive", lambda each: each.rank.rank if each.rank else None),
            **orders,
            "size": ("Size", lambda each: each.billions),
        }
        controls, passed = filtered(visit, self.listings)
        order = visit.choice("sort", "Sort by", {key: label for key, (label, _) in every.items()})
        passed = _sorted(passed, every[order.chosen])
        shown, paging = visit.rows(passed, _PAGE_ROWS)

        def line(listing: Listed) -> str:
            return csv_text([row(listing)]).partition("\n")[2]

        data = [{"model": each.id} for each in shown]
        if not visit.display.live:  # The export's script filters, sorts and saves by these.
            for each, held in zip(shown, data, strict=True):
                held |= facets(each) | {"csv": line(each)}
            for key, by in every.items():
                place = {each: at for at, each in enumerate(_sorted(shown, by))}
                for each, held in zip(shown, data, strict=True):
                    held[f"sort-{key}"] = str(place[each])
        ranking, *rest = tables(shown)
        assert isinstance(ranking, Table)
        ranking = replace(ranking, facets=[{f"data-{k}": v for k, v in d.items()} for d in data])
        header = csv_text([row(self.listings[0])]).partition("\n")[0] + "\n"
        return [
            Controls([*controls, order]),
            *([ranking, *paging, *rest] if shown else [Paragraph("No model matches.", "warning")]),
            Download("Download CSV", file_name, header, lambda: "".join(map(line, passed))),
        ]

    def table(
        self,
        shown: Sequence[Listed],
        columns: Sequence[str],
        cells: Callable[[Listed], Sequence[Cell]],
    ) -> Table:
        """The first of `columns` is the figure's, and `cells` fills the others."""
        ranked = [self.figure(each) for each in self.listings if _is_drawn(each)]
        top = max((end or 0 for figure in ranked for _, end in figure), default=0) or 1
        rows = [(_rank(e), _named(e, self.link(e)), self._gauge(e, top), *cells(e)) for e in shown]
        return Table(("Rank", "Model", f"{columns[0]} (97% interval)", *columns[1:]), rows, 2)

    def ends(self, detail: Callable[[Listed], str]) -> list[Tile]:
        """The most varied entry and the least, which is a collapsed one if there is any."""
        entries = [each for each in self.listings if each.rank and not each.is_baseline]
        if len(entries) < 2:
            return []
        ends = [("Most", entries[0])] * (entries[0].standing == "ranked") + [("Least", entries[-1])]
        return [
            Tile(
                f"{label} varied, baselines aside",
                self.link(each),
                (detail(each) if each.standing == "ranked" else _reason(each).rstrip("."))
                + self._level_with(each, entries),
            )
            for label, each in ends
        ]

    def _level_with(self, listing: Listed, entries: Sequence[Listed]) -> str:
        """A lead that the intervals don't bear out is not to be quoted as one."""
        others = [e for e in entries if e is not listing and e.standing == listing.standing]
        if listing.standing == "ranked":
            ours = self.figure(listing)
            others = [each for each in others if _overlap(ours, self.figure(each))]
        return f"; level with {counted(len(others), 'other')}" if others else ""

    def _gauge(self, listing: Listed, top: float) -> Cell:
        figure = self.figure(listing)
        text = estimate(figure, self.write)
        if figure.value is None or not _is_drawn(listing):
            return text
        low, high = figure.low or figure.value, figure.high or figure.value
        return Gauge(text, low / top, high / top, figure.value / top, muted=listing.is_baseline)


def narrower_sentence(kept: Sequence[Interval], collapsed: int) -> str:
    """`kept` is each ranked entry's variety, as a share of the baselines'."""
    sentences = []
    if kept:
        narrower = sum((each.high or 1) < 1 for each in kept)
        many, verb = how_many(narrower, len(kept)).capitalize(), "are" if narrower > 1 else "is"
        sentences.append(f"{many} {verb} clearly less varied than the average base model.")
    if collapsed:
        sentences.append(f"{counted(collapsed, 'model')} collapsed into a few repeated answers.")
    return " ".join(sentences)


def _is_drawn(listing: Listing) -> bool:
    """Only a figure that is ranked, as canned or forged answers can score high."""
    return bool(listing.rank) and listing.standing == "ranked"


def _overlap(first: Interval, second: Interval) -> bool:
    return (first.low or 0) <= (second.high or 0) and (second.low or 0) <= (first.high or 0)


def _sorted(listings: Sequence[Listed], order: Order[Listed]) -> list[Listed]:
    figure = order[1]
    return sorted(listings, key=lambda each: (figure(each) is None, -(figure(each) or 0)))


def _rank(listing: Listing) -> Link:
    rank, _, places = rank_text(listing).partition(" ")
    return Link(rank, None, places.strip("()"))


def _named(listing: Listing, link: Link) -> Link:
    """Any other source is in the name or the tags already."""
    proof = [listing.source] if listing.kind == "entry" and not listing.is_self_reported else []
    return replace(link, note=_about(listing), tags=[*proof, *link.tags])


def _reason(listing: Listing) -> str:
    return one_line(listing.standing_reason, 160)


def _about(listing: Listing) -> str:
    if listing.standing != "ranked":
        return _reason(listing)
    said = listing.organisation, size_name(listing.billions), listing.category
    return " · ".join(each for each in said if each != UNSTATED)
