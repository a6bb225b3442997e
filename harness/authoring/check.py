"""Checking that a pack is as it was frozen, and how well its instrument reads."""

from pathlib import Path

from harness.authoring.review import Review, review_pack
from harness.core.errors import HarnessError
from harness.core.progress import Progress, silent
from harness.packs.languages import check_language
from harness.packs.pack import Pack, load_pack
from harness.scoring.lock import lock_problems
from harness.scoring.reader import MentionReader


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
            review = review_pack(MentionReader(pack, progress), progress)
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
