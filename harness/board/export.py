"""The board as a static site, made by following its own links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from harness.board.catalogue import Catalogue
from harness.board.html import render
from harness.board.site import home, screen_for
from harness.board.view import Download, Query
from harness.core.errors import HarnessError
from harness.core.files import DRAFTS, Content, read_record, write_together
from harness.core.progress import Progress, silent
from harness.core.records import Record, content_hash

INDEX_FILE = "index.html"
_MANIFEST_FILE = ".export.json"
_SCRIPT_FILE = "filter.js"


class _Manifest(Record):
    files: tuple[str, ...]


@dataclass
class _Files:
    """Names a file for each page that is linked to, and so learns which pages to write."""

    home: Query
    live: bool = False
    pages: dict[str, Query] = field(default_factory=dict)

    def href(self, query: Query) -> str:
        words = re.sub(r"[^a-z0-9.]+", "-", "-".join(query.values()).lower())[:100].strip("-")
        # Two names can differ only in what a file name loses.
        suffix = f"-{content_hash(dict(query))[:6]}" if len(query) > 2 else ""
        name = INDEX_FILE if query == self.home else f"{words}{suffix}.html"
        self.pages.setdefault(name, query)
        return name


def export_site(catalogue: Catalogue, folder: Path, progress: Progress = silent) -> Path:
    """Write the site and return its first page. An earlier export stands until this is whole."""
    earlier = _earlier_files(folder)
    for left_over in folder.glob(DRAFTS):
        left_over.unlink()

    def changes() -> Iterator[tuple[str, Content | None]]:
        written = set()
        for name, content in _site(catalogue, progress):
            written.add(name)
            yield name, content
        gone = (earlier - written) & {path.name for path in folder.iterdir()}
        yield from dict.fromkeys(gone).items()
        yield _MANIFEST_FILE, _Manifest(files=tuple(sorted(written)))

    write_together(folder, changes())
    return folder / INDEX_FILE


def _site(catalogue: Catalogue, progress: Progress) -> Iterator[tuple[str, str]]:
    files = _Files(home(catalogue.titles))
    files.href(files.home)
    board_of = cache(catalogue.board)
    pages: set[str] = set()
    tables: dict[str, Download] = {}
    yield _SCRIPT_FILE, render(_SCRIPT_FILE)
    while waiting := files.pages.keys() - pages:
        # In order of name, the pages that read the same answers come together.
        for name in sorted(waiting):
            screen = screen_for(catalogue.titles, files.pages[name], files, board_of)
            tables |= {part.file_name: part for part in screen.parts if isinstance(part, Download)}
            yield name, render("static.html", screen=screen, script=_SCRIPT_FILE)
            pages.add(name)
            progress("Writing pages", len(pages), len(files.pages))
    yield from ((name, table.content()) for name, table in tables.items())


def _earlier_files(folder: Path) -> set[str]:
    if (folder / _MANIFEST_FILE).is_file():
        return set(read_record(_Manifest, folder / _MANIFEST_FILE).files)
    if any(folder.glob("[!.]*")):
        raise HarnessError(
            f"{folder} holds other files than an earlier export. Name a new or empty folder."
        )
    return set()
