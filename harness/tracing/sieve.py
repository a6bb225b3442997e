"""The first test of relevance, which is cheap enough for every row: does it use the pack's words?

A word weighs by how much commoner it is in the pack than in English at large. A text's score is
that of its best stretch, so that a passage on the subject is found in a long text on another.
"""

import math
import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, repeat
from statistics import median

from tokenizers import Tokenizer

from harness.instrument.encoder import model_file
from harness.packs.pack import Pack, load_pack, shipped_packs
from harness.packs.settings import MINILM
from harness.packs.taxonomy import NOT_A_SOLUTION

Frequencies = dict[bytes, float]

_LOWER_CASE_LETTERS = bytes(
    ord(chr(code).lower() if chr(code) in string.ascii_letters else " ") for code in range(256)
)
_SAMPLES = 20
# Keywords count for more than answers, as they cover the rare topics too.
_KEYWORDS_SHARE = 0.6
# In a relevant stretch, about this share of the words is taken to come from the pack.
_FROM_PACK = 0.3
_OTHER_WORD = math.log(1 - _FROM_PACK)
_RAREST = 5e-5
# BERT's vocabulary lists words from the commonest down, starting about here.
_FIRST_WORD = 1985
_LEAST_SCORE = 1.0
_FREE_WORDS = 9.5
_GIST_WORDS = 40
_GIST_CHARACTERS = 400


@dataclass(frozen=True)
class Sieve:
    weights: Frequencies
    """Empty for a pack in another language than English. Every text then passes."""

    @classmethod
    def of(cls, pack: Pack) -> "Sieve":
        if pack.settings.language != "en":
            return cls({})
        usual = _usual_frequencies()
        ratios = {w: own / usual.get(w, _RAREST) for w, own in _frequencies(pack).items() if w[1:]}
        return cls({w: math.log(1 - _FROM_PACK + _FROM_PACK * r) for w, r in ratios.items()})

    def margin(self, text: str) -> float:
        """Above zero if the text passes. A long one needs more, as it has more chances."""
        if not self.weights:
            return float(bool(text.strip()))
        words = dict.fromkeys(_words(text))
        best = running = 0.0
        for weight in map(self.weights.get, words, repeat(_OTHER_WORD)):
            running += weight
            if running < 0:
                running = 0.0
            elif running > best:
                best = running
        return best - max(_LEAST_SCORE, math.log((len(words) + 1) / _FREE_WORDS))

    def gist(self, text: str) -> str:
        """The few lines of the text that have most of the pack's words."""
        pieces = text.split()
        gains = (sum(max(self.weights.get(w, 0), 0) for w in _words(piece)) for piece in pieces)
        sums = [0, *accumulate(gains)]
        starts = range(max(1, len(pieces) - _GIST_WORDS + 1))
        start = max(starts, key=lambda at: sums[min(at + _GIST_WORDS, len(pieces))] - sums[at])
        return " ".join(pieces[start : start + _GIST_WORDS])[:_GIST_CHARACTERS]


def _words(text: str) -> list[bytes]:
    return text.encode().translate(_LOWER_CASE_LETTERS).split()


def _counts(texts: Iterable[str]) -> Counter[bytes]:
    return Counter(word for text in texts for word in set(_words(text)))


def _frequencies(pack: Pack) -> Frequencies:
    keywords = _counts(
        [
            *(each.keyword for each in pack.references if each.topic != NOT_A_SOLUTION),
            *(f"{topic} {definition}" for topic, definition in pack.topics.items()),
            *(prompt.chat for prompt in pack.prompts),
        ]
    )
    answers = _counts(a.text for run in pack.baselines for a in run.answers if a.sample < _SAMPLES)
    # The square root keeps the commonest topics from drowning the rest.
    roots = {word: math.sqrt(count) for word, count in keywords.items()}
    of_keyword = (_KEYWORDS_SHARE if answers else 1) / sum(roots.values())
    of_answer = (1 - _KEYWORDS_SHARE) / max(answers.total(), 1)
    return {
        word: of_keyword * roots.get(word, 0) + of_answer * max(answers[word] - 1, 0)
        for word in roots.keys() | answers.keys()
    }


@cache
def _usual_frequencies() -> Frequencies:
    """By Zipf's law, or as in most packs where that is more: they all talk of solutions."""
    packs = [_frequencies(load_pack(name)) for name in shipped_packs()]
    usual = {word: median(each.get(word, 0) for each in packs) for word in set().union(*packs)}
    tokenizer = Tokenizer.from_file(str(model_file(MINILM, "tokenizer.json")))
    for word, place in tokenizer.get_vocab().items():
        if place > _FIRST_WORD:
            usual[word.encode()] = max(usual.get(word.encode(), 0), 0.2 / (place - _FIRST_WORD))
    return {word: frequency for word, frequency in usual.items() if frequency > _RAREST}
