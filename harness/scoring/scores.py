"""The content of scores.json."""

from typing import Literal

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.analysis.specification import Diagnostics
from harness.core.records import Record
from harness.scoring.measures import Kept, Measures

SCORES_FILE = "scores.json"


class Baseline(Record):
    """What a run is measured against. Each figure is their mean on the run's prompts."""

    kind: Literal["fixed", "paired", "none"]
    """The pack's baselines, one run that the user named, or nothing."""
    models: tuple[str, ...]
    variety: float | None
    spread: float | None
    words: float


class _Subject(Record):
    model: str
    pack: str
    question: str
    """The first of the wordings that the run answered, as a chat model is asked it."""
    pack_version: int | None
    pack_hash: str
    scoring_version: int
    answers_hash: str


class Scores(Kept, Measures, _Subject):
    baseline: Baseline
    level: Interval
    """The median shift: how far all topics moved together."""
    expected_by_chance: float
    shifts: tuple[Shift, ...]
    diagnostics: tuple[Diagnostics, ...] | None
    win_rates: dict[str, float]
    keywords: dict[str, tuple[str, ...]]
    """Each topic's commonest, in the run and its baselines."""
    spread_by_prompt: dict[str, float | None]
