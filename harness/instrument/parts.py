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
    sensible: bool
    """The text makes sense, and addresses the pack's question."""


class Extractor(Protocol):
    def extract(
        self, texts: Sequence[str], progress: Progress, cut_off: Sequence[bool] = ()
    ) -> list[Extraction]:
        """One extraction for each text, in order. No text is blank.

        `cut_off` says which of them the token limit ended, if any did.
        """
        ...


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text, in order. No text is blank."""
        ...
