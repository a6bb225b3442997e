"""Scoring answers that already exist: a run, or a file made elsewhere."""

from pathlib import Path

from harness.analysis.shifts import Inference
from harness.collecting.collect import library_versions, today
from harness.collecting.store import BaselineChoice, base_run, find_baseline, finish_run, named_base
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.randomness import own_randomness
from harness.core.records import content_hash, storable
from harness.entries.entry import ENTRY_FILE, StoredEntry
from harness.importing.answers import read_file
from harness.instrument.remote import RemoteInstrument
from harness.packs.pack import Pack, load_pack
from harness.report.files import write_results
from harness.runs.folder import copy_run, default_folder, locked, state_base
from harness.runs.records import FILE_BACKEND, RunRecord, Style
from harness.runs.run import COMPRESSED_ANSWERS_FILE, Run, load_record, load_run
from harness.scoring.draft import Draft, describe_draft
from harness.scoring.reader import Reader
from harness.scoring.score import Scored, score_run


@own_randomness()
def score(
    answers: str | Path,
    *,
    pack: str | Path | Pack | None = None,
    baseline: BaselineChoice | None = None,
    base: str | None = None,
    out: str | Path | None = None,
    model: str | None = None,
    style: Style | None = None,
    on_protocol: bool = False,
    instrument: RemoteInstrument | None = None,
    inference: Inference = "fast",
    progress: Progress = silent,
) -> Scored:
    """Score a run folder, or a JSON Lines or CSV file, and write its report.

    `model`, `style` and `on_protocol` say how a file's answers were made. `base` names the
    model that theirs was trained from.
    """
    pack = answered_pack(answers, pack)
    if reason := pack.lacks(has_baseline=baseline is not None):
        raise HarnessError(f"{reason} `harness.import_draft` stores answers without scoring.")
    run, folder = _located(answers, pack, out, model, style, on_protocol)
    reader = Reader(instrument.applied_to(pack) if instrument else pack, progress)
    found = None if baseline is None else find_baseline(baseline, pack, run.record)
    with locked(folder):
        reference = finish_run(found, progress) if found else None
        copy = state_base(copy_run(run, folder), named_base(base) or _entry_base(run))
        reader.read(run)  # Its mentions may be stored beside it, and not beside the copy.
        own_base = None if reference else base_run(copy, pack)
        scored = score_run(copy, reader, reference, inference, base=own_base)
        write_results(scored)
    return scored


@own_randomness()
def import_draft(
    answers: str | Path,
    *,
    pack: str | Path | Pack,
    out: str | Path | None = None,
    model: str | None = None,
    style: Style | None = None,
    on_protocol: bool = False,
    progress: Progress = silent,
) -> Draft:
    """Store answers made elsewhere as a run of a pack that lacks topics or baselines."""
    pack = load_pack(pack)
    run, folder = _located(answers, pack, out, model, style, on_protocol)
    with locked(folder):
        return describe_draft(copy_run(run, folder), Reader(pack, progress))


def answered_pack(answers: str | Path, pack: str | Path | Pack | None) -> Pack:
    """The named pack, or else a run's own."""
    path = user_path(answers)
    return load_pack(pack or (load_record(path).pack if path.is_dir() else "climate"))


def _entry_base(run: Run) -> str | None:
    return StoredEntry(run.folder).entry.base if (run.folder / ENTRY_FILE).is_file() else None


def _located(
    answers: str | Path,
    pack: Pack,
    out: str | Path | None,
    model: str | None,
    style: Style | None,
    on_protocol: bool,
) -> tuple[Run, Path]:
    """The answers as a run, and the folder for its results."""
    path = user_path(answers)
    if path.is_dir() and (model or style or on_protocol):
        raise HarnessError(
            f"{path} is a run, which records how it was made. "
            "Leave out --model, --style and --on-protocol."
        )
    run = load_run(path) if path.is_dir() else _imported(path, pack, model, style, on_protocol)
    pack.check_prompts(run)
    # Baselines and entries are frozen, so their reports go to a run folder of their own.
    in_place = path.is_dir() and not (path / COMPRESSED_ANSWERS_FILE).exists()
    return run, user_path(out) if out else path if in_place else default_folder(run.record)


def _imported(
    path: Path, pack: Pack, model: str | None, style: Style | None, on_protocol: bool
) -> Run:
    found = read_file(path, pack)
    answers = tuple(sorted(found.answers, key=lambda answer: answer.key))
    record = RunRecord(
        model=storable(model or found.model or path.stem),
        backend=FILE_BACKEND,
        fingerprint=content_hash([answer.model_dump() for answer in answers]),
        style=style or found.style,
        pack=pack.name,
        prompt_hash=pack.prompt_hash,
        prompt_ids=tuple(dict.fromkeys(answer.prompt_id for answer in answers)),
        samples=max(answer.sample for answer in answers) + 1,
        sampling=pack.settings.protocol.sampling if on_protocol else None,
        seed=None,
        deviations=found.marks,
        libraries=library_versions(),
        date=today(),
    )
    return Run(path, record, answers)
