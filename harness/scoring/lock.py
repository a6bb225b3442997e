"""Whether a frozen pack is still as its lock records it."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from harness.core.files import read_bounded
from harness.packs.pack import (
    AUDIT_FILE,
    BASELINES_FOLDER,
    CARD_FILE,
    CLASSIFIER_FILE,
    SETTINGS_FILE,
    VALIDATION_FILE,
    Pack,
)
from harness.packs.taxonomy import REFERENCES_FILE, TOPICS_FILE
from harness.scoring.reader import MentionReader

# Runs, entries and a curator's notes may lie in the folder too, and are no part of the pack.
_LOCKED = (
    *(SETTINGS_FILE, CARD_FILE, CLASSIFIER_FILE),
    *(TOPICS_FILE, REFERENCES_FILE, AUDIT_FILE, VALIDATION_FILE),
    f"{BASELINES_FOLDER}/*/[!.]*.json*",
)


_BINARY_SUFFIXES = (".gz", ".safetensors")


def file_hashes(folder: Path) -> dict[str, str]:
    """The hash of each of a pack's own files, whatever its line ends and its compression."""
    hashes = {}
    for path in (path for part in _LOCKED for path in folder.glob(part) if path.is_file()):
        content = read_bounded(path)
        if path.suffix not in _BINARY_SUFFIXES:
            content = content.replace(b"\r\n", b"\n")
        hashes[path.relative_to(folder).as_posix()] = hashlib.sha256(content).hexdigest()[:16]
    return dict(sorted(hashes.items()))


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
        yield (
            "The hashes in the lock are not those of the pack's content, as this release reads it. "
            f"`harness pack freeze {pack.folder}` renews them."
        )
    for run in pack.baselines:
        if MentionReader(pack).stored(run) is None:
            yield f"The mentions of {run.folder.name} are from another version of the scoring."
