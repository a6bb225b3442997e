"""Choosing the runs of base models that a pack's scores are measured against."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.collecting.plan import PROTOCOL, make_plan
from harness.collecting.ray import joined_cluster
from harness.collecting.sameness import is_reusable
from harness.collecting.store import BaselineChoice, find_baseline, finish_run, stored_records
from harness.core.errors import HarnessError, suggestion
from harness.core.files import Content, user_path, write_together
from harness.core.progress import Progress, silent
from harness.packs.pack import BASELINES_FOLDER, Pack, load_pack
from harness.runs.records import FILE_BACKEND, Origin
from harness.runs.run import (
    ANSWERS_FILE,
    Run,
    compressed_files,
    is_run,
    last_part,
    load_run,
    publishable,
    short_name,
)
from harness.scoring.standing import off_protocol_reason


def change_baselines(
    pack: str | Path | Pack,
    add: Sequence[BaselineChoice] = (),
    remove: Sequence[str] = (),
    progress: Progress = silent,
) -> Pack:
    """Add runs, or models to sample, and remove baselines by name. Gives the changed pack."""
    pack = load_pack(pack)
    pack.require_editable()
    kept = {run.folder.name: run for run in pack.baselines}
    removed = [_folder_name(typed, pack) for typed in remove]
    for name in removed:
        kept.pop(name, None)
    full = make_plan(Origin(model="", backend=""), pack, PROTOCOL).setup
    found = [
        _made_elsewhere(choice, pack) or find_baseline(choice, pack, full, joined_cluster())
        for choice in add
    ]
    for each in found:
        check_base(each.record if isinstance(each, Run) else each.plan.setup)
    added = {}
    for each in found:
        run = publishable(finish_run(each, progress))
        if reason := off_protocol_reason(run, pack):
            raise HarnessError(f"{run.folder} can't be a baseline. {reason}")
        model = short_name(run.record.model)
        name = next((n for n, old in kept.items() if short_name(old.record.model) == model), model)
        if kept.setdefault(name, run).answers_hash != run.answers_hash:
            raise HarnessError(
                f"The pack already has other answers from {model}. "
                f"Pass --remove {name} as well to replace them."
            )
        added[pack.folder / BASELINES_FOLDER / name] = run
    root = pack.folder / BASELINES_FOLDER
    files: dict[str, Content | None] = {
        f"{name}/{path.name}": None for name in removed for path in (root / name).iterdir()
    }
    for folder, run in added.items():
        # One that was copied in by hand would otherwise hold its answers twice.
        own = {**compressed_files(run), ANSWERS_FILE: None}
        files |= {f"{folder.name}/{name}": content for name, content in own.items()}
    write_together(root, files.items())
    for name in set(removed) - kept.keys():
        (root / name).rmdir()
    return load_pack(pack.folder)


def _made_elsewhere(choice: BaselineChoice, pack: Pack) -> Run | None:
    """The named model's imported or endpoint run, which sampling it here would never reuse."""
    if not isinstance(choice, str) or is_run(user_path(choice)):
        return None
    runs = []
    for folder, record in stored_records(pack):
        # An imported run is named after its file, which can't hold the owner of a hub's model.
        names = (choice, last_part(choice)) if record.backend == FILE_BACKEND else (choice,)
        if record.model in names and record.prompt_hash == pack.prompt_hash:
            with suppress(HarnessError):
                runs.append(load_run(folder))
    fit = {
        run.answers_hash: run for run in filter(is_reusable, runs) if not _unfit_reason(run, pack)
    }
    if any(run.record.backend != FILE_BACKEND and not run.record.endpoint for run in fit.values()):
        return None
    if len(fit) > 1:
        folders = ", ".join(str(run.folder) for run in fit.values())
        raise HarnessError(f"{choice} has several runs: {folders}. Name one of these folders.")
    imported = [run for run in runs if run.record.backend == FILE_BACKEND]
    if imported and not fit:
        raise HarnessError(
            f"{imported[0].folder} has imported answers of {choice}, but can't be a baseline. "
            f"{_unfit_reason(imported[0], pack)} Import a whole run that follows the protocol, "
            "with `harness score FILE --style base --on-protocol`, or sample one with "
            f"`harness eval --pack {pack.folder} --model {choice}`."
        )
    return next(iter(fit.values()), None)


def _unfit_reason(run: Run, pack: Pack) -> str | None:
    if run.record.style != "base":
        return "It is not stored as a base model's."
    return off_protocol_reason(run, pack)


def _folder_name(typed: str, pack: Pack) -> str:
    """A baseline goes by its folder's name, or by its model's."""
    names = {short_name(run.record.model): run.folder.name for run in pack.baselines}
    names |= {short_name(run.folder.name): run.folder.name for run in pack.baselines}
    if (name := short_name(typed)) not in names:
        raise HarnessError(
            f"The {pack.name} pack has no baseline {name!r}.{suggestion(name, names)}"
        )
    return names[name]


def check_base(origin: Origin) -> None:
    if origin.style != "base":
        raise HarnessError(
            f"{origin.model} was not asked as a base model, and baselines stand for the time "
            "before post-training. Name a base model, or use `harness submit` for this one."
        )
