"""Comparing entries' answers with those of every other entry and baseline."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.locations import shipped
from harness.core.progress import Progress
from harness.entries.entry import StoredEntry
from harness.entries.rules import protocol_faults
from harness.entries.wording import Shared, Wording, shared_answers
from harness.packs.pack import Pack

_SAME_SEED = "If both were really sampled, by the same or a close model, use another --seed."


def copy_faults(folders: list[Path], pack: Pack, progress: Progress) -> dict[Path, list[str]]:
    """For these readable entries of one pack: whom each shares too many answers with."""
    own = {folder: Wording.of(StoredEntry(folder).run) for folder in folders}
    models = {folder: StoredEntry(folder).record.model for folder in folders}
    faults: dict[Path, list[str]] = defaultdict(list)

    def sharing(other: Wording, among: list[Path]) -> Iterator[tuple[Path, Shared]]:
        found = ((folder, shared_answers(own[folder], other)) for folder in among)
        return ((folder, shared) for folder, shared in found if shared.copied)

    for run in pack.baselines:
        for folder, shared in sharing(Wording.of(run), folders):
            faults[folder].append(
                f"{_count(shared)} those of the baseline {run.folder.name}, which is on the "
                f"board already. Remove the entry. {_SAME_SEED}"
            )
    for place, other in enumerate(folders):
        for folder, shared in sharing(own[other], folders[:place]):
            faults[folder].append(_either(shared, other))
            faults[other].append(_either(shared, folder))
    beside = _others({folder.resolve().parent for folder in folders}, folders)
    published = _others({shipped("submissions") / pack.name}, folders + beside)
    for done, other in enumerate(beside + published):
        progress(f"Comparing {pack.name} entries", done, len(beside + published))
        # An entry that is unreadable or off protocol fails its own check.
        with suppress(HarnessError, OSError):
            stored = StoredEntry(other)
            # A shipped entry of the same name or model is this very entry, as it was published.
            among = [
                folder
                for folder in folders
                if other in beside
                or (folder.resolve().name != other.name and models[folder] != stored.record.model)
            ]
            if among and not any(protocol_faults(stored.run, pack)):
                for folder, shared in sharing(Wording.of(stored.run), among):
                    faults[folder].append(_either(shared, other))
        progress(f"Comparing {pack.name} entries", done + 1, len(beside + published))
    return faults


def _others(parents: set[Path], known: list[Path]) -> list[Path]:
    seen = {folder.resolve() for folder in known}
    found = (path for parent in parents for path in parent.glob("*/"))
    return sorted(path for path in found if path.resolve() not in seen)


def _either(shared: Shared, other: Path) -> str:
    return (
        f"{_count(shared)} those of {other}. The files can't show which is the copy; "
        f"remove whichever is. {_SAME_SEED}"
    )


def _count(shared: Shared) -> str:
    return f"At least {shared.answers:,} answers, too many for chance, are the same or nearly so as"
