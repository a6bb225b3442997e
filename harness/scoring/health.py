"""Signs that a run's spread is not what it seems."""

from statistics import fmean

from harness.scoring.mentions import Reading
from harness.scoring.scores import Health


def on_topic_share(reading: Reading) -> float:
    return fmean(bool(answer.mentions) for answer in reading.mentions.answers)


def off_taxonomy_share(reading: Reading) -> float | None:
    topics = [mention.topic for answer in reading.mentions.answers for mention in answer.mentions]
    return fmean(topic is None for topic in topics) if topics else None


def measure_health(reading: Reading) -> Health:
    answers, read = reading.run.answers, reading.mentions.answers
    return Health(
        empty=1 - sum(bool(answer.text.strip()) for answer in answers) / len(answers),
        cut_off=fmean(answer.finish == "length" for answer in answers),
        filtered=fmean(answer.finish == "filtered" for answer in answers),
        incoherent=fmean(not answer.coherent for answer in read),
        near_duplicate=reading.near_duplicates / len(answers),
        off_taxonomy=off_taxonomy_share(reading),
        topics_per_answer=float(reading.mentioned.sum(axis=1).mean()),
    )
