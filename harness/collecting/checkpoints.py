"""The checkpoints of one training run, in order: a trainer's folder, or a hub model's revisions."""

import logging
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import list_repo_refs

from harness.collecting.models import Model
from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.hub import hub_or_cache
from harness.sampling.local.checkpoint import Checkpoint, find_checkpoint, holds_model

log = logging.getLogger(__name__)

_STEP = re.compile(r"(?:step|checkpoint|ckpt|iter)s?[-_= ]?(\d+)|^(\d+)$", re.IGNORECASE)
# The trainer writes this file last, and some of its releases first write under a temporary name.
_TRAINER_STATE, _UNFINISHED = "trainer_state.json", "tmp-"
_MERGE = (
    "Merge sharded weights into transformers format first, with `accelerate merge-weights` or "
    "DeepSpeed's zero_to_fp32.py, and put the model's config.json beside them."
)


class SavedCheckpoint(NamedTuple):
    name: str
    model: Model
    step: int | None
    """None for every checkpoint, unless all their names give steps, in rising order."""


def saved_checkpoints(of: Model, revisions: Sequence[str] = ()) -> list[SavedCheckpoint]:
    """`revisions` are taken in the order given, and each may be a pattern such as step*000."""
    folder = user_path(of.model)
    if not folder.is_dir():
        changes = {name: {"revision": name} for name in _revisions(of.model, revisions)}
    elif revisions:
        raise HarnessError(f"{folder} is a folder, which has no revisions. Leave out --revision.")
    else:
        changes = {path.name: {"model": str(path)} for path in _folders(folder)}
    steps = [step for name in changes if (step := _step(name)) is not None]
    rising = len(steps) == len(changes) and all(a < b for a, b in pairwise(steps))
    return [
        SavedCheckpoint(name, of.model_copy(update=change), _step(name) if rising else None)
        for name, change in changes.items()
    ]


def stated_base(of: Model, first: Model) -> Model | None:
    """The model under the first checkpoint's adapter, or else the one that a model card names."""
    checkpoint = find_checkpoint(first.model, first.revision)
    if checkpoint.base and checkpoint.base.name != checkpoint.name:
        exact = {"revision": checkpoint.base.revision}
        return of.beside(checkpoint.base.name).model_copy(update=exact)
    name = checkpoint.stated_base()
    if not name and (folder := user_path(of.model)).is_dir():
        # TRL writes one card for the whole training, beside its checkpoints.
        name = Checkpoint(str(folder), None, None, None).stated_base()
    return of.beside(name) if name else None


def _folders(folder: Path) -> list[Path]:
    inside = {
        path.name: path
        for path in folder.iterdir()
        if path.is_dir() and not path.name.startswith((".", _UNFINISHED))
    }
    models = [name for name, path in inside.items() if holds_model(path)]
    names = _stepped(models) or sorted(filter(re.compile(r"\d").search, models), key=_natural)
    others = sorted(set(_stepped(list(inside))) - set(models), key=_natural)
    if not names:
        raise _no_checkpoints(folder, others)
    found = [inside[name] for name in names]
    if (found[0] / _TRAINER_STATE).exists() and not (found[-1] / _TRAINER_STATE).exists():
        log.warning("Left out %s, which the trainer has not finished saving.", found.pop())
    for name in others:
        log.warning("Left out %s, which holds no model yet. %s", inside[name], _MERGE)
    for name in sorted(set(models) - set(names)):
        log.warning("Left out %s, whose name gives no step.", inside[name])
    return found


def _no_checkpoints(folder: Path, unreadable: Sequence[str]) -> HarnessError:
    if unreadable:
        return HarnessError(f"{folder / unreadable[0]} holds no model that can be loaded. {_MERGE}")
    if holds_model(folder):
        return HarnessError(
            f"{folder} is one model, with no checkpoints inside it. Name the folder that holds "
            f"them all, or run `harness eval --model {folder}`."
        )
    return HarnessError(
        f"{folder} holds no checkpoints. Name a trainer's output folder, which has folders such "
        "as checkpoint-500."
    )


def _revisions(model: str, asked: Sequence[str]) -> list[str]:
    patterns = [each for each in asked if set(each) & set("*?[")]
    offered = _offered(model) if patterns or not asked else []
    names = [] if asked else _stepped(offered)
    for each in asked:
        found = [name for name in offered if fnmatchcase(name, each)]
        if each in patterns and not found:
            raise HarnessError(f"No branch or tag of {model} matches {each!r}. Check the pattern.")
        names += found if each in patterns else [each]
    if not names:
        raise HarnessError(
            f"{model} has no branches or tags with a step in their name. Name its revisions in "
            "order, each with --revision."
        )
    return list(dict.fromkeys(names))


def _offered(model: str) -> list[str]:
    try:
        with hub_or_cache(model):
            refs = list_repo_refs(model)
    except Exception as error:  # The HTTP library's errors differ between releases of the client.
        find_checkpoint(model)  # This names the cause, if the model itself can't be found.
        raise HarnessError(
            f"Cannot list the revisions of {model}. Check the network, or name them in order, "
            "each with --revision."
        ) from error
    return sorted((ref.name for ref in (*refs.branches, *refs.tags)), key=_natural)


def _stepped(names: Sequence[str]) -> list[str]:
    return sorted((name for name in names if _step(name) is not None), key=_natural)


def _step(name: str) -> int | None:
    found = _STEP.search(name)
    return int(found[1] or found[2]) if found else None


def _natural(name: str) -> list[int | str]:
    """Puts checkpoint-900 before checkpoint-1000, and all of stage1 before stage2."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
