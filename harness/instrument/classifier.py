"""Giving a keyword its topic."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.core.records import content_hash
from harness.instrument.derived import Arrays, Derived
from harness.instrument.parts import Embedder, Vectors
from harness.instrument.votes import KernelVote, NeighbourVote
from harness.packs.pack import CLASSIFIER_FILE, Pack
from harness.packs.taxonomy import NOT_A_SOLUTION

# Raised whenever the same references would give other derived arrays.
_DERIVED_VERSION = 1
# Dropping a keyword lowers spread, so it takes more than naming a topic may.
_DROP_SCORE = 0.5


@dataclass(frozen=True, slots=True)
class Classification:
    nearest: str | None
    """The best topic, however poor."""
    topic: str | None
    """The same, if the references agree on it well enough."""
    solution: bool


class Classifier:
    def __init__(self, pack: Pack, embedder: Embedder) -> None:
        settings = pack.settings.instrument
        self._topics, self._plurality = pack.topics, settings.plurality
        self._embedder = embedder
        self._known = {reference.keyword: reference.topic for reference in pack.references}
        self._vote = (
            KernelVote(pack.references)
            if settings.classifier == "kernel"
            else NeighbourVote(pack.references, settings.neighbours)
        )
        embedding = settings.model_dump(
            mode="json", include={"embedder", "embedding_api"}, exclude_none=True
        )
        self._derived = Derived(
            pack.folder / CLASSIFIER_FILE,
            content_hash([_DERIVED_VERSION, settings.classifier, embedding, self._known]),
            lambda: self._vote.derive(embedder),
        )

    def freeze(self) -> None:
        if self._known:
            self._derived.freeze()

    def reference_vectors(self) -> Vectors:
        """A unit vector for each reference's keyword, in the pack's order."""
        return self._vote.keyword_vectors(self._arrays, self._embedder)

    def classify(self, keywords: Sequence[str], vectors: Vectors) -> list[Classification]:
        """What each keyword is, given it in normal form."""
        if not self._known:
            return [Classification(None, None, solution=True)] * len(keywords)
        labels = self._vote.labels
        topical = np.array([label in self._topics for label in labels])
        classified = []
        all_scores = self._vote.scores(self._arrays, keywords, vectors)
        for keyword, scores in zip(keywords, all_scores, strict=True):
            # A curator's own label stands, whatever its neighbours say.
            if keyword in self._known:
                scores[labels.index(self._known[keyword])] = np.inf
            best, score = labels[scores.argmax()], scores.max()
            nearest = labels[np.where(topical, scores, -np.inf).argmax()] if topical.any() else None
            classified.append(
                Classification(
                    nearest,
                    topic=best if best == nearest and score >= self._plurality else None,
                    solution=best != NOT_A_SOLUTION or bool(score < _DROP_SCORE),
                )
            )
        return classified

    @cached_property
    def _arrays(self) -> Arrays:
        return {name: array.astype(np.float32) for name, array in self._derived.load().items()}
