"""A leaderboard entry: a compressed run with its mentions, its scores and who made it."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from harness.runs.files import write_record
from harness.runs.records import Record
from harness.runs.run import save_compressed
from harness.scoring.mentions import MENTIONS_FILE
from harness.scoring.score import Scored
from harness.scoring.scores import SCORES_FILE

ENTRY_FILE = "entry.json"
DEFAULT_SUBMISSIONS = Path("submissions")


class Details(Record):
    """What a submitter says of a model. None of it can be checked against the answers."""

    organisation: str | None = Field(default=None, max_length=200)
    family: str | None = Field(default=None, max_length=200)
    category: str | None = Field(default=None, max_length=200)
    billions: float | None = Field(default=None, gt=0)
    """Of parameters."""
    licence: str | None = Field(default=None, max_length=200)
    base: str | None = Field(default=None, max_length=200)
    """The model that it was trained from."""
    run_by: Literal["submitter", "maintainers"] = "submitter"


class Entry(Details):
    """The content of entry.json. The model, its provider and the date are in run.json."""

    format_version: int = Field(default=1, le=1)


def save_scores(scored: Scored, folder: Path) -> None:
    write_record(folder / MENTIONS_FILE, scored.reading.mentions)
    write_record(folder / SCORES_FILE, scored.scores)


def save_entry(scored: Scored, entry: Entry, folder: Path) -> None:
    """entry.json goes last: a folder without it is not yet an entry."""
    save_compressed(scored.reading.run, folder)
    save_scores(scored, folder)
    write_record(folder / ENTRY_FILE, entry)
