"""From a suite's rows to finished runs. A model that fails is named, and the rest go on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from harness.collecting.models import find_source
from harness.collecting.plan import Choices, check_readable, make_plan
from harness.collecting.ray import for_each_model
from harness.collecting.store import Unsampled, finish_run, finished_run, run_of, stored_records
from harness.core.budget import reached_the_jobs_cap
from harness.core.errors import HarnessError, ran_out_of_room, was_interrupted
from harness.core.progress import Progress
from harness.endpoints.address import find_address
from harness.packs.pack import Pack
from harness.runs.records import Origin
from harness.runs.run import Run, load_run
from harness.studies.study import FailedModel
from harness.studies.suite import ModelRow, RunRow, Suite, SuiteRow

if TYPE_CHECKING:
    from harness.sampling.ray.connection import RayCluster


@dataclass
class FailedModels:
    """Keeps each failure, and tells of it at once, as a study can take hours."""

    tell: Callable[[FailedModel], None]
    found: list[FailedModel] = field(default_factory=list)

    @contextmanager
    def caught(self, row: SuiteRow) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Other people's models fail in ways that we can't list.
            if ran_out_of_room(error) or was_interrupted(error) or reached_the_jobs_cap(error):
                raise  # The model is not at fault, and a report without it would mislead.
            ours = isinstance(error, HarnessError)
            reason = str(error) if ours else f"{type(error).__name__}: {error}"
            self.found.append(FailedModel(model=row_name(row), reason=reason))
            self.tell(self.found[-1])


def row_name(row: SuiteRow) -> str:
    if isinstance(row, RunRow):
        return row.run.name
    name = row.model or f"the model at {find_address(row.endpoint or '').origin}"
    return f"{name} (chain of thought)" if row.cot else name


def find_runs(
    suite: Suite, pack: Pack, choices: Choices, failures: FailedModels, cluster: "RayCluster | None"
) -> list[tuple[SuiteRow, Run | Unsampled]]:
    """Check every row before anything is sampled."""
    check_readable(pack)
    found: list[tuple[SuiteRow, Run | Unsampled]] = []
    for row in suite.models:
        with failures.caught(row):
            if isinstance(row, RunRow):
                found.append((row, _stored(row, pack)))
            else:
                found.append((row, _find(row, pack, choices, cluster)))
    if suite.baselines:
        listed = {run.answers_hash for _, run in found if isinstance(run, Run)}
        extra = [run for run in pack.baselines if run.answers_hash not in listed]
        found[:0] = [(RunRow(run=run.folder), run) for run in extra]
    return found


def sample_missing(
    found: Sequence[tuple[SuiteRow, Run | Unsampled]],
    failures: FailedModels,
    cluster: "RayCluster | None",
    progress: Progress,
) -> list[tuple[SuiteRow, Run]]:
    """The one place where a study samples. Each model resumes in its own folder under runs/."""

    def finish(pair: tuple[SuiteRow, Run | Unsampled]) -> list[tuple[SuiteRow, Run]]:
        row, run = pair
        with failures.caught(row):
            return [(row, finish_run(run, progress))]
        return []

    return [run for runs in for_each_model(finish, found, cluster) for run in runs]


def _stored(row: RunRow, pack: Pack) -> Run:
    run = load_run(row.run)
    pack.check_prompts(run)
    if not run.answers or run.cut_short:
        raise HarnessError(
            f"{row.run} is incomplete: {len(run.answers):,} of {run.planned:,} answers. "
            "Run its `harness eval` again to finish it."
        )
    return run


def _find(
    row: ModelRow, pack: Pack, choices: Choices, cluster: "RayCluster | None"
) -> Run | Unsampled:
    choices = choices.model_copy(update={"cot": row.cot})
    same_dtype = row.dtype is not None
    for origin in _pinned_origins(row, pack):
        if run := finished_run(make_plan(origin, pack, choices).setup, pack, same_dtype=same_dtype):
            return run
    source = find_source(row, cluster)
    return run_of(source, make_plan(source.origin, pack, choices), pack, same_dtype=same_dtype)


def _pinned_origins(row: ModelRow, pack: Pack) -> Iterator[Origin]:
    """A commit and a style say which model is meant, so its runs are found without the hub."""
    if row.revision and row.style and not row.remote:
        stated = row.model_dump(include={"model", "revision", "style", "dtype"}, exclude_none=True)
        for _, record in stored_records(pack):
            if not record.endpoint and record.model_dump(include=set(stated)) == stated:
                yield record.origin
