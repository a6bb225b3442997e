"""The board as a static site, made by following its own links."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from harness.board.catalogue import Catalogue
from harness.board.html import render
from harness.board.site import screen_for
from harness.board.view import Download, Query
from harness.errors import HarnessError
from harness.progress import Progress, silent
from harness.runs.files import read_record, write_record
from harness.runs.records import Record, content_hash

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
    """Write the site and return its first page. Files of an earlier export are replaced."""
    earlier = _earlier_files(folder)
    files = _Files({"pack": next(iter(catalogue.titles)), "page": "ranking"})
    files.href(files.home)
    board_of = cache(catalogue.board)
    written: set[str] = set()

    def write(contents: dict[str, str]) -> None:
        # The manifest goes first, so that an export that was stopped can be replaced too.
        written.update(contents)
        write_record(folder / _MANIFEST_FILE, _Manifest(files=tuple(sorted(earlier | written))))
        for name, content in contents.items():
            (folder / name).write_text(content, encoding="utf-8", newline="\n")

    folder.mkdir(parents=True, exist_ok=True)
    write({_SCRIPT_FILE: render(_SCRIPT_FILE)})
    while waiting := files.pages.keys() - written:
        # In order of name, the pages that read the same answers come together.
        for name in sorted(waiting):
            screen = screen_for(catalogue.titles, files.pages[name], files, board_of)
            tables = {p.file_name: p.content() for p in screen.parts if isinstance(p, Download)}
            write({name: render("static.html", screen=screen, script=_SCRIPT_FILE)} | tables)
            progress("Writing pages", len(written & files.pages.keys()), len(files.pages))
    for path in folder.iterdir():
        if path.name in earlier - written:
            path.unlink()
    write_record(folder / _MANIFEST_FILE, _Manifest(files=tuple(sorted(written))))
    return folder / INDEX_FILE


def _earlier_files(folder: Path) -> set[str]:
    if (folder / _MANIFEST_FILE).is_file():
        return set(read_record(_Manifest, folder / _MANIFEST_FILE).files)
    if any(folder.glob("[!.]*")):
        raise HarnessError(
            f"{folder} holds other files than an earlier export. Name a new or empty folder."
        )
    return set()
