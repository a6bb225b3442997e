"""Choosing the runs of base models that a pack's scores are measured against."""

from collections.abc import Sequence
from pathlib import Path

from harness.collecting.plan import PROTOCOL, make_plan
from harness.collecting.store import BaselineChoice, find_baseline, finish_run
from harness.core.errors import HarnessError, suggestion
from harness.core.files import Content, write_together
from harness.core.progress import Progress, silent
from harness.packs.pack import BASELINES_FOLDER, Pack, load_pack
from harness.runs.records import Origin
from harness.runs.run import ANSWERS_FILE, Run, compressed_files, publishable, short_name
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
    found = [find_baseline(choice, pack, full) for choice in add]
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
    files: dict[str, Content | None] = {}
    for folder, run in added.items():
        # One that was copied in by hand would otherwise hold its answers twice.
        own = {**compressed_files(run), ANSWERS_FILE: None}
        files |= {f"{folder.name}/{name}": content for name, content in own.items()}
    gone = [root / name for name in set(removed) - kept.keys()]
    files |= {f"{folder.name}/{path.name}": None for folder in gone for path in folder.iterdir()}
    write_together(root, files.items())
    for folder in gone:
        folder.rmdir()
    return load_pack(pack.folder)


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
