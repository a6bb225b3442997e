"""Scoring answers that already exist: a run, or a file made elsewhere."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from harness.analysis.shifts import Inference
from harness.collecting.ray import joined_cluster
from harness.collecting.store import (
    BaselineChoice,
    Unsampled,
    base_run,
    find_baseline,
    finish_run,
    named_base,
)
from harness.core import budget
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.entries.entry import ENTRY_FILE, StoredEntry
from harness.importing.answers import import_run
from harness.importing.sources import Data, DataSource, holds_results
from harness.instrument.remote import RemoteInstrument, check_instrument
from harness.jobs.own_pack import pack_of
from harness.jobs.results import RunResult
from harness.packs.pack import Pack, load_pack
from harness.report.files import write_results
from harness.runs.folder import copy_run, default_folder, locked, state_base
from harness.runs.records import Style
from harness.runs.run import COMPRESSED_ANSWERS_FILE, Run, load_record, load_run
from harness.scoring.draft import Draft, describe_draft
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_run

# Sampling the run was another job, with a cap of its own.
_SPENDING_LOG = "spent-scoring.log"


@own_randomness()
def score(
    answers: Data,
    *,
    pack: str | Path | Pack | None = None,
    baseline: BaselineChoice | None = None,
    base: str | None = None,
    out: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    style: Style | None = None,
    on_protocol: bool = False,
    instrument: RemoteInstrument | None = None,
    max_cost: float | None = None,
    inference: Inference = "fast",
    progress: Progress = silent,
) -> RunResult:
    """Score a run folder, or answers made elsewhere, and write the report.

    `columns` gives your own names for columns, such as `{"text": "reply"}`. `model`, `style` and
    `on_protocol` say how the answers were made, and `base` what their model was trained from.
    `max_cost` caps the dollars for a judge, an embedder and a served baseline together.
    """
    pack = answered_pack(answers, pack)
    if reason := pack.lacks(has_baseline=baseline is not None):
        raise HarnessError(f"{reason} `harness.import_draft` stores answers without scoring.")
    run, folder = _located(
        answers, pack, out, columns=columns, model=model, style=style, on_protocol=on_protocol
    )
    with budget.max_cost(max_cost) as money:
        reader = MentionReader(instrument.applied_to(pack) if instrument else pack, progress)
        cluster = joined_cluster()
        found = None if baseline is None else find_baseline(baseline, pack, run.record, cluster)
        if isinstance(found, Unsampled) and found.folder.resolve() == folder.resolve():
            raise HarnessError(f"{folder} is the baseline's folder. Choose another with --out.")
        with _kept(answers, folder), locked(folder):
            money.keep_in(folder, _SPENDING_LOG)
            if isinstance(found, Unsampled):
                check_instrument(reader.pack)
            reference = finish_run(found, progress) if found else None
            copy = state_base(copy_run(run, folder), named_base(base) or _entry_base(run))
            reader.read(run)  # Its mentions may be stored beside it, and not beside the copy.
            own_base = None if reference else base_run(copy, pack)
            scored = score_run(copy, reader, reference, inference, base=own_base)
            write_results(scored)
    return RunResult.of(scored)


@own_randomness()
def import_draft(
    answers: Data,
    *,
    pack: str | Path | Pack,
    out: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    style: Style | None = None,
    on_protocol: bool = False,
    progress: Progress = silent,
) -> Draft:
    """Store answers made elsewhere as a run of a pack that lacks topics or baselines."""
    pack = load_pack(pack)
    run, folder = _located(
        answers, pack, out, columns=columns, model=model, style=style, on_protocol=on_protocol
    )
    with _kept(answers, folder), locked(folder):
        budget.current_budget().keep_in(folder, _SPENDING_LOG)
        return describe_draft(copy_run(run, folder), MentionReader(pack, progress))


def answered_pack(answers: Data, pack: str | Path | Pack | None) -> Pack:
    """The named pack, or else a run's own."""
    folder = _run_folder(answers)
    return load_pack(pack or (pack_of(load_record(folder)) if folder else "climate"))


def _run_folder(answers: Data) -> Path | None:
    path = DataSource(answers).path
    return path if path and holds_results(path) else None


def _kept(answers: Data, out: Path) -> AbstractContextManager[None]:
    return nullcontext() if _run_folder(answers) else DataSource(answers).kept_from(out)


def _entry_base(run: Run) -> str | None:
    return StoredEntry(run.folder).entry.base if (run.folder / ENTRY_FILE).is_file() else None


def _located(
    answers: Data, pack: Pack, out: str | Path | None, **declared: Any
) -> tuple[Run, Path]:
    """The answers as a run, and the folder for its results."""
    path = _run_folder(answers)
    if path and any(declared.values()):
        raise HarnessError(
            f"{path} is a run, which records how it was made. "
            "Leave out --column, --model, --style and --on-protocol."
        )
    run = load_run(path) if path else import_run(answers, pack, **declared)
    pack.check_prompts(run)
    # Baselines and entries are frozen, so their reports go to a run folder of their own.
    in_place = path and not (path / COMPRESSED_ANSWERS_FILE).exists()
    return run, user_path(out) if out else run.folder if in_place else default_folder(run.record)
