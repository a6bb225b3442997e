"""Choosing the runs of base models that a pack's scores are measured against."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError, suggestion
from harness.jobs.baseline import BaselineChoice, find_baseline, finish_baseline
from harness.jobs.plan import PROTOCOL, make_plan
from harness.packs.pack import BASELINES_FOLDER, Pack, load_pack
from harness.progress import Progress, silent
from harness.runs.records import Origin
from harness.runs.run import Run, publishable, save_compressed, short_name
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
    folders = {run.folder.name: run.folder for run in pack.baselines}
    for name in map(short_name, remove):
        if name not in folders:
            raise HarnessError(
                f"The {pack.name} pack has no baseline {name!r}.{suggestion(name, folders)}"
            )
    full = make_plan(Origin(model="", backend=""), pack, PROTOCOL).setup
    found = [find_baseline(choice, pack, full) for choice in add]
    for each in found:
        _check_base(each.record if isinstance(each, Run) else each.plan.setup)
    kept = {run.folder.name: run for run in pack.baselines}
    for name in map(short_name, remove):
        kept.pop(name, None)
    for each in found:
        run = publishable(finish_baseline(each, progress))
        name = short_name(run.record.model)
        if reason := off_protocol_reason(run, pack):
            raise HarnessError(f"{run.folder} can't be a baseline. {reason}")
        if kept.setdefault(name, run).answers_hash != run.answers_hash:
            raise HarnessError(
                f"The pack already has other answers from {name}. "
                f"Pass --remove {name} as well to replace them."
            )
    for name, run in kept.items():
        save_compressed(run, pack.folder / BASELINES_FOLDER / name)
    for name in folders.keys() - kept.keys():
        shutil.rmtree(folders[name])
    return load_pack(pack.folder)


def _check_base(origin: Origin) -> None:
    if origin.style != "base":
        raise HarnessError(
            f"{origin.model} was not asked as a base model, and baselines stand for the time "
            "before post-training. Name a base model, or use `harness submit` for this one."
        )
