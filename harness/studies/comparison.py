"""A comparison of runs: the content of comparison.json."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.analysis.counts import TopicCounts
from harness.core.records import Record
from harness.packs.pack import Pack
from harness.report.spreadsheets import CsvRow
from harness.runs.run import Run
from harness.scoring.mentions import Reading
from harness.scoring.scores import Scores
from harness.studies.gate import Gate

COMPARISON_FILE = "comparison.json"


class Recovery(Record):
    """A topic that an earlier run had lost, and that a later one no longer suppresses."""

    topic: str
    rate: float
    lost_in: str
    lost_rate: float
    original_rate: float
    """In the reference."""


class ComparedRun(Record):
    name: str
    step: int | None
    """The training step, in a sweep that knows it."""
    folder: Path
    """Relative to the comparison's own."""
    fault: str | None
    """Why its figures mislead, if it is collapsed or off topic."""
    gate: Gate | None
    lost: tuple[str, ...] = ()
    """The suppressed topics that chance can't explain, even among so many runs and topics."""
    risen: tuple[str, ...] = ()
    """The amplified topics that chance can't explain."""
    came_back: tuple[Recovery, ...] = ()
    scores: Scores

    @property
    def place(self) -> int | str:
        return self.name if self.step is None else self.step


class Comparison(Record):
    """All figures are over the prompts that every run answered."""

    prompts: tuple[str, ...]
    first_lost: dict[str, int | str | None]
    """For each topic, the step of the first run that lost it, or its name if it has no step."""
    first_risen: dict[str, int | str | None]
    reference: ComparedRun
    runs: tuple[ComparedRun, ...]

    @property
    def passed(self) -> bool:
        return all(run.gate.passed for run in self.runs if run.gate)

    @property
    def everyone(self) -> tuple[ComparedRun, ...]:
        return self.reference, *self.runs

    @property
    def has_steps(self) -> bool:
        return all(run.step is not None for run in self.runs)

    @property
    def is_series(self) -> bool:
        """Whether it can say where a topic went, and not only that it did."""
        return self.has_steps or len(self.runs) > 1


@dataclass(frozen=True)
class Evidence:
    """What a report needs of a run. Its mentions are too large to keep for each of many runs."""

    run: Run
    counts: TopicCounts
    spreads: list[CsvRow]
    read: Callable[[], Reading]


@dataclass(frozen=True)
class Compared:
    """A comparison, with all that its report needs."""

    comparison: Comparison
    evidence: dict[str, Evidence]
    """By name, the reference first."""
    pack: Pack
    folder: Path
