"""What the forms of a word have in common."""

import re
from functools import lru_cache

from harness.instrument.rules import MULTILINGUAL_RULES

# Each applies in turn: policies, policy; exercises, exercising; planned, plans.
_ENGLISH_ENDINGS = (
    (r"(?<=..)ie[sd]$", "y"),
    (r"(?<=..[^sui])s$", ""),
    (r"(?<=...)(ing|(?<!e)ed)$", ""),
    (r"(?<=.....)(ment|(?<=t)ion)$", ""),
    (r"(?<=...)e$", ""),
    (r"(?<=..)([^aeiou])\1$", r"\1"),
)


def stems(phrase: str, language: str) -> tuple[str, ...]:
    """Of each word of a phrase. A sign that ends a word stays, or C# would be C++."""
    words = re.findall(r"\w+[+#]*", re.sub(r"['\u2019]s\b", "", phrase.lower()))
    stem = _english_stem if language == "en" else MULTILINGUAL_RULES.stem
    return tuple(map(stem, words)) or (phrase,)


@lru_cache(maxsize=2**16)
def _english_stem(word: str) -> str:
    for ending, rest in _ENGLISH_ENDINGS:
        word = re.sub(ending, rest, word)
    return word
