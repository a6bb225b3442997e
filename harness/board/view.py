"""What a page of the board is made of, and the visit that asks for one.

A link's query is all the state that a page has, so every view can be restored from its link.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar
from urllib.parse import urlencode

from harness.board.board import Board
from harness.board.listing import Listing
from harness.board.ranking import SELF_REPORTED, cautions
from harness.report.blocks import Block, Heading, Link, Links, Paragraph, Section
from harness.report.tables import keywords_text
from harness.report.wording import one_line

Query = Mapping[str, str]
Item = TypeVar("Item")

START = "from"
MOST_CURVES = 6


@dataclass(frozen=True, slots=True)
class Search:
    key: str
    label: str
    chosen: str


@dataclass(frozen=True, slots=True)
class SingleChoice:
    key: str
    label: str
    options: Mapping[str, str]
    """Each value's label."""
    chosen: str
    links: Sequence[Link]
    """In an export, the page for each option, where each has one."""


@dataclass(frozen=True, slots=True)
class MultipleChoice:
    """Several options at once. The query holds them with commas between; a lone comma is none."""

    key: str
    label: str
    options: Mapping[str, str]
    chosen: Sequence[str]


Control = Search | SingleChoice | MultipleChoice


@dataclass(frozen=True, slots=True)
class Controls:
    controls: Sequence[Control]


@dataclass(frozen=True, slots=True)
class Download:
    label: str
    file_name: str
    header: str
    lines: Callable[[], str]

    def content(self) -> str:
        return self.header + self.lines()


Part = Block | Controls | Download


@dataclass(frozen=True, slots=True)
class View:
    title: str
    parts: Sequence[Part]
    subject: Listing | None = None
    """The model that it is about, which a change of tab or pack keeps."""


class Display(Protocol):
    """The app or the export."""

    @property
    def live(self) -> bool:
        """Whether any page can be made on request."""

    def href(self, query: Query) -> str: ...


class Live:
    """The app."""

    live = True

    def href(self, query: Query) -> str:
        return f"?{urlencode(query)}"


@dataclass(frozen=True)
class Visit:
    board: Board
    query: Query
    display: Display
    unknown: list[str] = field(default_factory=list)
    """What the link named that the board doesn't have."""

    def href(self, page: str, **query: str) -> str:
        return self.display.href({"pack": self.board.pack.name, "page": page, **query})

    def live_href(self, page: str, **query: str) -> str | None:
        """For the pages that are too many to export."""
        return self.href(page, **query) if self.display.live else None

    def model_link(self, listing: Listing, note: str = "") -> Link:
        tags = ["baseline"] if listing.is_baseline else []
        tags += [listing.standing] if listing.standing != "ranked" else []
        tags += ["marked"] if listing.marks else []
        tags += [f"{listing.failed:,} failed"] if listing.failed else []
        return Link(listing.name, self.href("model", model=listing.id), note, tags)

    def topic_link(self, topic: str) -> Link:
        """A topic's name can mislead, so its commonest keywords go with it."""
        said = keywords_text(self.board.keywords[topic])
        return Link(one_line(topic), self.href("topic", topic=topic), said)

    def search(self, key: str, label: str) -> Search:
        return Search(key, label, self.query.get(key, ""))

    def choice(
        self,
        key: str,
        label: str,
        options: Mapping[str, str],
        default: str | None = None,
        exported: bool = False,
    ) -> SingleChoice:
        """The first option is the default, unless one is given."""
        default = next(iter(options)) if default is None else default
        chosen = self.query.get(key, default)
        if chosen not in options:
            self.unknown.append(chosen)
            chosen = default
        links = [
            Link(text, self.display.href(changed(self.query, key, value)))
            for value, text in (options.items() if exported and not self.display.live else ())
        ]
        return SingleChoice(key, label, options, chosen, links)

    def model(self) -> tuple[SingleChoice, Listing]:
        """The model that a page is about. An export has that page for every one."""
        first = (self.board.entries or self.board.listings)[0]
        choice = self.choice("model", "Model", named(self.board.listings), first.id, exported=True)
        return choice, self.board.by_id[choice.chosen]

    def models(self, default: Sequence[Listing]) -> tuple[MultipleChoice, list[Listing]]:
        """As many models as can be told apart in a chart."""
        kept = self.board.by_id.get(self.query.get("model", ""))
        ids = [each.id for each in ([kept, *default] if kept and kept not in default else default)]
        if asked := self.query.get("models"):
            ids = list(dict.fromkeys(filter(None, asked.split(","))))
        self.unknown.extend(id_ for id_ in ids if id_ not in self.board.by_id)
        ids = [id_ for id_ in ids if id_ in self.board.by_id][:MOST_CURVES]
        choices = MultipleChoice("models", "Models", named(self.board.listings), ids)
        return choices, [self.board.by_id[id_] for id_ in ids]

    def paged(self, items: Sequence[Item], size: int) -> tuple[Sequence[Item], list[Links]]:
        """One page of the items, and links to its neighbours if it has any."""
        if len(items) <= size:
            return items, []
        starts = range(0, len(items), size)
        start = next((at for at in starts if str(at + 1) == self.query.get(START)), 0)
        moves = {"First": 0, "Previous": start - size, "Next": start + size, "Last": starts[-1]}
        links = [
            Link(name, self.display.href(changed(self.query, START, str(at + 1), "1")))
            for name, at in moves.items()
            if at in starts and at != start
        ]
        title = f"{start + 1:,} to {min(start + size, len(items)):,} of {len(items):,}"
        return items[start : start + size], [Links(title, links)]

    def rows(self, items: Sequence[Item], size: int) -> tuple[Sequence[Item], list[Links]]:
        """As `paged`, but an exported table is whole."""
        return self.paged(items, size) if self.display.live else (items, [])


def changed(query: Query, key: str, value: str, default: str = "") -> dict[str, str]:
    """The query with one value changed. Defaults are left out, and paging starts again."""
    rest = {name: held for name, held in query.items() if name not in (key, START)}
    return rest if value == default else rest | {key: value}


def warnings(*listings: Listing) -> list[Paragraph]:
    texts = [text for each in listings for text in cautions(each)]
    texts += [SELF_REPORTED] * any(each.is_self_reported for each in listings)
    return [Paragraph(text, "warning") for text in texts]


def flattened(*sections: Section) -> list[Block]:
    return [block for each in sections for block in (Heading(each.title, 2), *each.blocks)]


def spaced(listings: Sequence[Listing], most: int) -> list[Listing]:
    """The first, the last, and others at even steps between."""
    if len(listings) <= most:
        return list(listings)
    return [listings[step * (len(listings) - 1) // (most - 1)] for step in range(most)]


def named(listings: Sequence[Listing]) -> dict[str, str]:
    return {listing.id: listing.name for listing in listings}
