"""What the tagger sees of a sentence: the encoder's states, and how it bears on the question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional

from harness.instrument.designs import Design
from harness.instrument.encoder import equal_length_batches, load_encoder, pooled
from harness.instrument.rules import Rules
from harness.instrument.sentences import Sentence, split_sentences

CUES = 7
_MAX_PIECES = 500


@dataclass(frozen=True, slots=True)
class Encoded:
    states: Tensor
    """One row for each word: the states of its pieces, averaged."""
    meanings: Tensor
    """The last of those states, as unit vectors."""
    vector: Tensor
    """The sentence's embedding."""


@dataclass(frozen=True)
class Question:
    """All that the tagger knows of a domain."""

    vector: Tensor
    stems: frozenset[str]
    rules: Rules

    @classmethod
    def of(cls, design: Design, prompts: Sequence[str]) -> "Question":
        rules, width = design.rules, load_encoder(design.encoder).width
        sentences = [sentence for prompt in prompts for sentence in split_sentences(prompt, rules)]
        total = sum((found.vector for found in encode(design, sentences)), torch.zeros(width))
        stems = {rules.stem(word.text) for sentence in sentences for word in sentence.words}
        return cls(functional.normalize(total, dim=0), frozenset(stems), rules)

    def echoes(self, word: str) -> bool:
        return self.rules.stem(word) in self.stems


def encode(
    design: Design,
    sentences: Sequence[Sentence],
    shrink: Callable[[Tensor], Tensor] = Tensor.half,
) -> list[Encoded]:
    """Encode each distinct sentence once, on its own. `shrink` makes the states small to keep."""
    encoder = load_encoder(design.encoder)
    spelt = [tuple(word.text for word in sentence.words) for sentence in sentences]
    distinct = sorted(set(spelt))
    words = sorted({word for sentence in distinct for word in sentence})
    tokenized = encoder.tokenizer.encode_batch(words, add_special_tokens=False)
    first, unknown, last = encoder.tokenizer.encode(design.unknown).ids
    known = {word: found.ids or [unknown] for word, found in zip(words, tokenized, strict=True)}
    pieces = [[known[word][: _MAX_PIECES // len(row)] for word in row] for row in distinct]
    tokens = [[first, *(piece for word in row for piece in word), last] for row in pieces]
    encoded = {}
    for rows in equal_length_batches([len(row) for row in tokens]):
        layers = encoder(torch.tensor([tokens[row] for row in rows]))
        states = shrink(torch.cat([layers[layer] for layer in design.layers], dim=-1))
        for row, kept, final, vector in zip(
            rows, states, layers[-1], pooled(layers[-1]), strict=True
        ):
            starts = torch.tensor([0, *accumulate(map(len, pieces[row][:-1]))])
            meanings = functional.normalize(_by_word(final, starts), dim=-1)
            encoded[distinct[row]] = Encoded(_by_word(kept, starts), meanings, vector)
    return [encoded[sentence] for sentence in spelt]


def cues(
    sentences: Sequence[Sentence], encoded: Sequence[Encoded], question: Question
) -> list[Tensor]:
    """For each sentence of one text, its words' cues. Later sentences don't sway them."""
    tables = []
    earlier, best, opening = torch.zeros_like(question.vector), 0.0, True
    for sentence, found in zip(sentences, encoded, strict=True):
        relevance = float(found.vector @ question.vector)
        context = functional.normalize(earlier, dim=0)
        shared = [relevance, best, float(found.vector @ context), opening]
        table = torch.tensor([[*shared, question.echoes(word.text)] for word in sentence.words])
        nearness = found.meanings @ torch.stack([question.vector, context], dim=1)
        tables.append(torch.cat([table, nearness], dim=1))
        if not sentence.lead_in:
            earlier, best, opening = earlier + found.vector, max(best, relevance), False
    return tables


def _by_word(states: Tensor, starts: Tensor) -> Tensor:
    return functional.embedding_bag(torch.arange(1, len(states) - 1), states, starts, mode="mean")
