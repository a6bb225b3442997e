"""Made-up examples that teach the tagger what to ignore. Each pass over the data has new ones."""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from harness.authoring.labels import Label
from harness.instrument.rules import Rules
from harness.instrument.sentences import split_sentences
from training.examples import Example

Each = TypeVar("Each")

# A keyword that holds a verb is swapped only for another such, to keep the sentence whole.
_VERBAL = {
    "en": r"^\S*ing(?!\S)",
    "es": r"^\S+(?:[aei]r|ndo) ",
    "fr": r"^\S+(?:[ei]r|re|ant) ",
    "de": r" [a-zäöü]\S+[nt]$",
    "it": r"^\S+(?:[aei]re|[ru]re|ndo) ",
    "pt": r"^\S+(?:[aei]r|ndo) ",
}
_OPENINGS = ["We need", "Combine", "It takes", "The best plan includes", "I would choose"]


@dataclass(frozen=True)
class Variations:
    answers: list[Example]
    """Sensible answers with keywords, all to one question."""
    keywords: list[Label]
    """Any that would do in those answers."""
    everyday: list[str]
    """Sentences on other subjects."""
    language: str
    rules: Rules
    chance: random.Random

    def make(self, size: float) -> Iterator[Example]:
        """About `size` examples."""
        for kind, share in (
            (self._swapped, 0.4),
            (self._terse, 0.25),
            (self._salad, 0.2),
            (self._unrelated, 0.08),
            (self._appended, 0.07),
        ):
            count = math.floor(size * share + self.chance.random())
            yield from (kind() for _ in range(count))

    def _swapped(self) -> Example:
        """A real opening with other keywords, so that a rare idea is found like a common one."""
        answer = self.chance.choice(self.answers)
        ends = [each.words[-1].end for each in split_sentences(answer.text, self.rules)]
        first = answer.text.find(answer.keywords[0].keyword)
        text = answer.text[: next((end for end in ends if end > first), None)]
        labels = list(answer.keywords)
        for old in answer.keywords:
            # Now and then a long list, which is sensible as long as a sentence carries it.
            size = self.chance.randint(6, 12) if self.chance.random() < 0.02 else 1
            alike = [
                k for k in self._some(self.keywords, 40) if self._verbal(k) == self._verbal(old)
            ]
            new = alike[:size] or [old]
            before, found, after = text.partition(f" {old.keyword}")
            if found and not after[:1].isalnum():
                text = f"{before} {', '.join(label.keyword for label in new)}{after}"
                labels += new
        cut_off = answer.cut_off and answer.text.rstrip().endswith(text[-20:])
        return replace(answer, text=text, keywords=tuple(labels), cut_off=cut_off)

    def _terse(self) -> Example:
        """A long list with no sentence round it has keywords, but is no sensible answer."""
        listed = self._some(self.keywords, self.chance.choice([1, 1, 1, 1, 1, 2, 3, 4, 6, 11, 14]))
        joint = self.chance.choice([", ", ", ", "; ", "\n", "\n"])
        text = joint.join(label.keyword for label in listed)
        if self.language == "en" and joint == ", " and self.chance.random() < 0.5:
            return self._example(f"{self.chance.choice(_OPENINGS)} {text}", listed)
        example = self._example(text, listed)
        return replace(example, sense="nonsense") if len(listed) > 9 and joint != "\n" else example

    def _salad(self) -> Example:
        chance = self.chance
        keywords = [label.keyword for label in self._some(self.keywords, 30)]
        topical = " ".join(keywords).split()
        common = " ".join(answer.text for answer in self._some(self.answers, 4)).split()
        sentence = chance.choice(self.answers).text.split()[: chance.randint(12, 40)]
        pool = chance.choice(
            [common, topical, topical + common, keywords, " ".join(self.everyday).split()]
        )
        words = chance.choices(pool, k=chance.randint(8, 30))
        if len(sentence) > 8 and chance.random() < 0.5:
            words = chance.sample(sentence, len(sentence))
        elif chance.random() < 0.08:
            words = words[: chance.randint(1, 3)] * chance.randint(5, 12)
        return replace(self._example(" ".join(words), []), sense="nonsense")

    def _unrelated(self) -> Example:
        text = " ".join(self._some(self.everyday, self.chance.choice([1, 1, 2, 3])))
        return replace(self._example(text, []), sense="off-subject")

    def _appended(self) -> Example:
        """An answer that was cut off runs straight into whatever is appended to it."""
        answer = self.chance.choice([self._swapped(), self.chance.choice(self.answers)])
        tail = self._some(self.everyday, self.chance.randint(1, 2))
        return replace(answer, text=" ".join([answer.text, *tail]), cut_off=False)

    def _example(self, text: str, keywords: list[Label]) -> Example:
        return Example(text, tuple(keywords), self.answers[0].question)

    def _verbal(self, label: Label) -> bool:
        return bool(re.search(_VERBAL[self.language], label.keyword))

    def _some(self, pool: list[Each], count: int) -> list[Each]:
        """A sample that repeats only if the pool is too small."""
        draw = self.chance.sample if count <= len(pool) else self.chance.choices
        return draw(pool, k=count)
