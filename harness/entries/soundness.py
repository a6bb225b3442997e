"""Whether stored files are whole and belong together. Nothing here needs the instrument."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.core.files import MAX_FILE_BYTES, Content, encoded
from harness.core.records import content_hash
from harness.packs.pack import Pack
from harness.report.measures import MEASURES
from harness.runs.records import RunRecord
from harness.runs.run import ANSWERS_FILE, COMPRESSED_ANSWERS_FILE
from harness.scoring.mentions import MENTIONS_FILE, READING_VERSION, Reading
from harness.scoring.scores import Scores


def checksum(
    folder: Path, record: RunRecord, scores: Scores, unwritten: Mapping[str, Content] | None = None
) -> str:
    """Ties the bytes of the large files to their scores, far faster than they can be parsed."""
    digests = []
    for path in (folder / name for name in (COMPRESSED_ANSWERS_FILE, ANSWERS_FILE, MENTIONS_FILE)):
        data = b""
        if unwritten and path.name in unwritten:
            data = encoded(path, unwritten[path.name])
        elif path.is_file():
            with path.open("rb") as file:
                data = file.read(min(path.stat().st_size, MAX_FILE_BYTES + 1))
        digests.append(hashlib.sha256(data).hexdigest())
    plan = record.prompt_hash, record.prompt_ids, record.samples
    return content_hash([digests, plan, scores.answers_hash, scores.pack_hash, READING_VERSION])


def misalignment(reading: Reading) -> str | None:
    """How the mentions fail to be of the run's answers and the pack's topics."""
    read = reading.mentions.answers
    if [(each.prompt_id, each.sample) for each in read] != [a.key for a in reading.run.answers]:
        return "they don't list the entry's answers"
    if {each.topic for answer in read for each in answer.mentions} - {None, *reading.topics}:
        return "they have a topic that this pack can't have"
    if not _within([x for each in reading.mentions.spreads.values() for _, x in each], 0, 4):
        return "a prompt's spread, or its variance, is impossible"
    return None


def are_possible(scores: Scores, pack: Pack) -> bool:
    """Valid JSON can still hold figures that no page could draw."""
    topics, shifts = list(pack.topics), scores.shifts
    intervals = [scores.level, *(measure.of(scores) for measure in MEASURES)]
    intervals += [shift.relative for shift in shifts]
    figures = [end for each in intervals for end in (each.value, each.low, each.high)]
    figures += [end for shift in shifts for end in (shift.log_odds, shift.low, shift.high)]
    shares = [rate for shift in shifts for rate in (shift.rate, shift.baseline_rate)]
    return bool(
        [shift.topic for shift in shifts] == sorted(scores.win_rates) == topics
        and topics
        and scores.pack == pack.name
        and scores.baseline.models
        and scores.expected_by_chance >= 0
        and (scores.standing != "ranked" or scores.variety.value is not None)
        and all(
            (shift.log_odds is None) == (shift.low is None) == (shift.high is None)
            for shift in shifts
        )
        and _within([*dict(scores.spread).values(), *scores.spread_by_prompt.values()], 0, 2)
        and _within([*shares, *scores.win_rates.values(), scores.on_topic], 0, 1)
        and _within(figures, -1e6, 1e6)
    )


def _within(figures: Sequence[float | None], low: float, high: float) -> bool:
    return all(x is None or low <= x <= high for x in figures)
