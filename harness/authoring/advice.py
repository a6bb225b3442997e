"""Weak spots of a taxonomy: topics that are too small or too alike, and thin coverage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from harness.authoring.cluster import PROPOSED
from harness.authoring.geometry import nearest_others
from harness.core.records import Record
from harness.instrument.classifier import Classifier
from harness.packs.pack import Pack
from harness.scoring.health import off_taxonomy_share
from harness.scoring.mentions import Reading

FEWEST_REFERENCES = 10
_NEIGHBOURS = 5
_MOST_CONFUSED = 0.25
_MOST_OFF_TAXONOMY = 0.25


class Advice(Record):
    kind: Literal["small", "confused", "coverage", "undefined"]
    topics: tuple[str, ...] = ()
    message: str


def advise(pack: Pack, classifier: Classifier, readings: Sequence[Reading]) -> tuple[Advice, ...]:
    return (*_small(pack), *_confused(pack, classifier), *_thin(readings), *_undefined(pack))


def _small(pack: Pack) -> Iterator[Advice]:
    sizes = Counter(reference.topic for reference in pack.references)
    for topic in pack.topics:
        if sizes[topic] < FEWEST_REFERENCES:
            message = (
                f"{topic!r} has {sizes[topic]} reference keywords, and is easily missed with "
                f"fewer than {FEWEST_REFERENCES}. Add some, or merge it."
            )
            yield Advice(kind="small", topics=(topic,), message=message)


def _confused(pack: Pack, classifier: Classifier) -> Iterator[Advice]:
    """A topic is confused with another if many of its keywords lie among the other's."""
    rows = [row for row, reference in enumerate(pack.references) if reference.topic in pack.topics]
    if len(rows) <= _NEIGHBOURS:
        return
    topics = np.array([pack.references[row].topic for row in rows])
    vectors = classifier.reference_vectors()[rows]
    around = topics[nearest_others(vectors, _NEIGHBOURS)[0]]
    shares: dict[frozenset[str], tuple[float, str, str]] = {}
    for topic in pack.topics:
        near = around[topics == topic]
        # A topic can't fill more places than it has other keywords.
        if len(near) <= _NEIGHBOURS:
            continue
        votes = Counter(Counter(row).most_common(1)[0][0] for row in near.tolist())
        for other, count in votes.items():
            if other != topic and (share := count / len(near)) >= _MOST_CONFUSED:
                pair, found = frozenset((topic, other)), (share, topic, other)
                shares[pair] = max(shares.get(pair, found), found)
    for share, topic, other in sorted(shares.values(), reverse=True):
        message = (
            f"{share:.0%} of the keywords of {topic!r} lie among those of {other!r}. "
            "Merge the two, or move the keywords that blur them."
        )
        yield Advice(kind="confused", topics=(topic, other), message=message)


def _thin(readings: Sequence[Reading]) -> Iterator[Advice]:
    for reading in readings:
        share = off_taxonomy_share(reading) or 0
        if share > _MOST_OFF_TAXONOMY:
            message = (
                f"{share:.0%} of the keywords of {reading.run.record.model} fit no topic. "
                "`harness pack cluster --add` proposes topics for them."
            )
            yield Advice(kind="coverage", message=message)


def _undefined(pack: Pack) -> Iterator[Advice]:
    if topics := tuple(name for name, said in pack.topics.items() if said.startswith(PROPOSED)):
        message = (
            f"{len(topics)} of the topics, such as {topics[0]!r}, still have the definition that "
            "clustering gave them. Write your own, as readers of a report see it."
        )
        yield Advice(kind="undefined", topics=topics, message=message)
