"""A pack's topics in training data: the content of trace.json."""

from dataclasses import dataclass
from pathlib import Path

from harness.analysis.shifts import Shift
from harness.core.records import Record
from harness.importing.shapes import Side
from harness.scoring.mentions import Mention
from harness.scoring.scores import Scores

TRACE_FILE = "trace.json"


class Example(Record):
    where: str
    """The file, and the line or row."""
    side: Side | None
    text: str
    mentions: tuple[Mention, ...]


class TopicTrace(Record):
    topic: str
    rows: int
    """The relevant rows that name it, on either side."""
    share: float | None
    """Of the relevant rows."""
    chosen: int | None
    rejected: int | None
    """Both are None unless these are preference data."""
    keywords: tuple[str, ...]
    """Its commonest in the data."""
    shift: Shift | None
    """The run's, if one was named."""
    examples: tuple[Example, ...]


class Trace(Record):
    data: str
    pack: str
    pack_version: int | None
    pack_hash: str
    model: str | None
    baselines: tuple[str, ...]
    """What the model's shifts are measured against."""
    rows: int
    """Those that could be read."""
    relevant: int
    chosen: int | None
    rejected: int | None
    """In preference data, the relevant rows that have an answer on that side."""
    damaged: int
    damaged_rows: tuple[str, ...]
    """Where the first thousand are, and what is wrong with each."""
    topics: tuple[TopicTrace, ...]
    """The commonest first."""


@dataclass(frozen=True)
class Traced:
    """A trace, with all that its report needs."""

    trace: Trace
    scores: Scores | None
    folder: Path
