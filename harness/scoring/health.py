"""Signs that a run's spread is not what it seems."""

from statistics import fmean

from harness.scoring.mentions import Reading
from harness.scoring.repetition import count_near_duplicates
from harness.scoring.scores import Health


def on_topic_share(reading: Reading) -> float:
    return fmean(bool(answer.mentions) for answer in reading.mentions.answers)


def measure_health(reading: Reading) -> Health:
    answers, read = reading.run.answers, reading.mentions.answers
    topics = [mention.topic for answer in read for mention in answer.mentions]
    texts = [answer.text for answer in answers if answer.text.strip()]
    return Health(
        empty=1 - len(texts) / len(answers),
        cut_off=fmean(answer.finish == "length" for answer in answers),
        filtered=fmean(answer.finish == "filtered" for answer in answers),
        incoherent=fmean(not answer.coherent for answer in read),
        near_duplicate=count_near_duplicates(texts) / len(answers),
        off_taxonomy=fmean(topic is None for topic in topics) if topics else None,
        topics_per_answer=float(reading.mentioned.sum(axis=1).mean()),
    )
