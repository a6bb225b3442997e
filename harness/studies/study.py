"""A study of many models: the content of study.json."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from harness.analysis.counts import TopicCounts
from harness.analysis.intervals import Interval
from harness.analysis.shifts import REFERENCE_CATEGORY, Formula, Inference, Shift
from harness.analysis.specification import Diagnostics
from harness.core.files import read_record
from harness.core.records import Record
from harness.packs.pack import Pack
from harness.runs.privacy import redacted_text, without_parents
from harness.runs.run import public_name
from harness.scoring.measures import Measures
from harness.scoring.mentions import Reading

STUDY_FILE = "study.json"


class StudyModel(Record):
    name: str
    """Unlike `model`, no two are the same."""
    model: str
    family: str
    category: str
    run: Path | None = None
    """The run's folder, relative to the study's. None for counts made elsewhere."""
    measures: Measures | None = None
    """Over the prompts that all the study's models answered."""


class FailedModel(Record):
    model: str
    reason: str

    @property
    def public(self) -> "FailedModel":
        """For the report, which gets passed on: it names no local folder and no server."""
        model, reason = public_name(self.model), without_parents(self.reason)
        return FailedModel(model=redacted_text(model), reason=redacted_text(reason))


class Category(Record):
    models: int
    variety: Interval | None = None
    spread: Interval | None = None
    variety_kept: Interval | None = None
    retention: Interval | None = None
    """Both against the base models' mean."""


class Term(Record):
    """What holds for all of one category's shifts."""

    level: Interval
    expected_by_chance: float


class TermShift(Shift):
    term: str
    """The category that is set against the base models."""


class Study(Record):
    format_version: int = Field(default=1, le=1)
    title: str
    pack: str | None
    pack_version: int | None
    pack_hash: str | None
    scoring_version: int
    formula: Formula
    inference: Inference
    prompts: tuple[str, ...]
    """Those that every model answered. All figures are over these."""
    prompts_left_out: int
    models: tuple[StudyModel, ...]
    failed: tuple[FailedModel, ...] = ()
    categories: dict[str, Category]
    terms: dict[str, Term]
    shifts: tuple[TermShift, ...]
    diagnostics: tuple[Diagnostics, ...] | None
    keywords: dict[str, tuple[str, ...]]
    """Each topic's commonest. Counts made elsewhere have none."""

    def shifts_of(self, term: str) -> list[Shift]:
        return [shift for shift in self.shifts if shift.term == term]


@dataclass(frozen=True)
class Studied:
    """A study, with all that its report needs. Counts and readings follow `study.models`."""

    study: Study
    counts: tuple[TopicCounts, ...]
    readings: tuple[Reading, ...]
    """Empty for counts made elsewhere, as `pack` is None."""
    pack: Pack | None
    folder: Path


def members(models: Sequence[StudyModel]) -> dict[str, list[int]]:
    """Each category's places in the list, the base models first."""
    places = defaultdict(list)
    for place, model in enumerate(models):
        places[model.category].append(place)
    return dict(sorted(places.items(), key=lambda item: item[0] != REFERENCE_CATEGORY))


class StudiedRun(BaseModel):
    """What every version of study.json says of a model's place."""

    family: str
    category: str
    run: Path | None


class _AnyStudy(BaseModel):
    models: tuple[StudiedRun, ...]


def studied_runs(folder: Path) -> list[StudiedRun]:
    """A finished study's models, each with its `run` as a path that opens from here."""
    return [
        model.model_copy(update={"run": model.run and (folder.resolve() / model.run).resolve()})
        for model in read_record(_AnyStudy, folder / STUDY_FILE).models
    ]
