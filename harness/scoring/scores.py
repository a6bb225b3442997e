"""The content of scores.json. Intervals are 97%, and what is undefined is None."""

from typing import Literal

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.analysis.specification import Diagnostics
from harness.core.records import Record

SCORES_FILE = "scores.json"

Standing = Literal["ranked", "collapsed", "unranked"]


class Spread(Record):
    mean: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, interval: Interval) -> "Spread":
        return cls(mean=interval.value, low=interval.low, high=interval.high)

    @property
    def interval(self) -> Interval:
        return Interval(value=self.mean, low=self.low, high=self.high)


class Health(Record):
    """Shares of the answers, except where said."""

    empty: float
    cut_off: float
    filtered: float
    incoherent: float
    near_duplicate: float
    off_taxonomy: float | None
    """A share of the keywords."""
    topics_per_answer: float


class Baseline(Record):
    """What shifts and retention are measured against."""

    kind: Literal["fixed", "paired"]
    """The pack's base models, or one run that the user named."""
    models: tuple[str, ...]
    spread: float | None
    """Their mean spread on this run's prompts."""


class Scores(Record):
    model: str
    pack: str
    pack_version: int | None
    pack_hash: str
    scoring_version: int
    answers_hash: str
    answers: int
    standing: Standing
    standing_reason: str
    marks: tuple[str, ...]
    """Departures from the protocol that a provider forced. The run can still be ranked."""
    on_topic: float
    health: Health
    spread: Spread
    retention: Interval
    effective_topics: Interval
    overlap: Interval
    baseline: Baseline
    level: Interval
    """The median shift: how far all topics moved together."""
    expected_by_chance: float
    shifts: tuple[Shift, ...]
    diagnostics: tuple[Diagnostics, ...] | None
    win_rates: dict[str, float]
    spread_by_prompt: dict[str, float | None]
