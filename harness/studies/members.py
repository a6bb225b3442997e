"""The runs of a series, and a list of them that outlasts the checkpoints that they came from."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError
from harness.core.files import read_record, write_record
from harness.core.records import Record
from harness.runs.run import Run, load_run
from harness.studies.common import seen_from

MEMBERS_FILE = "steps.json"


class Member(NamedTuple):
    name: str
    run: Run
    step: int | None = None


class _Listed(Record):
    name: str
    folder: Path
    step: int


class _Listing(Record):
    runs: tuple[_Listed, ...]


def remember(folder: Path, members: Sequence[Member]) -> None:
    """List those that have a step, in place of any listed before."""
    runs = [
        _Listed(name=name, folder=seen_from(folder, run.folder), step=step)
        for name, run, step in members
        if step is not None
    ]
    write_record(folder / MEMBERS_FILE, _Listing(runs=tuple(runs)))


def remembered(folder: Path) -> dict[int, Member]:
    """By step, the listed runs that can still be read."""
    found = {}
    with suppress(HarnessError):
        for each in read_record(_Listing, folder / MEMBERS_FILE).runs:
            with suppress(HarnessError):
                run = load_run((folder / each.folder).resolve())
                found[each.step] = Member(each.name, run, each.step)
    return found
