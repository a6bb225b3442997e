"""Runs side by side, the first as the reference."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis.shifts import Inference
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import content_hash
from harness.jobs.own_pack import pack_of
from harness.jobs.results import ComparisonResult
from harness.packs.pack import Pack
from harness.report.labels import run_labels
from harness.runs.folder import DEFAULT_ROOT
from harness.runs.run import Run, load_run, short_name
from harness.scoring.reader import MentionReader
from harness.studies.common import results_folder, shared_prompts
from harness.studies.gate import Requirements
from harness.studies.members import Member
from harness.studies.series import Series, comparable_pack


@own_randomness()
def compare(
    runs: Sequence[str | Path],
    *,
    pack: str | Path | Pack | None = None,
    fail_under: float | None = None,
    max_lost: int | None = None,
    keep: Sequence[str] = (),
    out: str | Path | None = None,
    inference: Inference = "fast",
    progress: Progress = silent,
) -> ComparisonResult:
    """Compare run folders on the prompts that they share, and write a report. They are only read.

    With `fail_under`, `max_lost` or `keep`, each run but the first is gated: see
    `comparison.passed`.
    """
    if len(runs) < 2:
        raise HarnessError("A comparison needs two runs or more. Name the reference first.")
    loaded = [load_run(user_path(folder)) for folder in runs]
    for run in loaded:
        if run.record.pack != loaded[0].record.pack:
            raise HarnessError(
                f"{loaded[0].folder} answers the {loaded[0].record.pack} pack, and {run.folder} "
                f"the {run.record.pack} pack. Compare runs of one pack."
            )
    required = Requirements(fail_under=fail_under, max_lost=max_lost, keep=keep)
    pack = comparable_pack(pack or pack_of(loaded[0].record), required)
    for run in loaded:
        pack.check_prompts(run)
    prompts = shared_prompts(loaded)
    folder = user_path(out) if out else _default_folder(loaded)
    with results_folder(folder):
        reference, *others = map(Member, run_labels(loaded), loaded)
        series = Series(
            reference, MentionReader(pack, progress), prompts, folder, required, inference
        )
        for member in others:
            series.add(member)
        return ComparisonResult.of(series.report())


def _default_folder(runs: Sequence[Run]) -> Path:
    key = content_hash([str(run.folder.resolve()) for run in runs])[:8]
    return DEFAULT_ROOT / "comparisons" / f"{short_name(runs[-1].record.model)}-{key}"
