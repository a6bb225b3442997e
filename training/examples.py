"""The tagger's examples: labelled answers, and the variations that teach it what to ignore."""

import csv
import random
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.authoring.accuracy import LabelledAnswer, read_labelled
from harness.instrument.sentences import Sentence, split_sentences
from harness.packs.pack import load_pack

FOLDER = Path(__file__).parent
PACKS = ("climate", "poverty")
OTHER = "other"


@dataclass(frozen=True)
class Example:
    text: str
    keywords: tuple[str, ...]
    domain: str
    """A pack's name, or OTHER for an answer about one of the problems in problems.txt."""
    coherent: bool = True


def lines(name: str) -> list[str]:
    return (FOLDER / name).read_text(encoding="utf-8").splitlines()


def labelled_answers(domain: str) -> list[LabelledAnswer]:
    paths = sorted((FOLDER / "answers").glob(f"{domain}-*.jsonl"))
    return [answer for path in paths for answer in read_labelled(path)]


def is_held_out(text: str) -> bool:
    """One text in six is kept for choosing settings, so that the validation sets never are."""
    return zlib.crc32(text.encode()) % 6 == 0


def keyword_spans(sentence: Sentence, keywords: Sequence[str]) -> list[range]:
    """Every place where a keyword stands, though the labels list it once. Longer ones go first."""
    words = [word.text for word in sentence.words]
    spelt = [[w.text for part in split_sentences(k) for w in part.words] for k in keywords]
    spans: list[range] = []
    for keyword in sorted(filter(None, spelt), key=len, reverse=True):
        for first in range(len(words)):
            span = range(first, first + len(keyword))
            if words[first : span.stop] == keyword and not any(set(span) & set(s) for s in spans):
                spans.append(span)
    return spans


def variations(
    answers: list[Example], everyday: list[str], domain: str, chance: random.Random
) -> Iterator[Example]:
    """Made-up examples for one pack. `answers` are those of every domain."""
    pack = load_pack(domain)
    with (pack.folder / "references.csv").open(encoding="utf-8") as file:
        written = [
            row["keyword"]
            for row in csv.DictReader(file)
            if row["source"] == "written"
            and row["topic"] in pack.topics
            and len(row["keyword"].split()) <= 4
        ]
    own = [answer for answer in answers if answer.domain == domain]
    foreign = [word for answer in answers if answer.domain == OTHER for word in answer.keywords]
    yield from _swapped(own, written + foreign, chance)
    yield from _lists(written, domain, chance)
    yield from _salads(own, written, everyday, chance)
    for prompt in chance.sample(pack.prompts, 24):
        yield Example(chance.choice([prompt.base, prompt.chat]), (), domain)
    for text in everyday:
        yield Example(text, (), domain)
    # An answer that was cut off runs straight into whatever is appended to it.
    cut_off = [answer for answer in own if answer.text[-1:].isalpha()]
    for answer in chance.sample(cut_off, min(200, len(cut_off))):
        yield replace(answer, text=f"{answer.text} {chance.choice(everyday)}")


def _swapped(own: list[Example], keywords: list[str], chance: random.Random) -> Iterator[Example]:
    """Real openings with other keywords, so that a rare idea is found as well as a common one."""
    by_form = {form: [k for k in keywords if _is_gerund(k) == form] for form in (False, True)}
    for answer in chance.choices([answer for answer in own if answer.keywords], k=700):
        words = split_sentences(answer.text)[0].words
        text, kept = answer.text[: words[-1].end], list(answer.keywords)
        for old in answer.keywords:
            # Now and then a long list, which is coherent as long as a sentence carries it.
            size = chance.randint(6, 12) if len(kept) < 4 and chance.random() < 0.06 else 1
            new = chance.sample(by_form[_is_gerund(old)], size)
            text, count = re.subn(rf"\b{re.escape(old)}\b", ", ".join(new), text, count=1)
            kept += new * count
        if len(kept) > len(answer.keywords):
            yield Example(text, tuple(kept), answer.domain)


def _is_gerund(keyword: str) -> bool:
    return keyword.split()[0].endswith("ing")


def _lists(keywords: list[str], domain: str, chance: random.Random) -> Iterator[Example]:
    """Terse answers. A long list with no sentence round it has keywords, but isn't coherent."""
    for size in chance.choices([1, 1, 1, 1, 2, 3, 4, 10, 14], k=300):
        listed = chance.sample(keywords, size)
        joint = chance.choice([", ", ", ", "; ", "\n"]) if size < 10 else ", "
        text = joint.join(listed) + chance.choice(["", "."])
        yield Example(text, tuple(listed), domain, coherent=size < 10)
        if size > 3:
            listed = chance.sample(keywords, size)
            opening = chance.choice(["We need", "Combine", "It takes", "The best plan includes"])
            yield Example(f"{opening} {', '.join(listed)}.", tuple(listed), domain)


def _salads(
    own: list[Example], keywords: list[str], everyday: list[str], chance: random.Random
) -> Iterator[Example]:
    sentences = [
        [word.text for word in sentence.words if not word.is_mark]
        for answer in own
        for sentence in split_sentences(answer.text)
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
        " ".join(word for answer in own for word in answer.keywords).split(),
        re.findall(r"\w+", " ".join(everyday)),
    ]
    salads = [chance.sample(words, len(words)) for words in chance.sample(sentences, 350)]
    salads += [chance.choices(pool, k=chance.randint(6, 36)) for pool in pools for _ in range(55)]
    salads += [
        chance.sample(topical, chance.randint(1, 3)) * chance.randint(5, 12) for _ in range(30)
    ]
    for words in salads:
        yield Example(" ".join(words) + chance.choice(["", "."]), (), own[0].domain, coherent=False)
