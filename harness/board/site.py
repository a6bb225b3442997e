"""From a link's query to a whole page, with its navigation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness.board.board import Board, LeftOut
from harness.board.pages.answers import answers_page
from harness.board.pages.compare import compare_page
from harness.board.pages.method import method_page
from harness.board.pages.model import model_page
from harness.board.pages.monoculture import monoculture_page
from harness.board.pages.ranking import ranking_page
from harness.board.pages.report import report_page
from harness.board.pages.spread import spread_page
from harness.board.pages.topic import topic_page
from harness.board.pages.topics import topics_page
from harness.board.view import Display, Part, Query, View, Visit
from harness.core.errors import HarnessError
from harness.report.blocks import Fold, Link, Paragraph, Table
from harness.report.wording import listed, one_line

PAGES: dict[str, Callable[[Visit], View]] = {
    "ranking": ranking_page,
    "spread": spread_page,
    "topics": topics_page,
    "topic": topic_page,
    "model": model_page,
    "report": report_page,
    "compare": compare_page,
    "monoculture": monoculture_page,
    "answers": answers_page,
    "method": method_page,
}
_UNDER = {"topic": "topics", "report": "model"}
"""The pages that have no tab of their own."""
_TABS = {page: page.capitalize() for page in PAGES if page not in _UNDER}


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
    titles: Mapping[str, str], query: Query, display: Display, board_of: Callable[[str], Board]
) -> Screen:
    """A link that names what isn't there gives the nearest page, and says so."""
    asked = {"pack": list(titles), "page": list(PAGES)}
    unknown = [query[key] for key, known in asked.items() if query.get(key, known[0]) not in known]
    pack, page = (query[k] if query.get(k) in known else known[0] for k, known in asked.items())
    notices: list[Part] = []
    try:
        visit = Visit(board_of(pack), {**query, "pack": pack, "page": page}, display, unknown)
        if not visit.board.listings:
            view = View(
                "Nothing is listed yet",
                [Paragraph("This pack has no baseline or entry that can be shown.")],
            )
        else:
            view = PAGES[page](visit)
        if page == "ranking":
            notices += _left_out(visit.board.left_out)
    except HarnessError as error:
        view = View("This page can't be shown", [Paragraph(one_line(str(error)), "warning")])
    if unknown:
        names = listed([f"“{one_line(name, 60)}”" for name in unknown])
        notices.append(Paragraph(f"The link names {names}, which this board lacks.", "warning"))
    tab = _UNDER.get(page, page)
    return Screen(
        packs=[
            Tab(Link(one_line(title, 40), display.href({"pack": name, "page": tab})), name == pack)
            for name, title in titles.items()
        ],
        pages=[
            Tab(Link(title, display.href({"pack": pack, "page": name})), name == tab)
            for name, title in _TABS.items()
        ],
        title=view.title,
        parts=[*notices, *view.parts],
    )


def _left_out(folders: Sequence[LeftOut]) -> list[Fold]:
    table = Table(("Folder", "Why"), [(each.name, each.reason) for each in folders], 2)
    title = f"Left out: {listed([each.name for each in folders], 4)}"
    return [Fold(title, [table])] if folders else []
