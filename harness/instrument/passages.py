"""What the tagger reads at once: a run of whole sentences, as words and as the encoder's tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from harness.instrument.encoder import MAX_TOKENS, load_tokenizer
from harness.instrument.sentences import Sentence, Word, refused_words, split_sentences
from harness.instrument.specs import TaggerSpec

_MAX_WORDS = 128
_STOPS = ".!?…"


@dataclass(frozen=True, slots=True)
class Passage:
    words: tuple[Word, ...]
    tokens: tuple[int, ...]
    """The words' tokens, between the encoder's opening and closing one."""
    sizes: tuple[int, ...]
    """How many tokens each word has."""
    refused: frozenset[Word]
    lead_in: bool


def split_passages(text: str, spec: TaggerSpec, *, cut_off: bool = False) -> list[Passage]:
    """An answer of the protocol's length is one passage. An announcement is always one apart."""
    groups: list[list[Sentence]] = []
    size = 0
    for sentence in _closed(split_sentences(text, spec.rules), cut_off):
        size += len(sentence.words)
        if not groups or size > _MAX_WORDS or groups[-1][-1].lead_in:
            groups.append([])
            size = len(sentence.words)
        groups[-1].append(sentence)
    return [_passage(group, spec) for group in groups]


def _closed(sentences: Sequence[Sentence], cut_off: bool) -> Iterator[Sentence]:
    """Every line ends in a mark, and the text in a full stop unless it was cut off."""
    for sentence in sentences:
        words = list(sentence.words)
        is_last = sentence is sentences[-1]
        is_open = is_last and cut_off and words[-1].text[0] not in _STOPS
        while is_last and len(words) > 1 and words[-1].is_mark:
            words.pop()
        if not (is_open or words[-1].is_mark):
            words.append(Word(".", words[-1].end, words[-1].end, is_mark=True))
        yield Sentence(tuple(words), sentence.lead_in)


def _passage(sentences: Sequence[Sentence], spec: TaggerSpec) -> Passage:
    words = tuple(word for sentence in sentences for word in sentence.words)
    opening, closing = _frame(spec.encoder)
    room = (MAX_TOKENS - 2) // len(words)
    pieces = [_pieces(word.text, spec.encoder)[:room] for word in words]
    return Passage(
        words,
        tokens=(opening, *(piece for word in pieces for piece in word), closing),
        sizes=tuple(map(len, pieces)),
        refused=frozenset(word for each in sentences for word in refused_words(each, spec.rules)),
        lead_in=sentences[0].lead_in,
    )


@lru_cache(maxsize=100_000)
def _pieces(word: str, encoder: str) -> list[int]:
    """A word of characters that the tokenizer drops reads as a dash."""
    ids: list[int] = load_tokenizer(encoder).encode(word, add_special_tokens=False).ids
    return ids or _pieces("-", encoder)


@lru_cache
def _frame(encoder: str) -> list[int]:
    ids: list[int] = load_tokenizer(encoder).encode("").ids
    return ids
