"""The examples of each pass over the data."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.authoring.labels import Label
from harness.instrument.parts import MAX_KEYWORD_WORDS
from harness.instrument.specs import MULTILINGUAL, TaggerSpec
from harness.packs.pack import Pack, load_pack
from training.examples import (
    FOLDER,
    PACKS,
    Example,
    is_for_tuning,
    labelled_answers,
    written_examples,
)
from training.variations import Variations
from training.written import read_written

_REFERENCES_A_TOPIC = 60
_REPEATS_OF_A_LANGUAGE = 2
_VARIATIONS_A_PACK = 1100
_VARIATIONS_AN_ANSWER = 1.0
"""For a question that is no pack's."""


def _use(answer: Example) -> float:
    """The share of the passes that an answer is in. Those that teach less are in fewer."""
    if not answer.keywords:
        return 0.8 if answer.sense == "nonsense" else 0.5
    return 0.65 if len(answer.text) > 200 and not answer.cut_off else 1.0


@dataclass(frozen=True)
class Corpus:
    spec: TaggerSpec
    pack_names: Sequence[str]
    share: float
    """How much of the packs' data is used."""
    chance: random.Random

    @cached_property
    def packs(self) -> dict[str, Pack]:
        return {name: load_pack(name) for name in self.pack_names}

    def one_pass(self) -> Iterator[Example]:
        everyday = read_written(FOLDER / "written" / "other.txt").unrelated
        for name, pack in self.packs.items():
            answers, references = self._answers[name], list(self.references(name))
            keywords = [
                label
                for each in references
                for label in each.keywords
                if label.topic in pack.topics and len(each.text.split()) <= MAX_KEYWORD_WORDS
            ]
            yield from references
            yield from (each for each in answers if self.chance.random() < _use(each))
            yield from self._varied(
                answers, keywords, everyday, "en", _VARIATIONS_A_PACK * self.share
            )
            for prompt in self.chance.sample(pack.prompts, 8):
                yield Example(self.chance.choice([prompt.base, prompt.chat]), (), name, sense=None)
        languages = sorted((FOLDER / "languages").glob("*.txt")) * (self.spec == MULTILINGUAL)
        for path in [FOLDER / "written" / "other.txt", *languages]:
            by_question = defaultdict(list)
            for example in written_examples(path):
                by_question[example.question].append(example)
            language = path.stem if path in languages else "en"
            unrelated = read_written(path).unrelated
            # Meaning carries over from English. The answers in a language teach its grammar.
            repeats = 1 if language == "en" else _REPEATS_OF_A_LANGUAGE
            for answers in by_question.values():
                keywords = [label for answer in answers for label in answer.keywords]
                size = _VARIATIONS_AN_ANSWER * repeats * len(answers)
                yield from answers * repeats
                yield from self._varied(answers, keywords, unrelated, language, size)

    def references(self, name: str) -> Iterator[Example]:
        """A new draw each time, with as many of a small topic as of a large one."""
        by_topic = defaultdict(list)
        for reference in self.packs[name].references:
            by_topic[reference.topic].append(reference.keyword)
        for topic, keywords in by_topic.items():
            count = min(len(keywords), round(_REFERENCES_A_TOPIC * self.share))
            sense = "sensible" if topic in self.packs[name].topics else None
            for keyword in self.chance.sample(keywords, count):
                label = Label(keyword=keyword, topic=topic)
                yield Example(keyword, (label,), name, sense, has_spans=False)

    @cached_property
    def _answers(self) -> dict[str, list[Example]]:
        answers = {}
        for name in PACKS:
            every = [Example.of(answer, name) for answer in labelled_answers(name)]
            every += written_examples(FOLDER / "written" / f"{name}.txt")
            usable = [each for each in every if not is_for_tuning(each.text)]
            answers[name] = self.chance.sample(usable, round(len(usable) * self.share))
        return answers

    def _varied(
        self,
        answers: list[Example],
        keywords: list[Label],
        everyday: list[str],
        language: str,
        size: float,
    ) -> Iterator[Example]:
        if models := [each for each in answers if each.keywords and each.sense == "sensible"]:
            yield from Variations(
                models, keywords, everyday, language, self.spec.rules, self.chance
            ).make(size)
