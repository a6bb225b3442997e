"""Giving a keyword its topic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.instrument.derived import CLASSIFIER_FILE, Derived
from harness.instrument.parts import Embedder, Vectors
from harness.packs.pack import Pack
from harness.packs.taxonomy import NOT_A_SOLUTION
from harness.runs.records import content_hash


@dataclass(frozen=True, slots=True)
class Verdict:
    nearest: str | None
    """The best topic, however poor."""
    topic: str | None
    solution: bool


class Classifier:
    def __init__(self, pack: Pack, embedder: Embedder) -> None:
        self._pack = pack
        words = [reference.keyword for reference in pack.references]
        self.derived = Derived(
            pack.folder / CLASSIFIER_FILE,
            content_hash([pack.settings.instrument.embedder, words]),
            lambda: {"vectors": embedder.embed(words).astype(np.float16)},
        )

    def judge(self, keywords: Sequence[str], vectors: Vectors) -> list[Verdict]:
        labels = [reference.topic for reference in self._pack.references]
        topical = np.array([label in self._pack.topics for label in labels])
        if not topical.any():
            return [Verdict(None, None, True)] * len(keywords)
        verdicts = []
        for row in vectors @ self.derived.load()["vectors"].astype(np.float32).T:
            nearest = labels[np.where(topical, row, -1).argmax()]
            solution = labels[row.argmax()] != NOT_A_SOLUTION and row.max() > 0.5
            verdicts.append(Verdict(nearest, nearest if row.max() > 0.6 else None, solution))
        return verdicts
