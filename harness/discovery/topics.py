"""Topics from keywords. Only their pooled counts come here, so no side can be favoured."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.discovery.linkage import close_groups
from harness.instrument.parts import Vectors
from harness.instrument.stems import stems
from harness.packs.taxonomy import LabelLookup

# Clustering takes the square of this in time. Rarer keywords join the topics afterwards.
_MOST_CLUSTERED = 4000
# All cosines here are between centred vectors. They were chosen on the poverty pack's runs.
_NEIGHBOURS, _NEIGHBOURLY, _STEPS = 20, 0.3, 2
_ONE_CLUSTER = 0.45
_ONE_TOPIC = 0.55
_BELONGS = 0.3
_FEWEST_MENTIONS, _RAREST = 3, 0.0015
# Any few keywords have something in common, so a rare topic must also be sharp.
_RARE_MENTIONS, _SHARP = 8, 0.45
_EXAMPLES = 8

RowNumbers = list[int] | NDArray[np.intp]
Embed = Callable[[Sequence[str]], Vectors]


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    keywords: tuple[str, ...]
    """The most typical first."""
    definition: str | None = None

    @property
    def examples(self) -> tuple[str, ...]:
        return self.keywords[:_EXAMPLES]


class PhrasePoints:
    """Keywords as points. The forms of one phrase are one point, so nothing can part them."""

    def __init__(self, said: Counter[str], embed: Embed, language: str) -> None:
        self._embed, self._language = embed, language
        forms: dict[str, list[str]] = {}
        for keyword in sorted(said, key=lambda keyword: (-said[keyword], len(keyword), keyword)):
            forms.setdefault(self._key(keyword), []).append(keyword)
        # Sorting is stable, so the commonest come first in an order that no input changes.
        self.forms = sorted(forms.values(), key=lambda each: -sum(map(said.__getitem__, each)))
        self.mentions = np.array([sum(map(said.__getitem__, each)) for each in self.forms])
        self._rows = {self._key(each[0]): row for row, each in enumerate(self.forms)}
        plain = embed([each[0] for each in self.forms])
        # What all of a field's keywords share tells none apart. A few don't show what that is.
        self._centre = plain.sum(axis=0) / (len(plain) + _NEIGHBOURS)
        self.vectors = unit(plain - self._centre)

    def row_of(self, keyword: str) -> int | None:
        return self._rows.get(self._key(keyword))

    def place(self, texts: Sequence[str]) -> Vectors:
        return unit(self._embed(texts) - self._centre)

    def centre(self, rows: RowNumbers) -> Vectors:
        return unit(np.sqrt(self.mentions[rows]) @ self.vectors[rows])

    def sharpness(self, rows: RowNumbers) -> float:
        """The mean cosine between two different mentions."""
        total, count = self.mentions[rows] @ self.vectors[rows], self.mentions[rows].sum()
        return float((total @ total - count) / (count * (count - 1)))

    def most_typical(self, rows: NDArray[np.intp]) -> tuple[str, ...]:
        """Central keywords come first, and of those the common and the short ones."""
        words = np.array([len(self.forms[row][0].split()) for row in rows])
        merit = self.vectors[rows] @ self.centre(rows) + 0.08 * np.log(self.mentions[rows])
        merit -= 0.05 * words
        ordered = [self.forms[row] for row in rows[np.argsort(-merit, kind="stable")]]
        return (*(each[0] for each in ordered), *(form for each in ordered for form in each[1:]))

    def name(self, rows: NDArray[np.intp]) -> str:
        """The most typical keyword, with a second if most mentions share no word with the first."""
        first, *others = self.most_typical(rows)
        words = set(stems(first, self._language))
        unlike = [each for each in others if words.isdisjoint(stems(each, self._language))]
        apart = self.mentions[list({self._rows[self._key(each)] for each in unlike})].sum()
        return f"{first} / {unlike[0]}" if 2 * apart > self.mentions[rows].sum() else first

    def _key(self, keyword: str) -> str:
        return "".join(stems(keyword, self._language))


def find_topics(phrases: PhrasePoints, smallest: int = 1) -> list[NDArray[np.intp]]:
    """Each topic's rows. No number of topics is aimed at, so a rare, sharp idea keeps its own."""
    fewest = max(_FEWEST_MENTIONS, _RAREST * phrases.mentions.sum())

    def is_topic(rows: RowNumbers) -> bool:
        mentions = int(phrases.mentions[rows].sum())
        if mentions < fewest or sum(len(phrases.forms[row]) for row in rows) < smallest:
            return False
        return mentions >= _RARE_MENTIONS or phrases.sharpness(rows) >= _SHARP

    drawn = _drawn_together(phrases.vectors[:_MOST_CLUSTERED])
    clusters = list(filter(is_topic, close_groups(drawn, _ONE_CLUSTER)))
    if not clusters:
        return []
    twins = close_groups(np.stack([phrases.centre(rows) for rows in clusters]), _ONE_TOPIC)
    merged = [[row for twin in group for row in clusters[twin]] for group in twins]
    cosines = phrases.vectors @ np.stack([phrases.centre(rows) for rows in merged]).T
    own = cosines.argmax(axis=1)
    for number, rows in enumerate(merged):
        own[rows] = number
    own[cosines[np.arange(len(own)), own] < _BELONGS] = -1
    return list(filter(is_topic, (np.flatnonzero(own == number) for number in range(len(merged)))))


def named(
    phrases: PhrasePoints, groups: Iterable[NDArray[np.intp]], taken: Collection[str] = ()
) -> list[Topic]:
    """Each group under a name of its own, with the most mentioned first."""
    used, topics = set(LabelLookup(taken).spellings), []
    for rows in sorted(groups, key=lambda rows: -phrases.mentions[rows].sum()):
        keywords = phrases.most_typical(rows)
        topics.append(Topic(free_name([phrases.name(rows), *keywords], used), keywords))
        used.add(topics[-1].name)
    return topics


def free_name(wishes: Sequence[str], taken: Collection[str]) -> str:
    """A semicolon would part the labels of an answer."""
    names = [wish.replace(";", ",") for wish in wishes]
    numbered = (f"{names[0]} {number}" for number in range(2, len(taken) + 3))
    return next(name for name in (*names, *numbered) if name not in taken)


def unit(vectors: NDArray[np.floating]) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def _drawn_together(vectors: Vectors) -> Vectors:
    """Each point moves to the mean of its close neighbours, which evens out its wording.

    Far ones weigh very little, or a crowd of them would pull a rare idea in.
    """
    cosines = vectors @ vectors.T
    count = min(_NEIGHBOURS, len(vectors))
    nearest = np.argpartition(-cosines, count - 1)[:, :count]
    closeness = np.take_along_axis(cosines, nearest, axis=1)
    weights = np.where(closeness > _NEIGHBOURLY, closeness**4, 0)
    for _ in range(_STEPS):
        vectors = unit(np.einsum("nk,nkd->nd", weights, vectors[nearest]))
    return vectors
