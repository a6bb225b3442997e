"""Counts of rows that take the same room however many there are, and that add up across files."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from harness.analysis.shifts import Shift
from harness.importing.shapes import SIDES, Side
from harness.tracing.trace import Example, TopicTrace

MOST_DAMAGED_NAMED = 1000
_EXAMPLES = 3
_KEYWORDS_SHOWN = 3
_KEYWORDS_KEPT = 1000


@dataclass
class Tally:
    rows: int = 0
    relevant: int = 0
    sides: Counter[Side | None] = field(default_factory=Counter)
    """The relevant rows that have each side."""
    naming: Counter[str] = field(default_factory=Counter)
    naming_by_side: Counter[tuple[str, Side | None]] = field(default_factory=Counter)
    keywords: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    examples: dict[str, list[Example]] = field(default_factory=dict)
    has_preferences: bool = False
    damaged: int = 0
    damaged_rows: list[str] = field(default_factory=list)

    def add_relevant(self, read: Sequence[Example]) -> None:
        """One row, given as the passages of it that were read."""
        found = [(m.topic, m.keyword, each) for each in read for m in each.mentions if m.topic]
        self.relevant += 1
        self.sides.update({each.side for each in read})
        self.naming.update({topic for topic, _, _ in found})
        self.naming_by_side.update({(topic, each.side) for topic, _, each in found})
        for topic, keyword in sorted({(topic, keyword) for topic, keyword, _ in found}):
            self._count_keywords(topic, {keyword: 1})
        for topic, example in {topic: each for topic, _, each in reversed(found)}.items():
            self._offer(topic, [example])

    def add_damaged(self, message: str) -> None:
        self.damaged += 1
        if len(self.damaged_rows) < MOST_DAMAGED_NAMED:
            self.damaged_rows.append(message)

    def merge(self, other: "Tally") -> None:
        self.rows += other.rows
        self.relevant += other.relevant
        self.sides += other.sides
        self.naming += other.naming
        self.naming_by_side += other.naming_by_side
        self.has_preferences |= other.has_preferences
        self.damaged += other.damaged
        self.damaged_rows = (self.damaged_rows + other.damaged_rows)[:MOST_DAMAGED_NAMED]
        for topic, examples in other.examples.items():
            self._count_keywords(topic, other.keywords[topic])
            self._offer(topic, examples)

    def topic(self, topic: str, shift: Shift | None) -> TopicTrace:
        chosen, rejected = (self.naming_by_side[topic, side] for side in SIDES)
        said = self.keywords[topic]
        return TopicTrace(
            topic=topic,
            rows=self.naming[topic],
            share=self.naming[topic] / self.relevant if self.relevant else None,
            chosen=chosen if self.has_preferences else None,
            rejected=rejected if self.has_preferences else None,
            keywords=tuple(sorted(said, key=lambda word: (-said[word], word))[:_KEYWORDS_SHOWN]),
            shift=shift,
            examples=tuple(self.examples.get(topic, ())),
        )

    def _count_keywords(self, topic: str, counts: Mapping[str, int]) -> None:
        self.keywords[topic].update(counts)
        if len(self.keywords[topic]) > 2 * _KEYWORDS_KEPT:
            self.keywords[topic] = Counter(dict(self.keywords[topic].most_common(_KEYWORDS_KEPT)))

    def _offer(self, topic: str, examples: Iterable[Example]) -> None:
        """They are picked by a hash, never for what they say or for coming first."""
        offered = [*self.examples.get(topic, ()), *examples]
        offered.sort(key=lambda each: zlib.crc32(f"{topic}{each.where}".encode()))
        self.examples[topic] = offered[:_EXAMPLES]
