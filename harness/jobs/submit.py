"""Turning finished runs into leaderboard entries."""

from collections.abc import Iterator
from pathlib import Path

from harness.errors import HarnessError
from harness.jobs.study import load_study
from harness.packs.pack import Pack, load_pack
from harness.progress import Progress, silent
from harness.report.study import STUDY_FILE
from harness.runs.run import Run, is_run, load_run, model_family, publishable, short_name
from harness.scoring.entries import DEFAULT_SUBMISSIONS, Details, Entry, save_entry
from harness.scoring.reader import Reader
from harness.scoring.score import score_run
from harness.scoring.standing import off_protocol_reason

_UNSAID = Details()


def submit(
    run_or_study: str | Path,
    *,
    pack: str | Path | Pack | None = None,
    details: Details = _UNSAID,
    name: str | None = None,
    to: str | Path = DEFAULT_SUBMISSIONS,
    progress: Progress = silent,
) -> list[Path]:
    """Write an entry for a run, or for each of a study's, scored against the fixed baselines."""
    listed = list(_runs(Path(run_or_study).expanduser(), details))
    if name and len(listed) > 1:
        raise HarnessError("--name is for one run, and this study has several. Leave it out.")
    pack = load_pack(pack or listed[0][0].record.pack)
    if pack.version is None:
        raise HarnessError(
            f"The {pack.name} pack is not as it was frozen, so nobody could check the scores. "
            f"See `harness pack check {pack.folder}`."
        )
    baselines = {run.answers_hash for run in pack.baselines}
    listed = [(run, said) for run, said in listed if run.answers_hash not in baselines]
    if not listed:
        raise HarnessError(f"{run_or_study} is a baseline of the {pack.name} pack already.")
    reader = Reader(pack, progress)
    entries: dict[Path, tuple[Run, Details]] = {}
    for run, said in listed:
        reader.check_prompts(run)
        if reason := off_protocol_reason(run, pack):
            raise HarnessError(f"{run.folder} can't be an entry. {reason}")
        own_name = short_name(run.record.model) + ("-cot" if run.record.cot_hash else "")
        folder = Path(to).expanduser() / pack.name / short_name(name or own_name)
        if folder in entries or (is_run(folder) and load_run(folder).answers != run.answers):
            raise HarnessError(
                f"{folder} is taken by other answers. Submit {run.folder} under another --name."
            )
        entries[folder] = run, said
    for folder, (run, said) in entries.items():
        save_entry(score_run(run, reader), _entry(run, said), folder)
    return list(entries)


def _runs(folder: Path, details: Details) -> Iterator[tuple[Run, Details]]:
    if not (folder / STUDY_FILE).is_file():
        yield publishable(load_run(folder)), details
        return
    for model in load_study(folder).models:
        if model.run is None:
            raise HarnessError(f"{folder} is a study of counts, and an entry needs answers.")
        grouped = {"family": model.family, "category": model.category}
        yield publishable(load_run(model.run)), details.model_copy(update=grouped)


def _entry(run: Run, details: Details) -> Entry:
    model = run.record.model
    evident = {
        "organisation": model.rpartition("/")[0] or None,
        "family": model_family(model),
        "category": run.record.category,
    }
    return Entry.model_validate(evident | details.model_dump(exclude_none=True))
