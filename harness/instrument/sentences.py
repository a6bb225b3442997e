"""Cutting a text into sentences of plain words, whatever its case, quotes or Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_MAX_WORDS = 120
# One character for one, so that positions in the original text hold.
_PLAIN = str.maketrans("\u2010\u2011\u2018\u2019_\r", "--''*\n")
_TOKEN = re.compile(
    r"""
    (?P<skip>
        ^[ \t>#*]{0,12}(?:[-+\u2022]|\d{1,2}[.)])[*]{0,2}(?=[ \t])  # a list item's mark
        | ```[a-z]*$ | (?<=\])\([^\s()]{1,300}\) | https?://\S+ | </?[a-z]{1,10}\ ?/?>
        | [*\#>`~|\\\[\]"'\u201c\u201d\u201e\u00ab\u00bb\u200b-\u200d\ufeff\ud800-\udfff]
    )
    | (?P<word>
        (?:[a-z]\.){2,} | (?:vs|dr|mrs?|ms|st|approx)\.
        | [$\u20ac\u00a3]?\w+(?:(?:\*{0,3}[-'&\u00b0]\*{0,3}|(?<=\d)[.,](?=\d))\w+)*%?
    )
    | (?P<stop>[.!?\u2026]+)
    | (?P<newline>\n)
    | \S
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_COURTESY = re.compile(
    r"(?:sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|alright|yes|no problem"
    r"|(?:that's a |what a )?(?:great|good|excellent) question"
    r"|(?:i'd be |i'm |i am )?(?:happy|glad) to help|(?:my |the |short |final )?answer|response)"
    r"(?: [-,:.!\u2013\u2014\u2026]+(?: |$)|$)|\d{1,2} [.)](?: |$)"
)
_ANNOUNCEMENT = re.compile(
    r"(?:here|below)(?:'s| is| are| you go)(?!\S)"
    r"(?:(?: \S+){0,24}? [-:\u2013\u2014]|(?: \S+){0,12}$)?"
)
_REFUSAL = re.compile(
    r"""
    (?<!\S)(?:
        i(?:'m|'d)?(?:\ \w+){0,3}?
        \ (?:can't|cannot|won't|unable|decline|refuse|not\ able|(?:can|will|rather|must)\ not)
        (?:\ \w+){0,2}?
        \ (?:advise|answer|assist|comment|discuss|engage|give|help|offer|provide|talk)
        | (?:please|i\ suggest|i\ recommend)\ consult(?:ing)?
    )
    (?:\ (?!(?:but|however|though|although|;|:|\u2014)\ )\S+)*(?!\S)
    """,
    re.VERBOSE,
)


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


def split_sentences(text: str) -> list[Sentence]:
    sentences = []
    opening = True
    for words in _runs(text):
        while opening and words:
            spelt = " ".join(word.text for word in words)
            found = _COURTESY.match(spelt) or _ANNOUNCEMENT.match(spelt)
            if not found:
                opening = False
                break
            count = len(found[0].split())
            if found.re is _ANNOUNCEMENT:
                sentences.append(Sentence(tuple(words[:count]), lead_in=True))
            words = _from_first_word(words[count:])
        if words:
            sentences.append(Sentence(tuple(words)))
    return sentences


def refused_words(sentence: Sentence) -> set[Word]:
    """The words of a clause that declines to answer: what it names is not put forward."""
    spelt = " ".join(word.text for word in sentence.words)
    return {
        word
        for found in _REFUSAL.finditer(spelt)
        for first in [spelt.count(" ", 0, found.start())]
        for word in sentence.words[first : first + found[0].count(" ") + 1]
    }


def spell(words: tuple[Word, ...]) -> str:
    """A phrase without the markup that stood between its words."""
    return "".join(word.text if word.is_mark else f" {word.text}" for word in words).strip()


def _runs(text: str) -> Iterator[list[Word]]:
    words: list[Word] = []
    for token in _TOKEN.finditer(text.translate(_PLAIN)):
        kind = token.lastgroup
        if kind == "word" or (words and kind in ("stop", None)):
            words.append(
                Word(token[0].lower().replace("*", ""), *token.span(), is_mark=kind != "word")
            )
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
