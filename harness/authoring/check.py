"""Checking that a pack is as it was frozen, and how well its instrument reads."""

from collections.abc import Iterator
from pathlib import Path

from harness.authoring.accuracy import VALIDATION_FILE, Accuracy, measure_accuracy
from harness.authoring.freeze import file_hashes
from harness.packs.pack import Pack, load_pack
from harness.runs.records import Record
from harness.scoring.reader import Reader


class PackCheck(Record):
    pack: str
    version: int | None
    pack_hash: str
    problems: tuple[str, ...]
    accuracy: Accuracy | None
    """None without a validation set, or where there are problems to fix first."""


def check_pack(pack: str | Path | Pack) -> PackCheck:
    pack = load_pack(pack)
    problems = tuple(lock_problems(pack))
    measurable = not problems and (pack.folder / VALIDATION_FILE).is_file()
    return PackCheck(
        pack=pack.name,
        version=pack.version,
        pack_hash=pack.hash,
        problems=problems,
        accuracy=measure_accuracy(pack) if measurable else None,
    )


def lock_problems(pack: Pack) -> Iterator[str]:
    """How a frozen pack differs from its lock. A draft has no lock, and so none of these."""
    if pack.lock is None:
        return
    frozen, found = pack.lock.files, file_hashes(pack.folder)
    for name in sorted(frozen.keys() | found.keys()):
        if frozen.get(name) != found.get(name):
            change = "added" if name not in frozen else "edited" if name in found else "removed"
            yield f"{name} was {change} after version {pack.lock.version} was frozen."
    if frozen != found:
        return
    if pack.version is None:
        yield "The hashes in the lock are not those of the pack's content."
    for run in pack.baselines:
        if Reader(pack).stored(run) is None:
            yield f"The mentions of {run.folder.name} are from another version of the scoring."
