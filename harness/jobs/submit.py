"""Turning finished runs into leaderboard entries."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.entries.entry import DEFAULT_SUBMISSIONS, Details, Entry, StoredEntry, save_entry
from harness.entries.rules import check_frozen, privacy_faults, protocol_faults
from harness.jobs.own_pack import pack_of
from harness.packs.pack import Pack, load_pack
from harness.runs.run import (
    ANSWERS_FILE,
    Run,
    is_run,
    load_run,
    model_family,
    model_owner,
    publishable,
    short_name,
)
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_run
from harness.studies.study import STUDY_FILE, studied_runs

_UNSAID = Details()


def submit(
    run_or_study: str | Path,
    *,
    pack: str | Path | Pack | None = None,
    details: Details = _UNSAID,
    model: str | None = None,
    name: str | None = None,
    to: str | Path = DEFAULT_SUBMISSIONS,
    progress: Progress = silent,
) -> list[Path]:
    """Write an entry for a run, or for each of a study's, scored against the fixed baselines.

    `model` is the name to publish it under, and `name` its folder. Nothing is written unless every
    run can be an entry. Submitting the same answers again keeps the details not given anew.
    """
    listed = list(_runs(user_path(run_or_study)))
    pack = load_pack(pack or pack_of(listed[0][0].record))
    check_frozen(pack)
    baselines = {run.answers_hash for run in pack.baselines}
    listed = [(run, grouped) for run, grouped in listed if run.answers_hash not in baselines]
    if not listed:
        raise HarnessError(f"{run_or_study} is a baseline of the {pack.name} pack already.")
    if len(listed) > 1 and (name or model or details.billions or details.base):
        raise HarnessError(
            "--name, --model, --billions and --base are for one run, and this study has several. "
            "Submit it without them, and then each run's folder with its own."
        )
    runs = [_renamed(run, model) if model else run for run, _ in listed]
    entries: dict[Path, tuple[Run, Entry]] = {}
    for run, own_name, (_, grouped) in zip(runs, _names(runs), listed, strict=True):
        folder = user_path(to) / pack.name / short_name(name or own_name)
        entry = _entry(run, _earlier(folder), grouped, details)
        if faults := [*protocol_faults(run, pack), *privacy_faults(run, entry)]:
            raise HarnessError(f"{run.folder} can't be an entry. {' '.join(faults)}")
        if is_run(folder) and load_run(folder).answers_hash != run.answers_hash:
            raise HarnessError(
                f"{folder} is taken by other answers. Delete it to replace them, "
                f"or submit {run.folder} under another --name."
            )
        if (folder / ANSWERS_FILE).exists():
            raise HarnessError(
                f"{folder} is a run, which the entry would overwrite. Choose another with --to."
            )
        entries[folder] = run, entry
    reader = MentionReader(pack, progress)
    for folder, (run, entry) in entries.items():
        save_entry(score_run(run, reader), entry, folder)
    return list(entries)


def _runs(folder: Path) -> Iterator[tuple[Run, Details]]:
    """Each run, with how its study groups it."""
    if not (folder / STUDY_FILE).is_file():
        yield publishable(load_run(folder)), _UNSAID
        return
    for model in studied_runs(folder):
        if model.run is None:
            raise HarnessError(f"{folder} is a study of counts, and an entry needs answers.")
        grouped = {"family": model.family, "category": model.category}
        yield publishable(load_run(model.run)), _UNSAID.model_copy(update=grouped)


def _renamed(run: Run, model: str) -> Run:
    return replace(run, record=run.record.model_copy(update={"model": model}))


def _names(runs: list[Run]) -> list[str]:
    """Checkpoints of one model share its name, so their answers tell them apart."""
    names = [short_name(run.record.model) + ("-cot" if run.record.cot_hash else "") for run in runs]
    uses = Counter(map(str.lower, names))
    return [
        name if uses[name.lower()] == 1 else f"{name[:70]}-{run.answers_hash[:8]}"
        for name, run in zip(names, runs, strict=True)
    ]


def _earlier(folder: Path) -> Details:
    with suppress(HarnessError):
        return StoredEntry(folder).entry
    return _UNSAID


def _entry(run: Run, *said: Details) -> Entry:
    """What the run makes evident, overruled by each of these in turn."""
    model = run.record.model
    fields = {
        "organisation": model_owner(model),
        "family": model_family(model),
        "category": run.record.category,
        "base": run.record.base,
    }
    for details in said:
        fields |= details.model_dump(exclude_none=True, exclude_unset=True)
    return Entry.model_validate(fields)
