"""A comparison of runs: the content of comparison.json."""

from dataclasses import dataclass
from pathlib import Path

from harness.core.records import Record
from harness.scoring.score import Scored
from harness.scoring.scores import Scores
from harness.studies.gate import Gate

COMPARISON_FILE = "comparison.json"


class Recovery(Record):
    """A topic that an earlier run had lost, and that a later one credibly names more."""

    topic: str
    rate: float
    lost_in: str
    lost_rate: float
    original_rate: float | None
    """In the reference, or in the pack's base models where the reference itself had lost it."""


class ComparedRun(Record):
    name: str
    folder: Path
    """Relative to the comparison's own."""
    fault: str | None
    """Why its figures mislead, if it is collapsed or off topic."""
    gate: Gate | None
    came_back: tuple[Recovery, ...]
    scores: Scores


class Comparison(Record):
    """All figures are over the prompts that every run answered."""

    prompts: tuple[str, ...]
    reference: ComparedRun
    runs: tuple[ComparedRun, ...]

    @property
    def passed(self) -> bool:
        return all(run.gate.passed for run in self.runs if run.gate)


@dataclass(frozen=True)
class Compared:
    """A comparison, with all that its report needs."""

    comparison: Comparison
    scored: tuple[Scored, ...]
    """The reference, and then each run."""
    folder: Path
