"""What the maintainers know of entries. It lies outside submissions/, which strangers write."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field

from harness.core.files import read_record, write_record
from harness.core.locations import shipped
from harness.core.records import Record, content_hash, storable
from harness.entries.entry import StoredEntry
from harness.runs.run import COMPRESSED_ANSWERS_FILE

DEFAULT_LEDGER = Path("ledger.json")

Proof = Literal["reproduced", "run by the maintainers", "self-reported"]

# What an entry says of how its answers came about. A line holds for these claims and no others.
_CLAIMS = {
    *("model", "revision", "backend", "provider", "style", "dtype"),
    *("pack", "sampling", "seed", "system_prompt", "cot_hash"),
}


class LedgerLine(Record):
    entry: str
    """Its pack and its folder's name, for people to read."""
    seal: str
    reproduced: bool = False
    run_by_maintainers: bool = False

    @property
    def proof(self) -> Proof:
        if self.reproduced:
            return "reproduced"
        return "run by the maintainers" if self.run_by_maintainers else "self-reported"


class LedgerFile(Record):
    format_version: int = Field(default=1, le=1)
    entries: dict[str, LedgerLine] = Field(default_factory=dict)
    """By the hash of the answers."""


@dataclass(frozen=True)
class Ledger:
    """The shipped ledger, and over it the one at `path`, to which new lines go."""

    path: Path = DEFAULT_LEDGER

    def line(self, stored: StoredEntry) -> LedgerLine:
        """The entry's line. It confirms nothing if the entry is unknown, or has changed since."""
        seal = _seal(stored)
        blank = LedgerLine(entry=f"{stored.record.pack}/{_folder_name(stored)}", seal=seal)
        return next((line for line in self._lines.values() if line.seal == seal), blank)

    def record(self, answers_hash: str, line: LedgerLine) -> None:
        lines = _read(self.path).entries | {answers_hash: line}
        ordered = dict(sorted(lines.items(), key=lambda pair: pair[1].entry))
        write_record(self.path, LedgerFile(entries=ordered))
        self._lines[answers_hash] = line

    def holder(self, answers_hash: str) -> LedgerLine | None:
        """The line of whichever entry was recorded with these answers."""
        return self._lines.get(answers_hash)

    @cached_property
    def _lines(self) -> dict[str, LedgerLine]:
        return _read(shipped("ledger.json")).entries | _read(self.path).entries


def _read(path: Path) -> LedgerFile:
    return read_record(LedgerFile, path) if path.exists() else LedgerFile()


def _seal(stored: StoredEntry) -> str:
    """Of the answers, the claims and the folder's name, so that a copy gains nothing."""
    answers = hashlib.sha256(stored.read(COMPRESSED_ANSWERS_FILE)).hexdigest()
    claims = stored.record.model_dump(mode="json", include=_CLAIMS, exclude_none=True)
    return content_hash([answers, claims, _folder_name(stored)])


def _folder_name(stored: StoredEntry) -> str:
    return storable(stored.folder.resolve().name)
