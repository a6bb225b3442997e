"""From a link's query to a whole page, with its navigation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness.board.board import Board, LeftOut
from harness.board.navigation import Navigation, Tab
from harness.board.pages.answers import answers_page
from harness.board.pages.compare import compare_page
from harness.board.pages.method import method_page
from harness.board.pages.model import model_page
from harness.board.pages.monoculture import monoculture_page
from harness.board.pages.overall import overall_page
from harness.board.pages.ranking import ranking_page
from harness.board.pages.report import report_page
from harness.board.pages.spread import spread_page
from harness.board.pages.topic import topic_page
from harness.board.pages.topics import topics_page
from harness.board.ranking import OVERALL
from harness.board.view import Display, Part, Query, View, Visit
from harness.core.errors import HarnessError
from harness.packs.pack import ALL_PACKS
from harness.report.blocks import Fold, Paragraph, Table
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
class Screen:
    packs: Sequence[Tab]
    pages: Sequence[Tab]
    title: str
    parts: Sequence[Part]


def home(titles: Mapping[str, str]) -> Query:
    return {"pack": ALL_PACKS if len(titles) > 1 else next(iter(titles)), "page": "ranking"}


def screen_for(
    titles: Mapping[str, str], query: Query, display: Display, board_of: Callable[[str], Board]
) -> Screen:
    """A link that names what isn't there gives the nearest page, and says so."""
    known = {"pack": [ALL_PACKS, *titles], "page": list(PAGES)}
    unknown = [query[key] for key in known if key in query and query[key] not in known[key]]
    page = query["page"] if query.get("page") in PAGES else "ranking"
    pack = query["pack"] if query.get("pack") in titles else next(iter(titles))
    is_overall = len(titles) > 1 and page == "ranking" and query.get("pack") not in titles
    shown = ALL_PACKS if is_overall else pack
    boards = [board_of(name) for name in (titles if is_overall else [pack])]
    view = _view(Visit(boards[0], {**query, "pack": shown, "page": page}, display, unknown), boards)
    notices: list[Part] = []
    if page == "ranking":
        notices += _left_out(list(dict.fromkeys(e for board in boards for e in board.left_out)))
    if unknown:
        names = listed([f"“{one_line(name, 60)}”" for name in unknown])
        notices.append(Paragraph(f"The link names {names}, which this board lacks.", "warning"))
    chosen = {"model": view.subject.id} if view.subject else {}
    chosen |= {key: query[key] for key in ("model", "other") if query.get(key)}
    tabs = Navigation(titles, board_of, display, pack, chosen)
    tab = _UNDER.get(page, page)
    overall = [tabs.tab(OVERALL, ALL_PACKS, "ranking", is_overall)] if len(titles) > 1 else []
    return Screen(
        packs=overall
        + [
            # Another pack has other topics.
            tabs.tab(one_line(title, 40), name, tab if page == "topic" else page, name == shown)
            for name, title in titles.items()
        ],
        pages=[
            tabs.tab(title, shown if name == "ranking" else pack, name, name == tab)
            for name, title in _TABS.items()
        ],
        title=view.title,
        parts=[*notices, *view.parts],
    )


def _view(visit: Visit, boards: Sequence[Board]) -> View:
    if not any(board.listings for board in boards):
        return View("Nothing is listed yet", [Paragraph("No baseline or entry can be shown.")])
    try:
        return overall_page(visit, boards) if len(boards) > 1 else PAGES[visit.query["page"]](visit)
    except HarnessError as error:
        return View("This page can't be shown", [Paragraph(one_line(str(error)), "warning")])


def _left_out(folders: Sequence[LeftOut]) -> list[Fold]:
    table = Table(("Folder", "Why"), [(each.name, each.reason) for each in folders], 2)
    title = f"Left out: {listed([each.name for each in folders], 4)}"
    return [Fold(title, [table])] if folders else []
