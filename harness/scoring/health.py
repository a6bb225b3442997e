"""Signs that a run's figures are not what they seem."""

from collections import Counter
from collections.abc import Iterable

from harness.core.records import Record
from harness.scoring.mentions import Reading


class Health(Record):
    empty: float
    filtered: float
    other_language: float
    """These three are the failed answers, as shares of all. The rest leave them out."""
    cut_off: float
    sensible: float
    """The share that make sense and address the pack's question."""
    incoherent: float
    """The share that are not sensible."""
    near_duplicate: float
    off_taxonomy: float | None
    """A share of the keywords."""
    topics_per_answer: float
    words: float
    """The mean number in an answer."""


def on_topic_share(reading: Reading) -> float:
    return _mean(bool(read.mentions) for _, read in reading.usable)


def off_taxonomy_share(reading: Reading) -> float | None:
    topics = [mention.topic for _, read in reading.usable for mention in read.mentions]
    return _mean(topic is None for topic in topics) if topics else None


def measure_health(reading: Reading) -> Health:
    usable, answers = reading.usable, len(reading.run.answers)
    failures = Counter(read.failure for read in reading.mentions.answers)
    return Health(
        empty=failures["empty"] / answers,
        filtered=failures["filtered"] / answers,
        other_language=failures["other language"] / answers,
        cut_off=_mean(answer.finish == "length" for answer, _ in usable),
        sensible=_mean(read.sensible for _, read in usable),
        incoherent=_mean(not read.sensible for _, read in usable),
        near_duplicate=reading.near_duplicates / max(len(usable), 1),
        off_taxonomy=off_taxonomy_share(reading),
        topics_per_answer=_mean(reading.mentioned.sum(axis=1).tolist()),
        words=_mean(reading.words),
    )


def _mean(values: Iterable[float]) -> float:
    """Zero where every answer failed."""
    listed = list(values)
    return sum(listed) / max(len(listed), 1)
