"""The tagger's network: a fine-tuned encoder, and the small heads that read its states."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize
from torch.nn.utils.rnn import pad_sequence

from harness.instrument.embedder import MiniLmEmbedder
from harness.instrument.encoder import load_encoder
from harness.instrument.passages import Passage
from harness.instrument.rules import Rules
from harness.instrument.sentences import split_sentences
from harness.instrument.specs import TaggerSpec

_WIDTH = 256
_SPAN_WIDTH = 96
_SAME_SUBJECT = 0.65


@dataclass(frozen=True)
class Question:
    """All that the network knows of a pack."""

    subjects: Tensor
    """Unit vectors: the prompts' mean, and then each prompt that asks about something else."""
    stems: frozenset[str]
    rules: Rules

    @classmethod
    def of(cls, spec: TaggerSpec, prompts: Sequence[str]) -> "Question":
        vectors = torch.from_numpy(MiniLmEmbedder(spec.encoder).embed(prompts))
        mean = normalize(vectors.sum(dim=0), dim=0)
        subjects = torch.cat([mean[None], vectors[vectors @ mean < _SAME_SUBJECT]])
        sentences = [each for prompt in prompts for each in split_sentences(prompt, spec.rules)]
        stems = {spec.rules.stem(word.text) for sentence in sentences for word in sentence.words}
        return cls(subjects, frozenset(stems), spec.rules)

    def nearest(self, subject: Tensor) -> Tensor:
        return self.subjects[(self.subjects @ subject).argmax()]

    def echoes(self, word: str) -> bool:
        return self.rules.stem(word) in self.stems


class Tags(NamedTuple):
    """What the network finds, with a row for each passage."""

    spans: Tensor
    """[first word, length - 1]: the logit that exactly this span is a keyword."""
    inside: Tensor
    """[word]: the logit that the word is part of a keyword."""
    states: Tensor
    """[word]: the encoder's state, from which training also learns the word's topic."""
    subject: Tensor
    """A unit vector, trained to lie near the plain embedding of a question that is addressed."""
    nonsense: Tensor
    """The logit that a reader can't follow the passage."""


class Network(nn.Module):
    def __init__(self, spec: TaggerSpec) -> None:
        super().__init__()
        self.spec = spec
        published = load_encoder(spec.encoder)
        # The word embeddings are most of an encoder, and are shared with the plain embedder.
        self.encoder = deepcopy(published, {id(published.words): published.words})
        self.encoder.layers[-spec.tuned_layers :].requires_grad_(True)
        width = published.width
        self.subject = nn.Linear(width, width)
        self.word, self.cue = nn.Linear(width, _WIDTH), nn.Linear(3, _WIDTH)
        self.edges = nn.Linear(_WIDTH, 2 * _SPAN_WIDTH)
        self.lengths = nn.Embedding(spec.max_span, _SPAN_WIDTH)
        self.span, self.inside = nn.Linear(_SPAN_WIDTH, 1), nn.Linear(_WIDTH, 1)
        self.nonsense = nn.Sequential(nn.Linear(width, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 1))

    def trained(self) -> dict[str, Tensor]:
        """The weights that ship."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def forward(self, passages: Sequence[Passage], questions: Sequence[Question]) -> Tags:
        words, counts = self._word_states(passages)
        present = (torch.arange(words.shape[1]) < counts[:, None])[..., None] / counts[
            :, None, None
        ]
        subjects = self.subject(words)
        subject = normalize((subjects * present).sum(dim=1), dim=-1)
        asked = torch.stack(list(map(Question.nearest, questions, subject)))[:, None]
        echoes = _padded(
            [
                [float(question.echoes(word.text)) for word in passage.words]
                for passage, question in zip(passages, questions, strict=True)
            ]
        )
        nearness = (normalize(subjects, dim=-1) * asked).sum(dim=-1)
        relevance = (subject[:, None] * asked).sum(dim=-1).expand_as(nearness)
        # Cosines vary little. Scaled, they are learnt as fast as the states.
        cues = torch.stack([echoes, 4 * nearness, 4 * relevance], dim=-1).detach()
        hidden = gelu(self.word(words) + self.cue(cues))
        first, last = self.edges(hidden).chunk(2, dim=-1)
        lasts = torch.stack([last.roll(-extra, 1) for extra in range(self.spec.max_span)], dim=2)
        return Tags(
            spans=self.span((first[:, :, None] + lasts + self.lengths.weight).relu())[..., 0],
            inside=self.inside(hidden)[..., 0],
            states=words,
            subject=subject,
            nonsense=(self.nonsense(words) * present).sum(dim=(1, 2)),
        )

    def _word_states(self, passages: Sequence[Passage]) -> tuple[Tensor, Tensor]:
        """The mean state of each word's tokens, and the number of words in each passage."""
        tokens = _padded([passage.tokens for passage in passages])
        places = torch.arange(tokens.shape[1])
        mask = places < torch.tensor([len(passage.tokens) for passage in passages])[:, None]
        sizes = _padded([passage.sizes for passage in passages])[..., None]
        ends = 1 + sizes.cumsum(dim=1)
        shares = ((places >= ends - sizes) & (places < ends)) / sizes.clamp(min=1)
        states = self.encoder(tokens, None if mask.all() else mask)
        return shares @ states, (sizes > 0).sum(dim=(1, 2))


def _padded(rows: Sequence[Sequence[float]]) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
