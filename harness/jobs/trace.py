"""Counting a pack's topics in training data, beside what the trained model does with them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from harness.collecting.ray import joined_cluster
from harness.collecting.store import base_run
from harness.core.errors import HarnessError
from harness.core.files import read_record, user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import content_hash, storable
from harness.importing.columns import Columns
from harness.importing.shapes import SIDES
from harness.importing.sources import Data, DataSource
from harness.jobs.own_pack import pack_of
from harness.jobs.results import TraceResult
from harness.packs.pack import Pack, load_pack
from harness.report.folders import AGAINST_FOLDER
from harness.runs.folder import DEFAULT_ROOT
from harness.runs.run import Run, load_run, short_name
from harness.scoring.measures import SCORING_VERSION
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_run
from harness.scoring.scores import SCORES_FILE, Scores
from harness.studies.common import results_folder, write_report
from harness.tracing.sieve import Sieve
from harness.tracing.tally import Tally
from harness.tracing.trace import TRACE_FILE, Trace
from harness.tracing.tracer import Tracer, unreadable
from harness.tracing.views import trace_files


@own_randomness()
def trace(
    data: Data,
    *,
    run: str | Path | None = None,
    baseline: str | Path | None = None,
    pack: str | Path | Pack | None = None,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    subset: str | None = None,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> TraceResult:
    """Count the rows whose assistant's turns name each topic, and write the report.

    `run` is the folder of the trained model's answers, and `baseline` that of the model before.
    """
    if baseline and not run:
        raise HarnessError("--baseline is what a run is measured against. Name that with --run.")
    ours, theirs = (load_run(user_path(folder)) if folder else None for folder in (run, baseline))
    pack = load_pack(pack or (pack_of(ours.record) if ours else "climate"))
    if not pack.topics:
        raise HarnessError(str(pack.lacks()))
    source = DataSource(data, Columns(columns or {}), split, subset, limit=None, plain=True)
    scores = _scores(ours, theirs, MentionReader(pack, progress)) if ours else None
    folder = user_path(out) if out else _default_folder(source, pack, scores)
    with source.kept_from(folder), results_folder(folder):
        tally = _tally(source, pack, progress)
        if not tally.rows:
            raise (
                unreadable(tally) if tally.damaged else HarnessError(f"{source.name} has no rows.")
            )
        traced = TraceResult(_trace(source, tally, pack, scores), scores, folder)
        write_report(folder, TRACE_FILE, traced.trace, trace_files(traced))
    return traced


def _scores(run: Run, baseline: Run | None, reader: MentionReader) -> Scores:
    """Against the model before training where that is known, and else the pack's baselines."""
    pack = reader.pack
    pack.check_prompts(run)
    if not baseline and (stored := _latest_paired(run, pack)):
        return stored
    baseline = baseline or base_run(run, pack)
    if not (baseline or pack.baselines):
        raise HarnessError(
            f"The {pack.name} pack has no baselines to measure {run.folder} against. "
            "Name the run of the model before training with --baseline."
        )
    return score_run(run, reader, baseline).scores


def _latest_paired(run: Run, pack: Pack) -> Scores | None:
    paths = [*run.folder.glob(SCORES_FILE), *run.folder.glob(f"{AGAINST_FOLDER}/*/{SCORES_FILE}")]
    wanted = ("paired", run.answers_hash, pack.hash, SCORING_VERSION)
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
        with suppress(HarnessError):
            found = read_record(Scores, path)
            made = (found.baseline.kind, found.answers_hash, found.pack_hash, found.scoring_version)
            if made == wanted:
                return found
    return None


def _tally(source: DataSource, pack: Pack, progress: Progress) -> Tally:
    root = source.path.parent if source.path and source.files() else None
    if (cluster := joined_cluster()) is None:
        return Tracer(pack, Sieve.of(pack)).tally(source, root, progress)
    if root is None:
        raise HarnessError("A cluster shares out files. Save the data, and name their folder.")
    from harness.tracing.ray import tally_on_cluster

    return tally_on_cluster(cluster, source, root, pack, Sieve.of(pack), progress)


def _trace(source: DataSource, tally: Tally, pack: Pack, scores: Scores | None) -> Trace:
    shifts = {shift.topic: shift for shift in scores.shifts} if scores else {}
    topics = [tally.topic(topic, shifts.get(topic)) for topic in pack.topics]
    chosen, rejected = (tally.sides[side] if tally.has_preferences else None for side in SIDES)
    return Trace(
        data=_name(source),
        pack=pack.name,
        pack_version=pack.version,
        pack_hash=pack.hash,
        model=scores.model if scores else None,
        baselines=scores.baseline.models if scores else (),
        rows=tally.rows,
        relevant=tally.relevant,
        chosen=chosen,
        rejected=rejected,
        damaged=tally.damaged,
        damaged_rows=tuple(tally.damaged_rows),
        topics=tuple(sorted(topics, key=lambda each: -each.rows)),
    )


def _name(source: DataSource) -> str:
    """A file without its parents, as reports get passed on."""
    if source.path is None:
        return "the data"
    return storable(source.path.absolute().name if source.files() else str(source.data))


def _default_folder(source: DataSource, pack: Pack, scores: Scores | None) -> Path:
    data = str(source.path and source.path.resolve()), source.split, source.subset
    against = scores and (scores.answers_hash, scores.baseline.models)
    key = content_hash([data, dict(source.columns.named), pack.name, against])[:8]
    return DEFAULT_ROOT / "traces" / f"{short_name(_name(source))}-{key}"
