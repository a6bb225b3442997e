"""A leaderboard entry: a compressed run with its mentions, its scores and who made it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field

from harness.core.errors import HarnessError
from harness.core.files import Content, parse_record, read_bounded, write_together
from harness.core.records import Record
from harness.entries.soundness import checksum
from harness.entries.staleness import Stamp
from harness.runs.records import RunRecord
from harness.runs.run import (
    COMPRESSED_ANSWERS_FILE,
    RECORD_FILE,
    Run,
    compressed_files,
    gather_run,
    load_record,
    parse_answers,
)
from harness.scoring.mentions import MENTIONS_FILE, Mentions
from harness.scoring.score import Scored
from harness.scoring.scores import SCORES_FILE, Scores

ENTRY_FILE = "entry.json"
DEFAULT_SUBMISSIONS = Path("submissions")

_MB = 2**20
ENTRY_FILES = {
    ENTRY_FILE: _MB,
    RECORD_FILE: _MB,
    SCORES_FILE: _MB,
    COMPRESSED_ANSWERS_FILE: 64 * _MB,
    MENTIONS_FILE: 16 * _MB,
}
"""All that an entry holds, with the most bytes that each file may inflate to."""
_MAX_STORED_BYTES = 16 * _MB
_MAX_LINES = 250_000
_MAX_LINE_BYTES = _MB // 4


class Details(Record):
    """What a submitter says of a model. None of it can be checked against the answers."""

    organisation: str | None = Field(default=None, max_length=200)
    family: str | None = Field(default=None, max_length=200)
    category: str | None = Field(default=None, max_length=200)
    billions: float | None = Field(default=None, gt=0, lt=100_000)
    """Of parameters. The limit catches a count that was not given in billions."""
    licence: str | None = Field(default=None, max_length=200)
    base: str | None = Field(default=None, max_length=200)
    """The model that it was trained from."""
    run_by: Literal["submitter", "maintainers"] = "submitter"


class Entry(Details):
    """The content of entry.json. The model, its provider and the date are in run.json."""

    format_version: int = Field(default=1, le=1)
    checksum: str | None = Field(default=None, max_length=200)
    """Of its files as they were written. While it fits, the leaderboard need not parse them."""


@dataclass(frozen=True)
class StoredEntry:
    """A stranger's entry, as it claims to be. Each part is read, within limits, on first use."""

    folder: Path

    @cached_property
    def entry(self) -> Entry:
        return parse_record(Entry, self.read(ENTRY_FILE), self.folder / ENTRY_FILE)

    @cached_property
    def record(self) -> RunRecord:
        self._checked(RECORD_FILE)
        return load_record(self.folder)

    @cached_property
    def stamp(self) -> Stamp:
        return parse_record(Stamp, self.read(SCORES_FILE), self.folder / SCORES_FILE)

    @cached_property
    def scores(self) -> Scores:
        return parse_record(Scores, self.read(SCORES_FILE), self.folder / SCORES_FILE)

    @cached_property
    def mentions(self) -> Mentions:
        return parse_record(Mentions, self.read(MENTIONS_FILE), self.folder / MENTIONS_FILE)

    @cached_property
    def run(self) -> Run:
        path = self.folder / COMPRESSED_ANSWERS_FILE
        lines = self.read(path.name).split(b"\n", _MAX_LINES)
        if (len(lines) > _MAX_LINES and lines[-1]) or max(map(len, lines)) > _MAX_LINE_BYTES:
            raise HarnessError(
                f"{path} is past the limit of {_MAX_LINES:,} lines, "
                f"or of {_MAX_LINE_BYTES // 2**10} KB in a line."
            )
        return gather_run(self.folder, self.record, parse_answers(path, lines))

    def read(self, name: str) -> bytes:
        return read_bounded(self._checked(name), ENTRY_FILES[name])

    def check_files(self) -> None:
        """Refuse missing files, links and oversized files, without opening any."""
        for name in ENTRY_FILES:
            self._checked(name)

    def _checked(self, name: str) -> Path:
        path = self.folder / name
        for each in (self.folder, path):
            if each.is_symlink():
                raise HarnessError(f"{each} is a link, and an entry holds only plain files.")
        if not self.folder.is_dir():
            raise HarnessError(f"{self.folder} is not a folder, and so is no entry.")
        if not path.is_file():
            raise HarnessError(f"{self.folder} has no {name}. `harness submit` writes an entry.")
        limit = min(ENTRY_FILES[name], _MAX_STORED_BYTES)
        if path.stat().st_size > limit:
            raise HarnessError(f"{path} holds more than the limit of {limit // _MB} MB.")
        return path


def load_entry(folder: Path) -> StoredEntry:
    """Opens no file: each of the entry's parts raises HarnessError if it can't be read."""
    stored = StoredEntry(folder)
    stored.check_files()
    return stored


def entry_folders(folder: Path, depth: int = 2) -> list[Path]:
    """The entries in a pack's folder or in a folder of packs, or else the folder itself.

    Whatever else lies where an entry should is listed too, so that it can be named as broken.
    """
    if not any(_holds_entry(child, depth - 1) for child in _children(folder, depth)):
        return [folder]
    return [
        found
        for child in _children(folder, depth)
        for found in ([child] if child.is_symlink() else entry_folders(child, depth - 1))
    ]


def _holds_entry(folder: Path, depth: int) -> bool:
    return not folder.is_symlink() and (
        any((folder / name).exists() for name in ENTRY_FILES)
        or any(_holds_entry(child, depth - 1) for child in _children(folder, depth))
    )


def _children(folder: Path, depth: int) -> Iterator[Path]:
    for path in sorted(folder.glob("*")) if depth else ():
        if path.is_dir() or not (path.name.startswith(".") or path.name == "README.md"):
            yield path


def save_scores(scored: Scored, folder: Path) -> None:
    """The scores go last, so an entry whose update is killed is still just stale."""
    files = score_files(scored)
    entry = _with_checksum(StoredEntry(folder).entry, scored, folder, files)
    write_together(folder, [(ENTRY_FILE, entry), *files.items()])


def save_entry(scored: Scored, entry: Entry, folder: Path) -> None:
    """entry.json goes last: a folder without it is not yet an entry."""
    files = {**compressed_files(scored.reading.run), **score_files(scored)}
    entry = _with_checksum(entry, scored, folder, files)
    write_together(folder, [*files.items(), (ENTRY_FILE, entry)])


def score_files(scored: Scored) -> dict[str, Content]:
    return {MENTIONS_FILE: scored.reading.mentions, SCORES_FILE: scored.scores}


def _with_checksum(entry: Entry, scored: Scored, folder: Path, files: dict[str, Content]) -> Entry:
    found = checksum(folder, scored.reading.run.record, scored.scores, unwritten=files)
    return entry.model_copy(update={"checksum": found})
