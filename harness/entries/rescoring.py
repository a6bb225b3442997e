"""Whether an entry's mentions and scores are those of its answers."""

from itertools import islice

from pydantic_core import from_json

from harness.core.errors import HarnessError
from harness.entries.agreement import mention_faults, score_faults, spread_of
from harness.entries.checked import CheckedEntry
from harness.entries.entry import StoredEntry, save_scores
from harness.entries.rules import check_frozen
from harness.entries.staleness import RENEW_ENTRY, UPGRADE, why_stale
from harness.scoring.measures import SCORING_VERSION
from harness.scoring.mentions import MENTIONS_FILE, Reading
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_reading
from harness.scoring.scores import SCORES_FILE, Scores

_RESUBMIT = "Delete the entry, and run `harness submit` on its run again."


def frozen_baselines(reader: MentionReader) -> tuple[Reading, ...]:
    """Their mentions are part of the pack, and its lock vouches for them. The cache is not."""
    check_frozen(reader.pack)
    return tuple(reader.beside(run) or reader.afresh(run) for run in reader.pack.baselines)


def check_scores(
    stored: StoredEntry, reader: MentionReader, baselines: tuple[Reading, ...], update: bool
) -> CheckedEntry:
    folder, run, pack = stored.folder, stored.run, reader.pack
    stamp = stored.stamp
    if stamp.answers_hash != run.answers_hash:
        raise HarnessError(f"The answers are not those that were scored. {_RESUBMIT}")
    stale = why_stale(stamp, pack)
    if stamp.is_newer(pack):
        return CheckedEntry.of(folder, "unchecked", f"{stale} {UPGRADE}")
    if stale and not update:
        return CheckedEntry.of(folder, "stale", f"{stale} {RENEW_ENTRY}")

    claimed = None
    # Mentions of another scoring version may not even have today's form.
    if stamp.scoring_version == SCORING_VERSION and reader.is_current(stored.mentions, run):
        claimed = Reading(run, stored.mentions, pack)
    elif not stale:
        raise HarnessError(f"{MENTIONS_FILE} is of other answers or another pack. {_RESUBMIT}")
    try:
        fresh = reader.afresh(run)
    except HarnessError as error:
        return CheckedEntry.of(folder, "unchecked", str(error))
    if claimed and (fault := next(mention_faults(claimed, fresh, reader), None)):
        raise HarnessError(f"The stored mentions are not the answers': {fault}. {_RESUBMIT}")
    scored = score_reading(claimed or fresh, baselines, pack)
    if stale:
        save_scores(scored, folder)
        return CheckedEntry.of(
            folder,
            "updated",
            f"{stale} The old scores were replaced unchecked.",
            scores=scored.scores,
        )
    _compare_scores(stored, scored.scores, fresh)
    return CheckedEntry.of(folder, "verified", scores=scored.scores)


def _compare_scores(stored: StoredEntry, true: Scores, fresh: Reading) -> None:
    # As plain JSON, so that no field can pass unread.
    written = from_json(stored.read(SCORES_FILE))
    faults = list(islice(score_faults(written, from_json(true.model_dump_json())), 3))
    # The rounding allowed in the mentions and that in the scores must not add up.
    faults = faults or list(score_faults(stored.scores.spread.value, spread_of(fresh), "spread"))
    if faults:
        raise HarnessError(
            f"{SCORES_FILE} is not what the answers give: {'; '.join(faults)}. {_RESUBMIT}"
        )
