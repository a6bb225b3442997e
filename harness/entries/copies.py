"""Comparing entries' answers with those of other entries and of the baselines."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from harness.core.errors import HarnessError
from harness.core.locations import shipped
from harness.core.progress import Progress
from harness.entries.entry import StoredEntry
from harness.entries.rules import protocol_faults
from harness.entries.suspects import suspect_pairs
from harness.entries.wording import SharedAnswers, Wording, shared_answers
from harness.packs.pack import Pack

_SAME_SEED = "If both were really sampled, by the same or a close model, use another --seed."

_Role = Literal["baseline", "named", "beside", "published"]


class _Compared(NamedTuple):
    folder: Path
    role: _Role
    model: str
    wording: Wording
    proven: bool


def copy_faults(
    folders: list[Path], pack: Pack, is_proven: Callable[[StoredEntry], bool], progress: Progress
) -> dict[Path, list[str]]:
    """For these readable entries of one pack: whom each shares too many answers with.

    An entry whose model is known to have written it is never at fault.
    """
    runs = [
        _Compared(run.folder, "baseline", run.record.model, Wording.of(run), proven=True)
        for run in pack.baselines
    ]
    runs += _entries(folders, pack, is_proven, progress)
    faults: dict[Path, list[str]] = defaultdict(list)
    for places in sorted(suspect_pairs([run.wording for run in runs])):
        earlier, later = (runs[place] for place in places)
        blamable = [pair for pair in ((earlier, later), (later, earlier)) if _may_copy(*pair)]
        if blamable and (shared := shared_answers(later.wording, earlier.wording)).copied:
            for copy, original in blamable:
                faults[copy.folder].append(_fault(shared, original))
    return faults


def _entries(
    folders: list[Path], pack: Pack, is_proven: Callable[[StoredEntry], bool], progress: Progress
) -> Iterator[_Compared]:
    beside = _others({folder.resolve().parent for folder in folders}, folders)
    published = _others({shipped("submissions") / pack.name}, folders + beside)
    groups: dict[_Role, list[Path]] = {"published": published, "beside": beside, "named": folders}
    listed = [(folder, role) for role, group in groups.items() for folder in group]
    for done, (folder, role) in enumerate(listed):
        progress(f"Comparing {pack.name} entries", done, len(listed))
        # An entry that is unreadable or off protocol fails its own check.
        with suppress(HarnessError, OSError):
            stored = StoredEntry(folder)
            if not any(protocol_faults(stored.run, pack)):
                wording = Wording.of(stored.run)
                yield _Compared(folder, role, stored.record.model, wording, is_proven(stored))
    progress(f"Comparing {pack.name} entries", len(listed), len(listed))


def _others(parents: set[Path], known: list[Path]) -> list[Path]:
    seen = {folder.resolve() for folder in known}
    found = (path for parent in parents for path in parent.glob("*/"))
    return sorted(path for path in found if path.resolve() not in seen)


def _may_copy(run: _Compared, other: _Compared) -> bool:
    # A shipped entry of the same name or model is this very entry, as it was published.
    is_itself = other.role == "published" and (
        run.folder.resolve().name == other.folder.name or run.model == other.model
    )
    return run.role == "named" and not run.proven and not is_itself


def _fault(shared: SharedAnswers, original: _Compared) -> str:
    if original.role == "baseline":
        whose = f"the baseline {original.folder.name}, which is on the board already. Remove it."
    elif original.proven:
        whose = f"{original.folder}, which is known to be its own model's. Remove this entry."
    else:
        whose = f"{original.folder}. The files can't show which is the copy; remove whichever is."
    return (
        f"At least {shared.answers:,} answers, too many for chance, are the same or nearly so as "
        f"those of {whose} {_SAME_SEED} An entry that --replay reproduces is not held to this."
    )
