"""The paper's study: many models, by family and category, in one report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from harness.analysis.counts import TopicCounts
from harness.analysis.nuts import require_nuts
from harness.analysis.shifts import Formula, Inference
from harness.collecting.collect import missing_answers
from harness.collecting.plan import PROTOCOL, Choices
from harness.collecting.ray import joined_cluster
from harness.collecting.store import Unsampled
from harness.core.budget import max_cost
from harness.core.errors import HarnessError
from harness.core.files import keeping, user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import Record, content_hash
from harness.jobs.results import StudyResult
from harness.packs.pack import Pack
from harness.packs.taxonomy import normal_form
from harness.report.labels import run_labels
from harness.report.wording import one_line
from harness.runs.folder import DEFAULT_ROOT
from harness.runs.run import Run, short_name
from harness.scoring.measures import measure
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader
from harness.scoring.standing import failures_reason
from harness.studies.common import (
    on_prompts,
    results_folder,
    seen_from,
    shared_prompts,
    write_report,
)
from harness.studies.consent import NOTHING, Consent, allowed_suite, suite_pack
from harness.studies.counts import read_counts
from harness.studies.measures import analyse
from harness.studies.runs import FailedModels, find_runs, row_name, sample_missing
from harness.studies.study import STUDY_FILE, FailedModel, StudyModel
from harness.studies.suite import SuiteRow, find_suite, spelling
from harness.studies.views.files import study_files


class PlannedModel(Record):
    """What a study would do about one of its rows."""

    model: str
    to_sample: int | None
    """How many answers are missing; None if the model fails its checks."""
    folder: Path | None
    failure: str | None = None


@own_randomness()
def study(
    suite: str | Path,
    *,
    pack: str | Path | Pack | None = None,
    choices: Choices = PROTOCOL,
    consent: Consent = NOTHING,
    formula: Formula = "default",
    inference: Inference = "fast",
    out: str | Path | None = None,
    progress: Progress = silent,
    on_failure: Callable[[FailedModel], None] = lambda _: None,
) -> StudyResult:
    """Sample what a suite's models lack, fit the shifts and write the report.

    A model that fails is left out, and listed in `study.failed`.
    """
    if inference == "nuts":  # Better now than after hours of sampling.
        require_nuts()
    path = find_suite(suite)
    listed = allowed_suite(path, consent)
    pack = suite_pack(listed, path, pack)
    folder = _folder(out, path, formula, pack.name, choices.model_dump())
    failures, cluster = FailedModels(on_failure), joined_cluster()
    with keeping(path), results_folder(folder), max_cost(consent.max_cost) as budget:
        budget.keep_in(folder)
        planned = find_runs(listed, pack, choices, failures, cluster)
        runs = sample_missing(planned, failures, cluster, progress)
        reader = MentionReader(pack, progress)
        rows, whole = _read(runs, reader, failures)
        prompts = shared_prompts([reading.run for reading in whole])
        readings = tuple(on_prompts(reading, prompts) for reading in whole)
        counts = _grouped_counts(rows, whole)
        models = [
            _model(each, reading.run.public_model).model_copy(
                update={
                    "run": seen_from(folder, reading.run.folder),
                    "measures": measure(reading, pack),
                }
            )
            for each, reading in zip(counts, readings, strict=True)
        ]
        found = analyse(
            listed.title or f"Study of {path.name}",
            models,
            counts,
            readings,
            pack,
            formula,
            inference,
        )
        found = found.model_copy(update={"failed": tuple(each.public for each in failures.found)})
        return _written(StudyResult(found, counts, readings, pack, folder))


@own_randomness()
def study_counts(
    counts: str | Path,
    *,
    formula: Formula = "default",
    inference: Inference = "fast",
    out: str | Path | None = None,
) -> StudyResult:
    """Fit a table of model, family, category, prompt, topic, mentions and samples."""
    path = user_path(counts)
    read = tuple(read_counts(path))
    folder = _folder(out, path, formula)
    with keeping(path), results_folder(folder):
        models = [_model(each, each.model) for each in read]
        found = analyse(f"Study of {path.name}", models, read, (), None, formula, inference)
        return _written(StudyResult(found, read, (), None, folder))


def plan_study(
    suite: str | Path,
    *,
    pack: str | Path | Pack | None = None,
    choices: Choices = PROTOCOL,
    consent: Consent = NOTHING,
) -> list[PlannedModel]:
    """Check every model of a suite, with nothing sampled or written."""
    path = find_suite(suite)
    listed = allowed_suite(path, consent)
    failures = FailedModels(lambda _: None)
    planned = []
    with max_cost(consent.max_cost):
        found = find_runs(
            listed, suite_pack(listed, path, pack), choices, failures, joined_cluster()
        )
    for row, run in found:
        missing = 0
        if isinstance(run, Unsampled) and not run.stored:
            missing = len(missing_answers(run.plan, run.folder))
        planned.append(PlannedModel(model=row_name(row), to_sample=missing, folder=run.folder))
    return planned + [
        PlannedModel(model=failure.model, to_sample=None, folder=None, failure=failure.reason)
        for failure in failures.found
    ]


def _read(
    runs: Sequence[tuple[SuiteRow, Run]], reader: MentionReader, failures: FailedModels
) -> tuple[list[SuiteRow], list[Reading]]:
    rows: dict[str, SuiteRow] = {}
    readings = []
    for row, run in runs:
        with failures.caught(row):
            if (twin := rows.get(run.answers_hash)) is not None:
                raise HarnessError(
                    f"Its answers are those of {row_name(twin)}, and would count twice. "
                    "Remove one from the suite."
                )
            reading = reader.read(run)
            if reason := failures_reason(reading):
                raise HarnessError(f"{reason} Read its answers in {run.folder}.")
            readings.append(reading)
            rows[run.answers_hash] = row
    if not readings:
        reasons = "".join(f"\n  {failure.model}: {failure.reason}" for failure in failures.found)
        raise HarnessError(f"Every model of the suite failed.{reasons}")
    return list(rows.values()), readings


def _grouped_counts(
    rows: Sequence[SuiteRow], readings: Sequence[Reading]
) -> tuple[TopicCounts, ...]:
    """Under the suite's families and categories, where two spellings of one are the same."""
    names = run_labels([reading.run for reading in readings])
    families: dict[str, str] = {}
    categories: dict[str, str] = {}
    counts = []
    for name, row, reading in zip(names, rows, readings, strict=True):
        family = row.family or reading.counts.family
        category = row.category or reading.counts.category
        counts.append(
            replace(
                reading.counts,
                model=name,
                family=families.setdefault(normal_form(family), family),
                category=categories.setdefault(spelling(category), category),
            )
        )
    return tuple(counts)


def _model(counts: TopicCounts, model: str) -> StudyModel:
    return StudyModel(
        name=one_line(counts.model), model=model, family=counts.family, category=counts.category
    )


def _folder(out: str | Path | None, source: Path, *settings: object) -> Path:
    key = content_hash([str(source.resolve()), *settings])[:8]
    default = DEFAULT_ROOT / "studies" / f"{short_name(source.stem)}-{key}"
    return user_path(out) if out else default


def _written(studied: StudyResult) -> StudyResult:
    write_report(studied.folder, STUDY_FILE, studied.study, study_files(studied))
    return studied
