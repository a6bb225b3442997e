"""The seams of the instrument: what an extractor and an embedder must do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from harness.core.progress import Progress

Vectors = NDArray[np.float32]

MAX_KEYWORD_WORDS = 4


@dataclass(frozen=True, slots=True)
class Phrase:
    """A candidate keyword. The span is None if the text doesn't hold it word for word."""

    text: str
    span: tuple[int, int] | None


@dataclass(frozen=True, slots=True)
class Extraction:
    phrases: tuple[Phrase, ...]
    coherent: bool


class Extractor(Protocol):
    def extract(self, texts: Sequence[str], progress: Progress) -> list[Extraction]:
        """One extraction for each text, in order. No text is blank."""
        ...


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text, in order. No text is blank."""
        ...
