"""From a link's query to a whole page, with its navigation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.board.board import Board, LeftOut
from harness.board.catalogue import Catalogue
from harness.board.pages.answers import answers_page
from harness.board.pages.compare import compare_page
from harness.board.pages.method import method_page
from harness.board.pages.model import model_page
from harness.board.pages.monoculture import monoculture_page
from harness.board.pages.ranking import ranking_page
from harness.board.pages.spread import spread_page
from harness.board.pages.topic import topic_page
from harness.board.pages.topics import topics_page
from harness.board.view import Medium, Part, Query, View, Visit
from harness.errors import HarnessError
from harness.report.blocks import Fold, Link, Paragraph, Table
from harness.report.wording import listed, one_line

PAGES: dict[str, Callable[[Visit], View]] = {
    "ranking": ranking_page,
    "spread": spread_page,
    "topics": topics_page,
    "topic": topic_page,
    "model": model_page,
    "compare": compare_page,
    "monoculture": monoculture_page,
    "answers": answers_page,
    "method": method_page,
}
# One topic's page lies under the Topics tab.
_TABS = {page: page.capitalize() for page in PAGES if page != "topic"}


@dataclass(frozen=True, slots=True)
class Tab:
    link: Link
    current: bool


@dataclass(frozen=True, slots=True)
class Screen:
    packs: Sequence[Tab]
    pages: Sequence[Tab]
    title: str
    parts: Sequence[Part]


def screen_for(
    catalogue: Catalogue, query: Query, medium: Medium, board_of: Callable[[str], Board]
) -> Screen:
    """A link that names what isn't there gives the nearest page, and says so.

    `board_of` is `catalogue.board`, with whatever memory suits the medium.
    """
    asked = {"pack": list(catalogue.titles), "page": list(PAGES)}
    unknown = [query[key] for key, known in asked.items() if query.get(key, known[0]) not in known]
    pack, page = (query[k] if query.get(k) in known else known[0] for k, known in asked.items())
    notices: list[Part] = []
    try:
        visit = Visit(board_of(pack), {**query, "pack": pack, "page": page}, medium, unknown)
        if not visit.board.listings:
            view = View("Nothing is listed yet", [Paragraph("This pack has no baseline or entry.")])
        else:
            view = PAGES[page](visit)
        if page == "ranking":
            notices += _left_out([*visit.board.left_out, *catalogue.strays()])
    except HarnessError as error:
        view = View("This page can't be shown", [Paragraph(one_line(str(error)), "warning")])
    if unknown:
        names = listed([f"“{one_line(name, 60)}”" for name in unknown])
        notices.append(Paragraph(f"The link names {names}, which this board lacks.", "warning"))
    tab = "topics" if page == "topic" else page
    return Screen(
        packs=[
            Tab(Link(one_line(title, 40), medium.href({"pack": name, "page": tab})), name == pack)
            for name, title in catalogue.titles.items()
        ],
        pages=[
            Tab(Link(title, medium.href({"pack": pack, "page": name})), name == tab)
            for name, title in _TABS.items()
        ],
        title=view.title,
        parts=[*notices, *view.parts],
    )


def _left_out(folders: Sequence[LeftOut]) -> list[Fold]:
    table = Table(("Folder", "Why"), [(each.name, each.reason) for each in folders], 2)
    title = f"Left out: {listed([each.name for each in folders], 4)}"
    return [Fold(title, [table])] if folders else []
