"""What the network is trained to do: find spans, tell topics apart, and know nonsense."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize, softplus

from harness.authoring.labels import Label
from harness.instrument.embedder import MiniLmEmbedder
from harness.instrument.network import Network, Question, Tags
from harness.instrument.passages import Passage, split_passages
from harness.instrument.rules import Rules
from harness.instrument.sentences import split_sentences
from harness.packs.pack import Pack
from harness.packs.taxonomy import NO_TOPIC, NOT_A_SOLUTION
from training.examples import Example

_TOPIC_SHARPNESS = 16
# Plain embeddings of an answer and its question are nearly always closer than this, so a subject
# that training never saw is still taken for addressed.
_BORDER, _FOREIGN_BORDER, _SUBJECT_SHARPNESS = 0.15, 0.08, 20
_NEIGHBOURING = 0.3
# A missed word costs this much more than a stray one, so that the two come out about as common.
_MISS_WEIGHT = 2.0
_TOPIC_WEIGHT, _SENSE_WEIGHT, _SUBJECT_WEIGHT, _PLAIN_WEIGHT = 2.0, 4.0, 1.5, 15.0


@dataclass(frozen=True)
class Item:
    passage: Passage
    example: Example
    spans: list[tuple[range, Label]]


def keyword_spans(
    passage: Passage, labels: Sequence[Label], rules: Rules
) -> Iterator[tuple[range, Label]]:
    """Every place where a keyword stands, though the labels list it once. Longer ones go first."""
    words = [word.text for word in passage.words]
    spelt = [
        (
            [word.text for part in split_sentences(label.keyword, rules) for word in part.words],
            label,
        )
        for label in labels
    ]
    taken: set[int] = set()
    for keyword, label in sorted(spelt, key=lambda pair: -len(pair[0])):
        for first in range(len(words)):
            span = range(first, first + len(keyword))
            if keyword and words[first : span.stop] == keyword and taken.isdisjoint(span):
                taken.update(span)
                yield span, label


class Objective(nn.Module):
    """Its topic head only shapes the encoder: as a voter, it adds too little to ship."""

    def __init__(self, network: Network, packs: dict[str, Pack]) -> None:
        super().__init__()
        self.network, self._packs = network, packs
        labels = [
            (name, topic)
            for name, pack in packs.items()
            for topic in (*pack.topics, NO_TOPIC, NOT_A_SOLUTION)
        ]
        self._rows = {label: row for row, label in enumerate(labels)}
        self._pack_of = torch.tensor([list(packs).index(name) for name, _ in labels])
        width = network.encoder.width
        self.meaning = nn.Linear(width, width)
        self.topics = nn.Parameter(torch.zeros(len(labels), width))
        self._question = cache(self._new_question)
        self._plain: dict[str, Tensor] = {}

    def items(self, example: Example) -> list[Item]:
        spec = self.network.spec
        return [
            Item(passage, example, list(keyword_spans(passage, example.keywords, spec.rules)))
            for passage in split_passages(example.text, spec, cut_off=example.cut_off)
            if not passage.lead_in
        ]

    def anchor(self, texts: Sequence[str]) -> None:
        """Hold these texts' subjects near their plain embeddings, so that new subjects survive."""
        new = sorted(set(texts) - self._plain.keys())
        vectors = MiniLmEmbedder(self.network.spec.encoder).embed(new)
        self._plain.update(zip(new, torch.from_numpy(vectors), strict=True))

    @torch.no_grad()
    def start_topics(self, items: Sequence[Item]) -> None:
        """Move each topic's vector toward these items' keywords."""
        meanings, rows, weights = self._keyword_words(self._tags(items), items)
        self.topics.index_add_(0, rows, meanings * weights[:, None])

    def forward(self, items: Sequence[Item]) -> Tensor:
        tags = self._tags(items)
        return (
            self._span_loss(tags, items)
            + _TOPIC_WEIGHT * self._topic_loss(tags, items)
            + _SENSE_WEIGHT * self._sense_loss(tags, items)
            + _SUBJECT_WEIGHT * self._subject_loss(tags, items)
            + _PLAIN_WEIGHT * self._plain_loss(tags, items)
        )

    def _tags(self, items: Sequence[Item]) -> Tags:
        questions = [self._question(item.example.question) for item in items]
        tags: Tags = self.network([item.passage for item in items], questions)
        return tags

    def _span_loss(self, tags: Tags, items: Sequence[Item]) -> Tensor:
        spans, inside, known = (torch.zeros_like(t) for t in (tags.spans, tags.inside, tags.inside))
        for row, item in enumerate(items):
            known[row, : len(item.passage.words)] = item.example.has_spans
            for span, _ in item.spans:
                spans[row, span.start, min(len(span), spans.shape[-1]) - 1] = 1
                inside[row, span.start : span.stop] = 1
        weights = known * (1 + (_MISS_WEIGHT - 1) * inside)
        return _errors(tags.spans, spans, known[..., None]) + _errors(tags.inside, inside, weights)

    def _topic_loss(self, tags: Tags, items: Sequence[Item]) -> Tensor:
        meanings, rows, weights = self._keyword_words(tags, items)
        logits = _TOPIC_SHARPNESS * meanings @ normalize(self.topics, dim=-1).T
        own_pack = logits.masked_fill(self._pack_of[rows, None] != self._pack_of, -torch.inf)
        return weights @ cross_entropy(own_pack, rows, reduction="none")

    def _keyword_words(self, tags: Tags, items: Sequence[Item]) -> tuple[Tensor, Tensor, Tensor]:
        """For each word of a pack's keyword: its meaning, its topic's row, and its share."""
        found = [
            (row, place, self._rows[item.example.question, label.topic or NO_TOPIC], len(span))
            for row, item in enumerate(items)
            if item.example.question in self._packs
            for span, label in item.spans
            for place in span
        ]
        rows, places, topics, sizes = torch.tensor(found, dtype=torch.long).reshape(-1, 4).T
        return normalize(self.meaning(tags.states[rows, places]), dim=-1), topics, 1 / sizes

    def _sense_loss(self, tags: Tags, items: Sequence[Item]) -> Tensor:
        senses = [item.example.sense for item in items]
        nonsense = torch.tensor([float(sense == "nonsense") for sense in senses])
        judged = torch.tensor([float(sense is not None) for sense in senses])
        return _errors(tags.nonsense, nonsense, judged)

    def _subject_loss(self, tags: Tags, items: Sequence[Item]) -> Tensor:
        loss = torch.zeros(())
        for subject, item in zip(tags.subject, items, strict=True):
            example = item.example
            own = _SUBJECT_SHARPNESS * (subject @ self._asked(example.question) - _BORDER)
            if example.sense == "sensible" or (item.spans and example.has_spans):
                loss = loss + softplus(-own)
            elif example.sense == "off-subject":
                loss = loss + softplus(own)
            for other in self._unaddressed(item):
                loss = loss + softplus(_SUBJECT_SHARPNESS * (subject @ other - _FOREIGN_BORDER))
        return loss

    def _unaddressed(self, item: Item) -> list[Tensor]:
        """An answer that proposes something for one question is off the subject of the packs'."""
        example = item.example
        if example.sense == "nonsense" or not item.spans or len(item.passage.words) <= 12:
            return []
        others = [self._asked(name) for name in self._packs if name != example.question]
        if example.question in self._packs:
            return others
        # Some other problems, such as air pollution, are too near a pack's to be told apart.
        return [other for other in others if self._plain[example.text] @ other < _NEIGHBOURING]

    def _plain_loss(self, tags: Tags, items: Sequence[Item]) -> Tensor:
        loss = torch.zeros(())
        for subject, item in zip(tags.subject, items, strict=True):
            if (plain := self._plain.get(item.example.text)) is not None:
                loss = loss + 1 - subject @ plain
        return loss

    def _asked(self, question: str) -> Tensor:
        return self._question(question).subjects[0]

    def _new_question(self, question: str) -> Question:
        pack = self._packs.get(question)
        prompts = [prompt.chat for prompt in pack.prompts] if pack else [question]
        return Question.of(self.network.spec, prompts)


def _errors(logits: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, wanted, weights, reduction="sum")
