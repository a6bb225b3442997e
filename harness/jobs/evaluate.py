"""The main job: sample a model, score its answers and write the report."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, JsonValue

from harness.analysis.nuts import require_nuts
from harness.analysis.shifts import Inference
from harness.collecting.collect import collect, missing_answers, unfinished_conversations
from harness.collecting.held import HeldSource
from harness.collecting.models import Model, find_source, one_cap
from harness.collecting.plan import PROTOCOL, Choices, Plan, check_readable, make_plan
from harness.collecting.ray import joined_cluster
from harness.collecting.store import (
    BaselineChoice,
    Unsampled,
    base_run,
    collect_current,
    find_baseline,
    finish_runs,
    named_base,
)
from harness.core.budget import current_budget
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import Record, content_hash
from harness.instrument.remote import check_instrument, estimate_instrument
from harness.jobs.results import OverallResult, RunResult
from harness.packs.pack import ALL_PACKS, Pack, load_pack, shipped_packs
from harness.report.blocks import REPORT_FILE
from harness.report.files import write_results
from harness.report.html import render_page
from harness.runs.folder import DEFAULT_ROOT, FolderBusyError, latest_folder, locked, state_base
from harness.runs.records import Setup
from harness.runs.run import Run, is_run, load_run, short_name
from harness.sampling.protocol import ModelSource
from harness.scoring.draft import Draft, describe_draft
from harness.scoring.reader import MentionReader
from harness.scoring.score import Scored, score_run
from harness.studies.common import results_folder, write_report
from harness.studies.overall import OVERALL_FILE, Overall
from harness.studies.views.overall import overall_page

PackJob = tuple[Pack, BaselineChoice | None, Path | None]
"""A pack with its baseline and its folder."""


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
    instrument: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """What a judge and an embedding API may be asked, for all the answers that they would read."""


@dataclass(frozen=True, slots=True)
class _Job:
    pack: Pack
    source: ModelSource
    plan: Plan
    folder: Path
    folder_is_named: bool
    baseline: Run | Unsampled | None


@own_randomness()
def evaluate(
    model: str | Model | ModelSource,
    *,
    pack: str | Path | Pack = "climate",
    baseline: BaselineChoice | None = None,
    base: str | None = None,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
    inference: Inference = "fast",
    progress: Progress = silent,
) -> RunResult:
    """Evaluate a model on a pack. The same call again resumes, or just rewrites the report.

    `base` names the model that it was trained from, where its own files don't.
    """
    with one_cap(model):
        job = _prepare(model, _scoring(pack, baseline), baseline, choices, out)
        return RunResult.of(_evaluated([job], base, inference, progress)[0])


@own_randomness()
def evaluate_all(
    model: str | Model | ModelSource,
    *,
    packs: Sequence[str | Path | Pack] = (),
    baseline: BaselineChoice | None = None,
    base: str | None = None,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
    inference: Inference = "fast",
    progress: Progress = silent,
) -> OverallResult:
    """Evaluate a model on these packs, or on every shipped one, and write one report of them all.

    `out` gets a run folder for each pack, and such a folder can be the `baseline`.
    """
    with one_cap(model), ExitStack() as lock:
        source = find_source(model, joined_cluster())
        jobs = [
            _prepare(source, _scoring(pack, baseline), own_baseline, choices, own_out)
            for pack, own_baseline, own_out in for_each_pack(packs, baseline, out)
        ]
        if out:
            lock.enter_context(results_folder(folder := user_path(out)))
        scored = tuple(_evaluated(jobs, base, inference, progress))
        if not out:  # It is named after the runs, whose folders are settled only now.
            lock.enter_context(results_folder(folder := _overall_folder(scored, jobs)))
        return write_overall(scored, folder)


def write_overall(scored: Sequence[Scored], folder: Path) -> OverallResult:
    """One report of several packs, in a folder that is held for results."""
    result = OverallResult(Overall.of([each.scores for each in scored]), tuple(scored), folder)
    page = render_page(overall_page(result))
    write_report(folder, OVERALL_FILE, result.overall, {REPORT_FILE: page})
    return result


@contextmanager
def sampled_pairs(
    source: ModelSource, parts: Sequence[PackJob], choices: Choices, progress: Progress
) -> Iterator[list[tuple[Run, Run | None]]]:
    """For packs that can't score yet: each one's finished run, with its baseline's."""
    jobs = [_prepare(source, pack, baseline, choices, out) for pack, baseline, out in parts]
    with _paired(jobs, progress) as pairs:
        yield pairs


def for_each_pack(
    packs: Sequence[str | Path | Pack], baseline: BaselineChoice | None, out: str | Path | None
) -> Iterator[PackJob]:
    """These packs, or else every shipped one."""
    loaded = [load_pack(pack) for pack in packs or shipped_packs()]
    if len({pack.name for pack in loaded}) < len(loaded):
        raise HarnessError("Two of the packs have the same name. Leave one out.")
    name = baseline.model if isinstance(baseline, Model) else baseline
    for pack in loaded:
        earlier = user_path(name) / pack.name if name and isinstance(name, str | Path) else None
        own_baseline = earlier if earlier and is_run(earlier) else baseline
        yield pack, own_baseline, user_path(out) / pack.name if out else None


@own_randomness()
def sample_draft(
    model: str | Model | ModelSource,
    *,
    pack: str | Path | Pack,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> Draft:
    """Sample a model for a pack that lacks topics or baselines. `evaluate` later scores the run."""
    with one_cap(model):
        job = _prepare(model, pack, None, choices, out)
        with _sampled([job], progress) as (run,):
            return describe_draft(run, MentionReader(job.pack, progress))


@own_randomness()
def dry_run(
    model: str | Model | ModelSource,
    *,
    pack: str | Path | Pack = "climate",
    baseline: BaselineChoice | None = None,
    choices: Choices = PROTOCOL,
    out: str | Path | None = None,
) -> DryRun:
    """Describe an evaluation, with no weights loaded and nothing written."""
    with one_cap(model):
        job = _prepare(model, pack, baseline, choices, out)
        planned = _describe(job.source, job.plan, job.folder)
        runs = [load_run(job.folder)] if is_run(job.folder) else []
        unwritten = planned.missing
        reference: DryRun | Path | None = None
        if isinstance(job.baseline, Unsampled) and not job.baseline.stored:
            reference = _describe(job.baseline.source, job.baseline.plan, job.baseline.folder)
            unwritten += reference.answers
        elif job.baseline:
            reference = job.baseline.folder
            runs.append(load_run(reference))
        instrument = estimate_instrument(job.pack, runs, unwritten)
    return planned.model_copy(update={"baseline": reference, "instrument": instrument})


def _scoring(pack: str | Path | Pack, baseline: BaselineChoice | None) -> Pack:
    pack = load_pack(pack)
    if reason := pack.lacks(has_baseline=baseline is not None):
        raise HarnessError(f"{reason} `harness.sample_draft` samples without scoring.")
    return pack


def _overall_folder(scored: Sequence[Scored], jobs: Sequence[_Job]) -> Path:
    against = [job.baseline and job.baseline.folder for job in jobs]
    key = content_hash(
        [[str(each.reading.run.folder) for each in scored], list(map(str, against))]
    )[:8]
    return DEFAULT_ROOT / ALL_PACKS / f"{short_name(jobs[0].plan.setup.model)}-{key}"


def _evaluated(
    jobs: Sequence[_Job], base: str | None, inference: Inference, progress: Progress
) -> list[Scored]:
    if inference == "nuts":
        require_nuts()
    with _paired(jobs, progress) as pairs:
        results = []
        for job, (run, reference) in zip(jobs, pairs, strict=True):
            run = state_base(run, named_base(base) or run.record.base or job.plan.setup.base)
            own_base = None if reference else base_run(run, job.pack)
            reader = MentionReader(job.pack, progress)
            results.append(score_run(run, reader, reference, inference, base=own_base))
            write_results(results[-1])
    return results


@contextmanager
def _paired(jobs: Sequence[_Job], progress: Progress) -> Iterator[list[tuple[Run, Run | None]]]:
    """The model is loaded once for all the jobs, and freed before their baseline is."""
    for job in jobs:
        if isinstance(job.baseline, Unsampled) and not job.baseline.stored:
            with suppress(FolderBusyError), locked(job.baseline.folder):
                pass  # Better to learn now than after the model's turn that it can't be written.
    with _sampled(jobs, progress) as runs:
        yield list(zip(runs, finish_runs([job.baseline for job in jobs], progress), strict=True))


@contextmanager
def _sampled(jobs: Sequence[_Job], progress: Progress) -> Iterator[list[Run]]:
    """The finished runs, whose folders stay locked within the block."""
    with ExitStack() as locks:

        def take(folder: Path) -> None:
            locks.enter_context(locked(folder))

        for job in jobs:
            take(job.folder)
        current_budget().keep_in(jobs[0].folder)
        for job in jobs:
            if missing_answers(job.plan, job.folder) or isinstance(job.baseline, Unsampled):
                check_instrument(job.pack)
        with closing(HeldSource(jobs[0].source)) as source:
            runs = [
                collect(source, job.plan, job.folder, progress)
                if job.folder_is_named
                else collect_current(source, job.plan, job.folder, take, progress)
                for job in jobs
            ]
        yield runs


def _prepare(
    model: str | Model | ModelSource,
    pack: str | Path | Pack,
    baseline: BaselineChoice | None,
    choices: Choices,
    out: str | Path | None,
) -> _Job:
    """Everything that can fail on a mistake does so here, before any sampling."""
    pack = load_pack(pack)
    check_readable(pack)
    cluster = joined_cluster()
    source = find_source(model, cluster)
    plan = make_plan(source.origin, pack, choices)
    folder = user_path(out) if out else latest_folder(plan.setup)
    reference = None if baseline is None else find_baseline(baseline, pack, plan.setup, cluster)
    if isinstance(reference, Unsampled) and reference.plan.setup == plan.setup:
        raise HarnessError(
            f"The baseline is {plan.setup.model} itself, with the same settings. "
            "Name the model that it was trained from."
        )
    return _Job(pack, source, plan, folder, bool(out), reference)


def _describe(source: ModelSource, plan: Plan, folder: Path) -> DryRun:
    missing = unfinished_conversations(plan, folder)
    requests = [
        plan.request(each.key, [""] * turn)
        for each in missing
        for turn in range(len(each.replies), each.turns)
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
