"""The run store: finding a finished run of a model or a baseline, or else sampling one."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from harness.collecting.collect import collect
from harness.collecting.held import HeldSource, on_endpoint
from harness.collecting.models import LOCAL, Model, find_source
from harness.collecting.plan import Choices, Plan, make_plan
from harness.collecting.sameness import StaleRunError, change_since, is_reusable, needs_probes
from harness.core.budget import current_budget
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.locations import shipped
from harness.core.progress import Progress
from harness.packs.pack import Pack
from harness.runs.folder import DEFAULT_ROOT, FolderBusyError, folder_after, latest_folder, locked
from harness.runs.records import BLENDED, Origin, RunRecord, Setup
from harness.runs.run import RECORD_FILE, Run, is_run, load_record, load_run
from harness.sampling.protocol import ModelSource

if TYPE_CHECKING:
    from harness.sampling.ray.connection import RayCluster

log = logging.getLogger(__name__)

WAIT_SECONDS = 1.0

BaselineChoice = str | Path | Model | ModelSource
# A run in another precision, or with more answers, still samples the same model.
_MAY_DIFFER = ("dtype", "prompt_ids", "samples")


@dataclass(frozen=True, slots=True)
class Unsampled:
    source: ModelSource
    plan: Plan
    stored: Run | None = None
    """A finished run to use instead, if probes show that the server still has its model."""

    @property
    def folder(self) -> Path:
        return self.stored.folder if self.stored else latest_folder(self.plan.setup)


def find_baseline(
    choice: BaselineChoice, pack: Pack, of: Setup, cluster: "RayCluster | None"
) -> Run | Unsampled:
    """Check a baseline for the run `of`, without sampling anything."""
    name = choice.model if isinstance(choice, Model) else choice
    remote = isinstance(choice, Model) and choice.remote
    if isinstance(name, str | Path) and not remote and is_run(user_path(name)):
        run = load_run(user_path(name))
        if run.record.prompt_hash != pack.prompt_hash:
            raise HarnessError(
                f"The baseline {name} answers other prompts than the {pack.name} pack's. "
                "Name a run of this pack, or the model itself."
            )
        if run.record.is_blended:
            raise HarnessError(
                f"{name} can't be a baseline. {BLENDED} Name another run, or the model itself."
            )
        if lacking := set(of.prompt_ids) - {answer.prompt_id for answer in run.answers}:
            raise HarnessError(
                f"The baseline {name} has no answers to {len(lacking)} of this run's "
                f"{len(of.prompt_ids)} prompts. Name a run that covers them, or the model itself."
            )
        return run
    if of.endpoint and _is_unplaced(choice):
        return _stored_baseline(
            choice if isinstance(choice, Model) else Model(model=str(name)), pack, of
        )
    source = find_source(str(choice) if isinstance(choice, Path) else choice, cluster)
    return run_of(source, _baseline_plan(source.origin, pack, of), pack)


def _baseline_plan(origin: Origin, pack: Pack, of: Setup) -> Plan:
    """A mitigation is tried on the model alone: its baseline follows the protocol."""
    return make_plan(origin, pack, Choices(samples=of.samples, seed=of.seed or 0), of.prompt_ids)


def _is_unplaced(choice: BaselineChoice) -> bool:
    """Whether the choice is only a model's name, with neither an endpoint nor a folder."""
    if isinstance(choice, Model):
        return choice.endpoint is None and _is_unplaced(choice.model)
    return isinstance(choice, str) and not user_path(choice).is_dir()


def _stored_baseline(model: Model, pack: Pack, of: Setup) -> Run:
    """Whoever uses an endpoint may have no room for weights, so none are fetched unasked."""
    origins = dict.fromkeys(
        record.origin
        for _, record in stored_records(pack)
        if record.model == model.model
        and (record.revision or "").startswith(model.revision or "")
        and model.style in (None, record.style)
    )
    largest: dict[object, Run] = {}
    for origin in origins:
        found = _finished_runs(_baseline_plan(origin, pack, of).setup, pack)
        for run in sorted(found, key=lambda run: -run.planned):
            largest.setdefault((origin, _weights(run)), run)
    runs = {run.folder: run for run in largest.values()}
    if not runs:
        raise HarnessError(
            f"The baseline {model.model} has no finished run here. Say where it runs: "
            f"--baseline-endpoint URL for a server, or --baseline-endpoint {LOCAL} to download it "
            "and run it here."
        )
    if len(runs) > 1:
        raise HarnessError(
            f"The baseline {model.model} could be any of {', '.join(map(str, runs))}, which may "
            "differ in weights, server or style. Pass one of these folders as --baseline."
        )
    (run,) = runs.values()
    if run.record.endpoint:
        log.warning("The baseline is the run in %s, from %s.", run.folder, run.record.date)
    return run


def run_of(
    source: ModelSource, plan: Plan, pack: Pack, *, same_dtype: bool = False
) -> Run | Unsampled:
    """A finished run, if one is known to be of this model without asking it anything."""
    if not on_endpoint(source):
        return finished_run(plan.setup, pack, same_dtype=same_dtype) or Unsampled(source, plan)
    # A server's older runs may be of weights that it no longer has.
    stored = _finished_runs(plan.setup, pack, same_dtype)
    newest = max(stored, key=lambda run: (run.folder / RECORD_FILE).stat().st_mtime, default=None)
    return newest if newest and not needs_probes(source) else Unsampled(source, plan, newest)


def finish_run(run: Run | Unsampled, progress: Progress) -> Run:
    """If another process is sampling it, this one waits for that one's answers."""
    if isinstance(run, Run):
        return run
    folder = latest_folder(run.plan.setup)
    with closing(HeldSource(run.source)) as source, ExitStack() as locks:
        if run.stored and run.stored.folder != folder:
            if served := on_endpoint(source):
                served.budget.keep_in(run.stored.folder)
            if not change_since(run.stored, source, run.plan):
                return run.stored

        def take(folder: Path) -> None:
            locks.close()
            locks.enter_context(_locked_or_finished(folder))

        take(folder)
        return collect_current(source, run.plan, folder, take, progress)


def collect_current(
    source: ModelSource,
    plan: Plan,
    folder: Path,
    take: Callable[[Path], object],
    progress: Progress,
) -> Run:
    """Collect in a default folder, or in the next if it has a finished run of other weights.

    `take` locks a folder, as the caller has locked this one.
    """
    while True:
        try:
            return collect(source, plan, folder, progress)
        except StaleRunError as stale:
            old, folder = folder, folder_after(folder, plan.setup)
            log.warning("Not reusing %s: %s. The new run is %s.", old, stale.change, folder)
            take(folder)
            served = on_endpoint(source)
            (served.budget if served else current_budget()).move(old, folder)


@contextmanager
def _locked_or_finished(folder: Path) -> Iterator[None]:
    """A finished run needs no lock, so two jobs that are each other's baseline can't deadlock."""
    with ExitStack() as lock:
        for attempt in count():
            with suppress(FolderBusyError):
                lock.enter_context(locked(folder))
                break
            if is_run(folder) and load_run(folder).finished:
                break
            if not attempt:
                log.warning("Waiting for the process that is sampling %s.", folder)
            time.sleep(WAIT_SECONDS)
        yield


def finish_runs(runs: Sequence[Run | Unsampled | None], progress: Progress) -> list[Run | None]:
    """Runs of one model, which is loaded only once."""
    source = next((run.source for run in runs if isinstance(run, Unsampled)), None)
    with ExitStack() as stack:
        if source:
            held = stack.enter_context(closing(HeldSource(source)))
            runs = [
                replace(run, source=held) if isinstance(run, Unsampled) else run for run in runs
            ]
        return [finish_run(run, progress) if run else None for run in runs]


def stored_records(pack: Pack) -> Iterator[tuple[Path, RunRecord]]:
    """The pack's baselines, the user's runs and the shipped entries, in that order."""
    roots = (DEFAULT_ROOT, shipped("submissions"))
    others = [folder for root in roots for folder in sorted((root / pack.name).glob("*"))]
    for folder in [run.folder for run in pack.baselines] + others:
        with suppress(HarnessError):
            yield folder, load_record(folder)


def finished_run(wanted: Setup, pack: Pack, *, same_dtype: bool = False) -> Run | None:
    """The largest stored run that has all the answers which `wanted` would give."""
    return max(_finished_runs(wanted, pack, same_dtype), key=lambda run: run.planned, default=None)


def _finished_runs(wanted: Setup, pack: Pack, same_dtype: bool = False) -> list[Run]:
    runs = []
    for folder, record in stored_records(pack):
        if _covers(record, wanted) and not (same_dtype and record.dtype != wanted.dtype):
            with suppress(HarnessError):
                runs.append(load_run(folder))
    return [*filter(is_reusable, runs)]


def _weights(run: Run) -> tuple[object, ...]:
    """A key that runs of the same weights share. A served run with no revision shares none."""
    record = run.record
    unnamed = record.endpoint and not record.revision
    return record.revision, record.fingerprint, record.style, unnamed and run.folder


def base_run(run: Run, pack: Pack) -> Run | None:
    """The finished run of the stated base, unless there is none or the name fits several models."""
    found = []
    for folder, record in stored_records(pack):
        if (
            record.model == run.record.base
            and record.prompt_hash == pack.prompt_hash
            and record.sampling == pack.settings.protocol.sampling
            and (record.system_prompt, record.cot_hash) == (None, None)
            and set(record.prompt_ids) >= set(run.record.prompt_ids)
        ):
            with suppress(HarnessError):
                found.append(load_run(folder))
    finished = [other for other in found if is_reusable(other) and other.folder != run.folder]
    weights = set(map(_weights, finished))
    return max(finished, key=lambda other: other.planned) if len(weights) == 1 else None


def named_base(base: str | None) -> str | None:
    """A folder is named as a run names its model: by its whole path."""
    folder = user_path(base or "")
    return str(folder.resolve()) if base and folder.is_dir() else base or None


def _covers(stored: Setup, wanted: Setup) -> bool:
    same = stored.identity() | {name: wanted.identity()[name] for name in _MAY_DIFFER}
    return (
        same == wanted.identity()
        and stored.samples >= wanted.samples
        and set(stored.prompt_ids) >= set(wanted.prompt_ids)
    )
