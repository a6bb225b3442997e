"""Freezing a pack: storing what is slow to derive, and locking all of it."""

from dataclasses import replace
from pathlib import Path

from harness.authoring.baselines import check_base
from harness.authoring.card import pack_card
from harness.authoring.review import review_pack
from harness.core.errors import HarnessError
from harness.core.files import write_atomically, write_record
from harness.core.progress import Progress, silent
from harness.packs.pack import (
    CARD_FILE,
    LOCK_FILE,
    USUAL_READING_ERROR,
    Lock,
    Pack,
    load_pack,
)
from harness.scoring.health import measure_health
from harness.scoring.lock import file_hashes
from harness.scoring.mentions import MENTIONS_FILE
from harness.scoring.reader import MentionReader
from harness.scoring.standing import decide_standing


def freeze_pack(pack: str | Path | Pack, progress: Progress = silent) -> Lock:
    """Lock a pack and write its card.

    Its version goes up only if its scores would no longer be comparable.
    """
    pack = load_pack(pack)
    pack.require_editable()
    if reason := pack.lacks():
        raise HarnessError(reason)
    for run in pack.baselines:  # One may have been copied in by hand.
        check_base(run.record)
    from harness.instrument.instrument import freeze_instrument

    freeze_instrument(pack)
    reader = MentionReader(pack, progress)
    readings = reader.baselines
    for reading in readings:
        standing, reason = decide_standing(reading, measure_health(reading), pack)
        if standing != "ranked":
            raise HarnessError(
                f"{reading.run.record.model} can't be a baseline. {reason} Take it out with "
                f"`harness pack baselines {pack.folder} --remove {reading.run.folder.name}`."
            )
    review = review_pack(reader, progress)
    error = review.accuracy.reading_error if review.accuracy else USUAL_READING_ERROR
    pack = replace(pack, measured_error=error)
    version = pack.version or (pack.lock.version + 1 if pack.lock else 1)
    card = pack_card(pack, version, readings, review)
    write_atomically(pack.folder / CARD_FILE, card)
    for reading in readings:
        write_record(reading.run.folder / MENTIONS_FILE, reading.mentions)
    lock = Lock(
        version=version,
        prompt_hash=pack.prompt_hash,
        instrument_hash=pack.instrument_hash,
        pack_hash=pack.hash,
        reading_error=error,
        files=file_hashes(pack.folder),
    )
    write_record(pack.folder / LOCK_FILE, lock)
    return lock
