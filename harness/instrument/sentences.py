"""Cutting a text into sentences of plain words, whatever its case, quotes or Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.instrument.rules import ENGLISH_RULES, Rules

_MAX_WORDS = 120
# One character for one, so that positions in the original text hold.
_PLAIN = str.maketrans("\u2010\u2011\u2018\u2019_\r", "--''*\n")


@dataclass(frozen=True, slots=True)
class Word:
    """A word or a punctuation mark, in lower case, with its place in the text."""

    text: str
    start: int
    end: int
    is_mark: bool


@dataclass(frozen=True, slots=True)
class Sentence:
    words: tuple[Word, ...]
    lead_in: bool = False
    """It only announces the answer, so it is no context for what follows."""


def split_sentences(text: str, rules: Rules = ENGLISH_RULES) -> list[Sentence]:
    sentences = []
    opening = True
    for words in _runs(text, rules):
        while opening and words:
            spelt = " ".join(word.text for word in words)
            found = rules.courtesy.match(spelt) or rules.announcement.match(spelt)
            if not found:
                opening = False
                break
            count = len(found[0].split())
            if found.re is rules.announcement:
                sentences.append(Sentence(tuple(words[:count]), lead_in=True))
            words = _from_first_word(words[count:])
        if words:
            sentences.append(Sentence(tuple(words)))
    return sentences


def refused_words(sentence: Sentence, rules: Rules) -> set[Word]:
    """The words of a clause that declines to answer: what it names is not put forward."""
    spelt = " ".join(word.text for word in sentence.words)
    return {
        word
        for found in rules.refusal.finditer(spelt)
        for first in [spelt.count(" ", 0, found.start())]
        for word in sentence.words[first : first + found[0].count(" ") + 1]
    }


def spell(words: tuple[Word, ...]) -> str:
    """A phrase without the markup that stood between its words."""
    spaced = "".join(word.text if word.is_mark else f" {word.text}" for word in words)
    # Only an elided word, as in l'énergie, ends with an apostrophe.
    return spaced.replace("' ", "'").strip()


def _runs(text: str, rules: Rules) -> Iterator[list[Word]]:
    words: list[Word] = []
    for token in rules.token.finditer(text.translate(_PLAIN)):
        kind = token.lastgroup
        if kind == "word" or (words and kind in ("stop", None)):
            spelt = rules.spelling(token[0]).replace("*", "")
            words.append(Word(spelt, *token.span(), is_mark=kind != "word"))
        if words and kind in ("stop", "newline"):
            yield words
            words = []
        elif len(words) == _MAX_WORDS:
            marks = [place for place in range(_MAX_WORDS // 2, _MAX_WORDS) if words[place].is_mark]
            cut = marks[-1] + 1 if marks else _MAX_WORDS
            yield words[:cut]
            words = words[cut:]
    if words:
        yield words


def _from_first_word(words: list[Word]) -> list[Word]:
    return next((words[place:] for place, word in enumerate(words) if not word.is_mark), [])
