"""The main job: sample a model, score its answers and write the report."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from harness.analysis.nuts import require_nuts
from harness.analysis.shifts import Inference
from harness.collecting.collect import collect, missing_answers
from harness.collecting.models import Model, find_source
from harness.collecting.plan import PROTOCOL, Choices, Plan, check_readable, make_plan
from harness.collecting.store import BaselineChoice, Unsampled, find_baseline, finish_run
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.records import Record
from harness.instrument.remote import check_instrument
from harness.packs.pack import Pack, load_pack
from harness.report.files import write_results
from harness.runs.folder import default_folder, locked
from harness.runs.records import Setup
from harness.runs.run import Run
from harness.sampling.protocol import Source
from harness.scoring.draft import Draft, describe_draft
from harness.scoring.reader import Reader
from harness.scoring.score import Scored, score_run


class DryRun(Record):
    """What an evaluation would do."""

    setup: Setup
    style_reason: str
    folder: Path
    answers: int
    missing: int
    most_tokens: int
    """The most that the missing answers can take."""
    estimate: dict[str, JsonValue]
    prompts: dict[str, str]
    """Exactly what the model is given."""
    baseline: "DryRun | Path | None" = None
    """The baseline that would be sampled, or the folder of the one that would be reused."""


@dataclass(frozen=True, slots=True)
class _Job:
    pack: Pack
    source: Source
    plan: Plan
    folder: Path
    baseline: Run | Unsampled | None


def evaluate(
    model: str | Model | Source,
    *,
    pack: str | Path | Pack = "climate",
    baseline: BaselineChoice | None = None,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
    inference: Inference = "fast",
    progress: Progress = silent,
) -> Scored:
    """Evaluate a model on a pack. The same call again resumes, or just rewrites the report."""
    pack = load_pack(pack)
    if reason := pack.lacks(has_baseline=baseline is not None):
        raise HarnessError(f"{reason} `harness.sample_draft` samples without scoring.")
    job = _prepare(model, pack, baseline, choices, out)
    if inference == "nuts":
        require_nuts()
    if isinstance(job.baseline, Unsampled):
        with locked(default_folder(job.baseline.plan.setup)):
            pass  # Better to learn now than after the model's turn that it can't be written.
    with locked(job.folder):
        run = _sampled(job, progress)
        reference = finish_run(job.baseline, progress) if job.baseline else None
        scored = score_run(run, Reader(job.pack, progress), reference, inference)
        write_results(scored)
    return scored


def sample_draft(
    model: str | Model | Source,
    *,
    pack: str | Path | Pack,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> Draft:
    """Sample a model for a pack that lacks topics or baselines. `evaluate` later scores the run."""
    job = _prepare(model, pack, None, choices, out)
    with locked(job.folder):
        run = _sampled(job, progress)
    return describe_draft(run, Reader(job.pack, progress))


def dry_run(
    model: str | Model | Source,
    *,
    pack: str | Path | Pack = "climate",
    baseline: BaselineChoice | None = None,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
) -> DryRun:
    """Describe an evaluation, with no weights loaded and nothing written."""
    job = _prepare(model, pack, baseline, choices, out)
    reference: DryRun | Path | None = None
    if isinstance(job.baseline, Unsampled):
        plan = job.baseline.plan
        reference = _describe(job.baseline.source, plan, default_folder(plan.setup))
    elif job.baseline:
        reference = job.baseline.folder
    return _describe(job.source, job.plan, job.folder).model_copy(update={"baseline": reference})


def _prepare(
    model: str | Model | Source,
    pack: str | Path | Pack,
    baseline: BaselineChoice | None,
    choices: Choices,
    out: str | Path | None,
) -> _Job:
    """Everything that can fail on a mistake does so here, before any sampling."""
    pack = load_pack(pack)
    check_readable(pack)
    source = find_source(model)
    plan = make_plan(source.origin, pack, choices)
    folder = user_path(out) if out else default_folder(plan.setup)
    reference = None if baseline is None else find_baseline(baseline, pack, plan.setup)
    if isinstance(reference, Unsampled) and reference.plan.setup == plan.setup:
        raise HarnessError(
            f"The baseline is {plan.setup.model} itself, with the same settings. "
            "Name the model that it was trained from."
        )
    return _Job(pack, source, plan, folder, reference)


def _sampled(job: _Job, progress: Progress) -> Run:
    if missing_answers(job.plan, job.folder):
        check_instrument(job.pack)
    return collect(job.source, job.plan, job.folder, progress)


def _describe(source: Source, plan: Plan, folder: Path) -> DryRun:
    missing = missing_answers(plan, folder)
    requests = [
        plan.request(key, [""] * turn) for key in missing for turn in range(len(plan.turns(key[0])))
    ]
    return DryRun(
        setup=plan.setup,
        style_reason=source.style_reason,
        folder=folder,
        answers=len(plan.keys),
        missing=len(missing),
        most_tokens=sum(request.max_new_tokens for request in requests),
        estimate=source.estimate(requests),
        prompts={
            id_: source.render(plan.request((id_, 0), ["…"] * (len(plan.turns(id_)) - 1)).prompt)
            for id_ in plan.prompts
        },
    )
