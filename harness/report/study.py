"""A study of many models: the content of study.json, and its sentences and tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from harness.analysis.counts import TopicCounts
from harness.analysis.intervals import Interval
from harness.analysis.shifts import REFERENCE_CATEGORY, Formula, Inference, Shift
from harness.analysis.specification import Diagnostics
from harness.packs.pack import Pack
from harness.report import findings, wording
from harness.report.blocks import Table
from harness.report.verdict import convergence, lead_sentence, marks_sentence
from harness.report.wording import counted, estimate, listed, one_line, percent
from harness.runs.records import Record
from harness.scoring.mentions import Reading
from harness.scoring.scores import Standing

STUDY_FILE = "study.json"


class RunMeasures(Record):
    """Over the prompts that all the study's models answered."""

    answers: int
    standing: Standing
    standing_reason: str
    marks: tuple[str, ...]
    fault: str | None
    on_topic: float
    spread: Interval
    effective_topics: Interval


class StudyModel(Record):
    name: str
    """Unlike `model`, no two are the same."""
    model: str
    family: str
    category: str
    run: Path | None = None
    """The run's folder: absolute, or relative to the study's. None for counts made elsewhere."""
    measures: RunMeasures | None = None


class Failure(Record):
    model: str
    reason: str


class Category(Record):
    models: int
    spread: Interval | None
    retention: Interval | None
    """Against the base models' mean."""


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
    failed: tuple[Failure, ...] = ()
    categories: dict[str, Category]
    terms: dict[str, Term]
    shifts: tuple[TermShift, ...]
    diagnostics: tuple[Diagnostics, ...] | None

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


def headline(study: Study) -> str:
    if not study.terms:
        return "There are no shifts: they need base models, and models of one other category."
    for name, term in study.terms.items():
        shifts, by_chance = study.shifts_of(name), term.expected_by_chance
        if groups := findings.movers(shifts, term.level):
            subject = f"The average {one_line(name)} model"
            return lead_sentence(subject, "the base models", groups[0], shifts, by_chance)
    return "No topic shifted credibly against the base models, in any category."


def scope(study: Study) -> str:
    base = [model.name for model in study.models if model.category == REFERENCE_CATEGORY]
    families = len({model.family for model in study.models})
    size = (
        f"{counted(len(study.models), 'model')} of {families} "
        f"{'family' if families == 1 else 'families'}, on {counted(len(study.prompts), 'prompt')}."
    )
    return f"{size} Measured against {listed(base, 8)}." if study.terms else size


def cautions(study: Study) -> list[str]:
    said = [f"Left out {one_line(f'{f.model}: {f.reason}', 400)}" for f in study.failed]
    said += [
        f"{model.name} is counted, but its figures mislead. {model.measures.fault}"
        for model in study.models
        if model.measures and model.measures.fault
    ]
    said += [
        marks_sentence(model.name, model.measures.marks)
        for model in study.models
        if model.measures and model.measures.marks
    ]
    if study.prompts_left_out:
        left_out = counted(study.prompts_left_out, "prompt")
        said.append(f"Left out {left_out} that only some of the models answered.")
    if study.formula == "paper" and study.terms:
        said.append(
            "The paper's formula has no term for the single model, so one model's quirks can pass "
            "for a shift. Expect more false alarms than chance alone would give."
        )
    return [*said, *filter(None, [convergence(study.diagnostics)])]


def categories_table(study: Study) -> Table:
    has_spread = study.pack is not None
    rows = []
    for name, category in study.categories.items():
        row = [one_line(name), str(category.models)]
        if category.spread:
            row.append(wording.distance(category.spread.value))
            row.append(estimate(category.retention, percent) if category.retention else "")
        shifts, term = study.shifts_of(name), study.terms.get(name)
        moved = len(findings.suppressed(shifts)), len(findings.amplified(shifts))
        row += [*map(str, moved), wording.amount(term.expected_by_chance)] if term else [""] * 3
        rows.append(row)
    spread_columns = ("Spread", "Retention") if has_spread else ()
    return Table(("Category", "Models", *spread_columns, "Fell", "Rose", "By chance"), rows)


def models_table(study: Study) -> Table:
    rows = []
    for model in study.models:
        row = [model.name, one_line(model.family), one_line(model.category)]
        if found := model.measures:
            row += [
                found.standing,
                f"{found.answers:,}",
                estimate(found.spread, wording.distance),
                wording.amount(found.effective_topics.value),
            ]
        rows.append(row)
    measured = ("Standing", "Answers", "Spread", "Effective topics") if study.pack else ()
    return Table(("Model", "Family", "Category", *measured), rows, 4 if measured else 3)
