"""The run that `--baseline` names: a folder, a finished run of that model, or a new one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.collecting.collect import collect
from harness.collecting.held import HeldSource
from harness.collecting.models import LOCAL, Model, find_source
from harness.collecting.plan import Choices, Plan, make_plan
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.locations import shipped
from harness.core.progress import Progress
from harness.packs.pack import Pack
from harness.runs.folder import DEFAULT_ROOT, default_folder, locked
from harness.runs.records import Origin, RunRecord, Setup
from harness.runs.run import Run, is_run, load_record, load_run
from harness.sampling.protocol import Source

log = logging.getLogger(__name__)

BaselineChoice = str | Path | Model | Source
# A run in another precision, or with more answers, still samples the same model.
_MAY_DIFFER = ("dtype", "prompt_ids", "samples")


@dataclass(frozen=True, slots=True)
class Unsampled:
    source: Source
    plan: Plan


def find_baseline(choice: BaselineChoice, pack: Pack, of: Setup) -> Run | Unsampled:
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
    source = find_source(str(choice) if isinstance(choice, Path) else choice)
    plan = _baseline_plan(source.origin, pack, of)
    return finished_run(plan.setup, pack) or Unsampled(source, plan)


def _baseline_plan(origin: Origin, pack: Pack, of: Setup) -> Plan:
    """A mitigation is tried on the model alone: its baseline follows the protocol."""
    return make_plan(origin, pack, Choices(samples=of.samples, seed=of.seed or 0), of.prompt_ids)


def _is_unplaced(choice: BaselineChoice) -> bool:
    """Whether it is only a name, with no word on where that model is to run."""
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
    found = (finished_run(_baseline_plan(origin, pack, of).setup, pack) for origin in origins)
    runs = {run.folder: run for run in found if run}
    if not runs:
        raise HarnessError(
            f"The baseline {model.model} has no finished run here. Say where it runs: "
            f"--baseline-endpoint URL for a server, or --baseline-endpoint {LOCAL} to download it "
            "and run it here."
        )
    if len(runs) > 1:
        raise HarnessError(
            f"The baseline {model.model} could be any of {', '.join(map(str, runs))}, which differ "
            "in weights, server or style. Pass one of these folders as --baseline."
        )
    return next(iter(runs.values()))


def finish_run(baseline: Run | Unsampled, progress: Progress) -> Run:
    if isinstance(baseline, Run):
        return baseline
    folder = default_folder(baseline.plan.setup)
    with locked(folder):
        return collect(baseline.source, baseline.plan, folder, progress)


def finish_runs(runs: Sequence[Run | Unsampled | None], progress: Progress) -> list[Run | None]:
    """Runs of one model, which is loaded only once."""
    source = next((run.source for run in runs if isinstance(run, Unsampled)), None)
    with ExitStack() as stack:
        if source:
            held = stack.enter_context(closing(HeldSource(source)))
            runs = [
                Unsampled(held, run.plan) if isinstance(run, Unsampled) else run for run in runs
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
    runs = []
    for folder, record in stored_records(pack):
        if _covers(record, wanted) and not (same_dtype and record.dtype != wanted.dtype):
            with suppress(HarnessError):
                runs.append(load_run(folder))
    best = max((run for run in runs if run.finished), key=lambda run: run.planned, default=None)
    if best and wanted.endpoint:
        log.warning(
            "Reusing %s from %s. If the server has other weights under the same name since then, "
            "move that folder away.",
            best.folder,
            best.record.date,
        )
    return best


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
    finished = [other for other in found if other.finished and other.folder != run.folder]
    weights = {(r.record.revision, r.record.fingerprint, r.record.style) for r in finished}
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
