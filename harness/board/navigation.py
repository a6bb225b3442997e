"""The tabs of packs and pages. They keep the model that the visitor chose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.board.board import Board
from harness.board.listing import Listing
from harness.board.view import Display, Query
from harness.packs.pack import ALL_PACKS
from harness.report.blocks import Link

_ABOUT_A_MODEL = ("model", "report", "compare", "answers")


@dataclass(frozen=True, slots=True)
class Tab:
    link: Link
    current: bool


@dataclass(frozen=True)
class Navigation:
    titles: Mapping[str, str]
    board_of: Callable[[str], Board]
    display: Display
    pack: str
    chosen: Query
    """The ids of the chosen `model`, and of any `other` that it is compared with."""

    def tab(self, title: str, pack: str, page: str, current: bool) -> Tab:
        query = self._live(pack, page) if self.display.live else self._exported(pack, page)
        return Tab(Link(title, self.display.href({"pack": pack, **query})), current)

    def _live(self, pack: str, page: str) -> Query:
        """A model that the pack lacks stays in the link, so that its page can say so."""
        ids = {key: getattr(self._on(pack, id_), "id", id_) for key, id_ in self.chosen.items()}
        return {"page": page, **ids}

    def _exported(self, pack: str, page: str) -> Query:
        """Only pages that the export has anyway are linked to."""
        if page not in _ABOUT_A_MODEL or "model" not in self.chosen:
            return {"page": page}
        if not (listing := self._on(pack, self.chosen["model"])):
            return {"page": "ranking"}
        base = self.board_of(pack).reference_of(listing) if page == "compare" else None
        return {"page": page, "model": listing.id, **({"other": base.id} if base else {})}

    def _on(self, pack: str, id_: str) -> Listing | None:
        """The same model on that pack, where its folder may have another name."""
        boards = (self.board_of(each) for each in (self.pack, *self.titles))
        listing = next((board.by_id[id_] for board in boards if id_ in board.by_id), None)
        if not listing or pack == ALL_PACKS:
            return listing
        board = self.board_of(pack)
        return listing if listing in board.listings else board.by_identity.get(listing.identity)
