"""The trained part of the extractor: a small network over the frozen encoder's states."""

from typing import NamedTuple

from torch import Tensor, nn, stack
from torch.nn import functional

from harness.instrument.designs import Design
from harness.instrument.features import CUES

_ENCODER_WIDTH = 384
_WIDTH = 256
_SPAN_WIDTH = 96


class Tags(NamedTuple):
    """Logits, for sentences of one length."""

    spans: Tensor
    """[sentence, first word, length - 1]: exactly this span is a keyword."""
    inside: Tensor
    """[sentence, word]: the word is part of a keyword."""
    coherent: Tensor
    """[sentence]: it is language, and not word salad."""


class Head(nn.Module):
    def __init__(self, design: Design, dropout: float = 0.0) -> None:
        super().__init__()
        self.design = design
        self.project = nn.Linear(len(design.layers) * _ENCODER_WIDTH, _WIDTH)
        self.cue = nn.Sequential(nn.Linear(CUES, 32), nn.GELU(), nn.Linear(32, _WIDTH))
        self.norm = nn.LayerNorm(_WIDTH)
        self.dropout = nn.Dropout(dropout)
        self.context = nn.LSTM(
            _WIDTH, _WIDTH // 2, 2, batch_first=True, bidirectional=True, dropout=dropout
        )
        self.edges = nn.Linear(_WIDTH, 2 * _SPAN_WIDTH)
        self.lengths = nn.Embedding(design.max_span, _SPAN_WIDTH)
        self.span = nn.Linear(_SPAN_WIDTH, 1)
        self.inside = nn.Linear(_WIDTH, 1)
        self.coherent = nn.Linear(_WIDTH, 1)

    def forward(self, projected: Tensor, cues: Tensor) -> Tags:
        """Takes states that have been through `project`, which is done early to save memory."""
        # Cues are cosines, which vary little; scaled, they are learnt as fast as the states.
        words = self.dropout(self.norm(projected + self.cue(4 * cues)))
        states = self.dropout(self.context(words)[0])
        first, last = self.edges(states).chunk(2, dim=-1)
        extras = range(self.design.max_span)
        lasts = stack([last.roll(-extra, dims=1) for extra in extras], dim=2)
        spans = self.span(functional.relu(first[:, :, None] + lasts + self.lengths.weight))
        return Tags(
            spans[..., 0], self.inside(states)[..., 0], self.coherent(states.mean(dim=1))[..., 0]
        )
