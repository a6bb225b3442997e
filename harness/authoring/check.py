"""Checking that a pack is as it was frozen, and how well its instrument reads."""

from collections.abc import Iterator
from pathlib import Path

from harness.authoring.freeze import file_hashes
from harness.authoring.review import Review, review_pack
from harness.errors import HarnessError
from harness.packs.languages import check_language
from harness.packs.pack import Pack, load_pack
from harness.progress import Progress, silent
from harness.scoring.reader import Reader


class PackCheck(Review):
    """An edited pack is measured too, so that its maintainer can see what the edit does."""

    pack: str
    version: int | None
    pack_hash: str
    problems: tuple[str, ...]
    lacks: str | None
    """What a draft needs next."""


def check_pack(pack: str | Path | Pack, progress: Progress = silent) -> PackCheck:
    pack = load_pack(pack)
    check_language(pack.settings)
    problems = tuple(lock_problems(pack))
    review = Review()
    try:
        if pack.topics:
            review = review_pack(Reader(pack, progress), progress)
    except HarnessError as error:
        if not problems:
            raise
        problems += (str(error),)
    return PackCheck(
        pack=pack.name,
        version=pack.version,
        pack_hash=pack.hash,
        problems=problems,
        lacks=pack.lacks(),
        **dict(review),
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
