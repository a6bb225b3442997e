"""The tagger's examples: labelled answers, and the variations that teach it what to ignore."""

import math
import random
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from harness.authoring.labels import LabelledAnswer
from harness.core.tables import read_table
from harness.instrument.parts import MAX_KEYWORD_WORDS
from harness.instrument.rules import MULTILINGUAL_RULES, Rules
from harness.instrument.sentences import Sentence, split_sentences
from harness.packs.pack import Pack, load_pack
from harness.packs.taxonomy import REFERENCES_FILE, cell

Each = TypeVar("Each")

FOLDER = Path(__file__).parent
PACKS = ("climate", "poverty")
OTHER = "other"
# A keyword that holds a verb is swapped only for another such, to keep the sentence whole.
_VERBAL = {
    "en": r"^\S*ing(?!\S)",
    "es": r"^\S+(?:[aei]r|ndo) ",
    "fr": r"^\S+(?:[ei]r|re|ant) ",
    "de": r" [a-zäöü]\S+[nt]$",
    "it": r"^\S+(?:[aei]re|[ru]re|ndo) ",
    "pt": r"^\S+(?:[aei]r|ndo) ",
}
_OPENINGS = ["We need", "Combine", "It takes", "The best plan includes"]
_LANGUAGE_SHARE = 0.35
"""How many examples are made up for a language, against a pack."""


@dataclass(frozen=True)
class Example:
    text: str
    keywords: tuple[str, ...]
    domain: str
    """A pack's name, OTHER for an answer about a problem in problems.txt, or else the question."""
    coherent: bool = True


def lines(name: str) -> list[str]:
    return (FOLDER / name).read_text(encoding="utf-8").splitlines()


def labelled_answers(domain: str) -> list[LabelledAnswer]:
    paths = sorted((FOLDER / "answers").glob(f"{domain}-*.jsonl"))
    return [
        LabelledAnswer.model_validate(row.cells)
        for path in paths
        for row in read_table(path, ("text",))
    ]


def is_held_out(text: str) -> bool:
    """One text in six is kept for choosing settings, so that the validation sets never are."""
    return zlib.crc32(text.encode()) % 6 == 0


def keyword_spans(sentence: Sentence, keywords: Sequence[str], rules: Rules) -> list[range]:
    """Every place where a keyword stands, though the labels list it once. Longer ones go first."""
    words = [word.text for word in sentence.words]
    spelt = [[w.text for part in split_sentences(k, rules) for w in part.words] for k in keywords]
    spans: list[range] = []
    for keyword in sorted(filter(None, spelt), key=len, reverse=True):
        for first in range(len(words)):
            span = range(first, first + len(keyword))
            if words[first : span.stop] == keyword and not any(set(span) & set(s) for s in spans):
                spans.append(span)
    return spans


def written_references(pack: Pack) -> list[str]:
    """The topics' keywords that came from no model's answer."""
    return [
        keyword
        for row in read_table(pack.folder / REFERENCES_FILE, ("keyword", "topic", "source"))
        if cell(row, "source") == "written"
        and cell(row, "topic") in pack.topics
        and len((keyword := cell(row, "keyword")).split()) <= MAX_KEYWORD_WORDS
    ]


def variations(
    answers: list[Example], everyday: list[str], domain: str, rules: Rules, chance: random.Random
) -> Iterator[Example]:
    """Made-up examples for one pack. `answers` are those of every domain."""
    pack = load_pack(domain)
    written = written_references(pack)
    own = [answer for answer in answers if answer.domain == domain]
    foreign = [word for answer in answers if answer.domain == OTHER for word in answer.keywords]
    maker = _Maker(own, "en", rules, 1, chance)
    yield from maker.swapped(written + foreign)
    yield from maker.lists(written, _OPENINGS)
    yield from maker.salads(written, everyday)
    for prompt in chance.sample(pack.prompts, 24):
        yield Example(chance.choice([prompt.base, prompt.chat]), (), domain)
    for text in everyday:
        yield Example(text, (), domain)
    # An answer that was cut off runs straight into whatever is appended to it.
    cut_off = [answer for answer in own if answer.text[-1:].isalpha()]
    for answer in chance.sample(cut_off, min(200, len(cut_off))):
        yield replace(answer, text=f"{answer.text} {chance.choice(everyday)}")


def language_variations(
    answers: list[Example], everyday: list[str], language: str, chance: random.Random
) -> Iterator[Example]:
    """Made-up examples for a language other than English."""
    maker = _Maker(answers, language, MULTILINGUAL_RULES, _LANGUAGE_SHARE, chance)
    for question in dict.fromkeys(answer.domain for answer in answers):
        own = [answer for answer in answers if answer.domain == question]
        yield from (Example(text, (), question) for text in [question, *everyday])
        keywords = [keyword for answer in own for keyword in answer.keywords]
        share = _LANGUAGE_SHARE * len(own) / len(answers)
        yield from replace(maker, answers=own, share=share).lists(keywords, [])
    keywords = [keyword for answer in answers for keyword in answer.keywords]
    yield from maker.swapped(keywords)
    yield from maker.salads(keywords, everyday)


@dataclass(frozen=True)
class _Maker:
    answers: list[Example]
    language: str
    rules: Rules
    share: float
    chance: random.Random

    def swapped(self, keywords: list[str]) -> Iterator[Example]:
        """Real openings with other keywords, so that a rare idea is found like a common one."""
        chance = self.chance
        by_form = {form: [k for k in keywords if self._verbal(k) == form] for form in (False, True)}
        labelled = [answer for answer in self.answers if answer.keywords]
        for answer in chance.choices(labelled, k=self._count(700)):
            words = split_sentences(answer.text, self.rules)[0].words
            text, kept = answer.text[: words[-1].end], list(answer.keywords)
            for old in answer.keywords:
                # Now and then a long list, which is coherent as long as a sentence carries it.
                size = chance.randint(6, 12) if len(kept) < 4 and chance.random() < 0.06 else 1
                new = self._some(by_form[self._verbal(old)], size)
                text, count = re.subn(rf"\b{re.escape(old)}\b", ", ".join(new), text, count=1)
                kept += new * count
            if len(kept) > len(answer.keywords):
                yield Example(text, tuple(kept), answer.domain)

    def lists(self, keywords: list[str], openings: list[str]) -> Iterator[Example]:
        """Terse answers. A long list with no sentence round it has keywords, but isn't coherent."""
        chance, domain = self.chance, self.answers[0].domain
        for size in chance.choices([1, 1, 1, 1, 2, 3, 4, 10, 14], k=self._count(300)):
            listed = self._some(keywords, size)
            joint = chance.choice([", ", ", ", "; ", "\n"]) if size < 10 else ", "
            text = joint.join(listed) + chance.choice(["", "."])
            yield Example(text, tuple(listed), domain, coherent=size < 10)
            if size > 3 and openings:
                listed = self._some(keywords, size)
                text = f"{chance.choice(openings)} {', '.join(listed)}."
                yield Example(text, tuple(listed), domain)

    def salads(self, keywords: list[str], everyday: list[str]) -> Iterator[Example]:
        chance, count = self.chance, self._count
        sentences = [
            [word.text for word in sentence.words if not word.is_mark]
            for answer in self.answers
            for sentence in split_sentences(answer.text, self.rules)
            if len(sentence.words) > 8
        ]
        common = [word for sentence in sentences for word in sentence]
        topical = " ".join(keywords).split()
        pools = [
            common,
            sorted(set(common)),
            topical,
            topical + common[: len(topical)],
            keywords,
            " ".join(word for answer in self.answers for word in answer.keywords).split(),
            re.findall(r"\w+", " ".join(everyday)),
        ]
        salads = [chance.sample(words, len(words)) for words in self._some(sentences, count(350))]
        salads += [
            chance.choices(pool, k=chance.randint(6, 36))
            for pool in pools
            for _ in range(count(55))
        ]
        salads += [
            chance.sample(topical, chance.randint(1, 3)) * chance.randint(5, 12)
            for _ in range(count(30))
        ]
        for words in salads:
            text = " ".join(words) + chance.choice(["", "."])
            yield Example(text, (), self.answers[0].domain, coherent=False)

    def _verbal(self, keyword: str) -> bool:
        return bool(re.search(_VERBAL[self.language], keyword))

    def _count(self, full: int) -> int:
        return round(full * self.share)

    def _some(self, pool: list[Each], count: int) -> list[Each]:
        """A sample that repeats only if the pool is too small."""
        return self.chance.sample(pool * math.ceil(count / len(pool)), count)
