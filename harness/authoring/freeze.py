"""Freezing a pack: storing what is slow to derive, and locking all of it."""

import hashlib
from pathlib import Path

from harness.authoring.card import CARD_FILE, pack_card
from harness.authoring.review import review_pack
from harness.errors import HarnessError
from harness.jobs.draft import unscorable_reason
from harness.packs.pack import LOCK_FILE, Lock, Pack, load_pack
from harness.progress import Progress, silent
from harness.runs.files import read_bounded, write_atomically, write_record
from harness.scoring.health import measure_health
from harness.scoring.mentions import MENTIONS_FILE
from harness.scoring.reader import Reader
from harness.scoring.standing import decide_standing

_TEXT_SUFFIXES = {".toml", ".csv", ".json", ".jsonl", ".md"}
_DATA_SUFFIXES = (_TEXT_SUFFIXES - {".md"}) | {".gz", ".npy", ".npz", ".safetensors"}


def freeze_pack(pack: str | Path | Pack, progress: Progress = silent) -> Lock:
    """Lock a pack and write its card.

    Its version goes up only if its scores would no longer be comparable.
    """
    pack = load_pack(pack)
    pack.require_editable()
    if reason := unscorable_reason(pack, has_baseline=False):
        raise HarnessError(reason)
    from harness.instrument.instrument import freeze_instrument

    freeze_instrument(pack)
    reader = Reader(pack, progress)
    readings = reader.baselines
    for reading in readings:
        standing, reason = decide_standing(reading, measure_health(reading), pack)
        if standing != "ranked":
            raise HarnessError(
                f"{reading.run.record.model} can't be a baseline. {reason} Take it out with "
                f"`harness pack baselines {pack.folder} --remove {reading.run.folder.name}`."
            )
    version = pack.version or (pack.lock.version + 1 if pack.lock else 1)
    card = pack_card(pack, version, readings, review_pack(reader, progress))
    write_atomically(pack.folder / CARD_FILE, card)
    for reading in readings:
        write_record(reading.run.folder / MENTIONS_FILE, reading.mentions)
    lock = Lock(
        version=version,
        prompt_hash=pack.prompt_hash,
        instrument_hash=pack.instrument_hash,
        pack_hash=pack.hash,
        files=file_hashes(pack.folder),
    )
    write_record(pack.folder / LOCK_FILE, lock)
    return lock


def file_hashes(folder: Path) -> dict[str, str]:
    """Each data file's hash, whatever its line ends and however it was compressed."""
    hashes = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if name == CARD_FILE or (path.suffix in _DATA_SUFFIXES and "/." not in f"/{name}"):
            content = read_bounded(path)
            if path.suffix in _TEXT_SUFFIXES:
                content = content.replace(b"\r\n", b"\n")
            hashes[name] = hashlib.sha256(content).hexdigest()[:16]
    return dict(sorted(hashes.items()))
