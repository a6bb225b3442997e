"""Every checkpoint of a training run, in order, against one reference."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harness.collecting.checkpoints import SavedCheckpoint, saved_checkpoints, stated_base
from harness.collecting.models import Model, find_source
from harness.collecting.plan import PROTOCOL, Choices, check_readable, make_plan
from harness.collecting.ray import for_each_model, joined_cluster
from harness.collecting.store import Unsampled, find_baseline, finish_run, run_of
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import content_hash
from harness.jobs.results import ComparisonResult
from harness.packs.pack import Pack
from harness.report.labels import run_labels
from harness.runs.folder import DEFAULT_ROOT
from harness.runs.run import Run, is_run, short_name
from harness.scoring.reader import MentionReader
from harness.studies.common import results_folder, shared_prompts
from harness.studies.gate import Requirements
from harness.studies.members import Member, remember, remembered
from harness.studies.series import Series, comparable_pack

if TYPE_CHECKING:
    from harness.sampling.ray.connection import RayCluster

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Planner:
    """Plans every model of a sweep in the same way."""

    pack: Pack
    choices: Choices
    cluster: "RayCluster | None"

    def run_of(self, model: Model) -> Run | Unsampled:
        source = find_source(model, self.cluster)
        return run_of(source, make_plan(source.origin, self.pack, self.choices), self.pack)


@own_randomness()
def sweep(
    checkpoints: str | Path | Model,
    *,
    revisions: Sequence[str] = (),
    pack: str | Path | Pack = "climate",
    baseline: str | Path | Model | None = None,
    choices: Choices = PROTOCOL,
    fail_under: float | None = None,
    max_lost: int | None = None,
    keep: Sequence[str] = (),
    out: str | Path | None = None,
    progress: Progress = silent,
) -> ComparisonResult:
    """Sample the checkpoints in a trainer's folder, or a hub model's revisions, and compare them.

    The reference is `baseline`, or else their stated base, or else the first of them. The same
    call again samples only what is missing, such as new checkpoints.
    """
    required = Requirements(fail_under=fail_under, max_lost=max_lost, keep=keep)
    pack = comparable_pack(pack, required)
    check_readable(pack)
    model = checkpoints if isinstance(checkpoints, Model) else Model(model=str(checkpoints))
    if any(isinstance(each, Model) and each.remote for each in (model, baseline)):
        raise HarnessError(
            "A sweep loads its models itself. Evaluate each model that is on a server, and then "
            "name its run folder as the baseline, or compare the runs."
        )
    saved = saved_checkpoints(model, revisions)
    folder = user_path(out) if out else _default_folder(model, revisions, pack, choices, baseline)
    planner = _Planner(pack, choices, joined_cluster())
    with results_folder(folder):
        # The first checkpoint shows most mistakes in the settings, before anything is sampled.
        first = planner.run_of(saved[0].model)
        if baseline is None:
            base = _stated(model, saved[0], planner)
        else:
            base = _named(baseline, model, first, planner)
        if base is None and len(saved) < 2:
            raise _alone(saved[0].name)
        base_run = finish_run(base, progress) if base else None
        members = _with_deleted(_sampled(saved, first, planner, progress), folder)
        remember(folder, members)
        reference, others = _sides(base_run, members, is_start=baseline is None)
        prompts = shared_prompts([each.run for each in (reference, *others)])
        series = Series(reference, MentionReader(pack, progress), prompts, folder, required)
        for member in others:
            series.add(member)
        return ComparisonResult.of(series.report())


def _default_folder(
    model: Model, revisions: Sequence[str], pack: Pack, choices: Choices, baseline: object
) -> Path:
    place = user_path(model.model)
    name = str(place.resolve()) if place.is_dir() else model.model
    against = (baseline.model, baseline.revision) if isinstance(baseline, Model) else str(baseline)
    key = content_hash([name, list(revisions), pack.name, choices.model_dump(), against])[:8]
    return DEFAULT_ROOT / "sweeps" / f"{short_name(name)}-{key}"


def _stated(model: Model, first: SavedCheckpoint, planner: _Planner) -> Run | Unsampled | None:
    base = stated_base(model, first.model)
    try:
        return planner.run_of(base) if base else None
    except HarnessError as error:
        raise HarnessError(
            f"The checkpoints' stated base can't be their reference. {error} Or name the "
            "reference with --baseline, which may be the first checkpoint."
        ) from error


def _named(
    baseline: str | Path | Model, of: Model, first: Run | Unsampled, planner: _Planner
) -> Run | Unsampled:
    """A model is asked just as the checkpoints are, so that only the training sets them apart."""
    model = baseline if isinstance(baseline, Model) else of.beside(str(baseline))
    if not is_run(user_path(model.model)):
        return planner.run_of(model)
    origin = first.record.origin if isinstance(first, Run) else first.source.origin
    setup = make_plan(origin, planner.pack, planner.choices).setup
    return find_baseline(model, planner.pack, setup, planner.cluster)


def _sampled(
    saved: Sequence[SavedCheckpoint], first: Run | Unsampled, planner: _Planner, progress: Progress
) -> list[Member]:
    def finish(each: SavedCheckpoint) -> list[Member]:
        def named(task: str, done: int, total: int) -> None:
            """All revisions have the same model's name, and would share one bar."""
            progress(f"{task}, {each.name}" if each.model.revision else task, done, total)

        try:
            planned = first if each is saved[0] else planner.run_of(each.model)
            run = finish_run(planned, named)
        except (HarnessError, OSError):
            if each.model.revision or Path(each.model.model).exists():
                raise
            log.warning("Left out %s, which was deleted during the sweep.", each.name)
            return []
        return [Member(each.name, run, each.step)]

    return [one for found in for_each_model(finish, saved, planner.cluster) for one in found]


def _with_deleted(members: list[Member], folder: Path) -> list[Member]:
    """A trainer deletes old checkpoints, but their answers stay in the sweep.

    Only those before an unchanged checkpoint are sure to be of the same training.
    """
    earlier = remembered(folder)
    present = {each.step: each for each in members if each.step is not None}
    unchanged = [
        step
        for step in present.keys() & earlier.keys()
        if present[step].run.answers_hash == earlier[step].run.answers_hash
    ]
    if not unchanged:
        return members
    deleted = {step: each for step, each in earlier.items() if step < max(unchanged)}
    return [each for _, each in sorted((deleted | present).items())]


def _sides(
    base: Run | None, members: list[Member], *, is_start: bool
) -> tuple[Member, list[Member]]:
    """The reference and the rest. `is_start` says that the training began from `base`."""
    if not members:
        raise HarnessError("Every checkpoint was deleted during the sweep. Run it again.")
    own = [m for m in members if not base or m.run.folder.resolve() == base.folder.resolve()]
    if base and not own:
        [name] = run_labels([base])
        taken = name in [each.name for each in members]
        step = 0 if is_start and members[0].step else None
        return Member(name + ", reference" * taken, base, step), members
    if len(members) < 2:
        raise _alone(own[0].name)
    return own[0], [each for each in members if each is not own[0]]


def _alone(name: str) -> HarnessError:
    return HarnessError(
        f"{name} is the only checkpoint, so there is nothing to compare it with. Name the model "
        "that it was trained from with --baseline."
    )
