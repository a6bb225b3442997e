"""Two ways for the references to vote on a keyword's label.

`derive` gives all that is slow to compute, in float16. `scores` takes those arrays in float32,
and gives each keyword's share of the vote for each label.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from harness.instrument.derived import Arrays
from harness.instrument.parts import Embedder, Vectors
from harness.packs.taxonomy import Reference

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfVectorizer

_BLOCK = 512
_SPELLING_SHARE = 0.3
_SHARPNESS = 2.0
_RIDGE = 0.5


@dataclass(frozen=True)
class ReferenceVote:
    references: Sequence[Reference]

    @cached_property
    def labels(self) -> list[str]:
        """In order of name, so that the first of equal scores is the first by name."""
        return sorted({reference.topic for reference in self.references})

    @cached_property
    def ballots(self) -> NDArray[np.float32]:
        """References by labels: 1 where the reference has the label."""
        topics = np.array([reference.topic for reference in self.references])
        return np.asarray(topics[:, None] == np.array(self.labels), np.float32)


@dataclass(frozen=True)
class NeighbourVote(ReferenceVote):
    """The paper's k-NN. A topic with fewer than k references can still get the whole vote."""

    neighbours: int

    def derive(self, embedder: Embedder) -> Arrays:
        texts = [f"Topic: {each.topic}, Keywords: {each.keyword}" for each in self.references]
        return {"vectors": embedder.embed(texts).astype(np.float16)}

    def keyword_vectors(self, arrays: Arrays, embedder: Embedder) -> Vectors:
        """The derived vectors are not these, as they have the topics' names in them."""
        return embedder.embed([reference.keyword for reference in self.references])

    def scores(self, arrays: Arrays, keywords: Sequence[str], vectors: Vectors) -> Vectors:
        most = np.minimum(self.ballots.sum(axis=0), self.neighbours)
        blocks = []
        for start in range(0, len(keywords), _BLOCK):
            distance = -vectors[start : start + _BLOCK] @ arrays["vectors"].T
            nearest = np.argsort(distance, kind="stable")[:, : self.neighbours]
            blocks.append(self.ballots[nearest].sum(axis=1) / most)
        return np.concatenate(blocks)


@dataclass(frozen=True)
class KernelVote(ReferenceVote):
    """Kernel ridge regression on meaning and spelling: every reference has a fitted vote.

    The kernel falls to 0 for unrelated phrases, so a keyword far from all references scores near
    0 for every label instead of going to the least bad one.
    """

    def derive(self, embedder: Embedder) -> Arrays:
        from scipy.linalg import cho_factor, cho_solve

        keywords = [reference.keyword for reference in self.references]
        stored = embedder.embed(keywords).astype(np.float16)
        vectors = stored.astype(np.float32)
        kernel = np.empty((len(keywords), len(keywords)), np.float32)
        for rows, block in self._kernel(vectors, keywords, vectors):
            kernel[rows] = block
        # A large topic's references are damped more, so that it can't outvote a small one.
        sizes = self.ballots.sum(axis=0)
        damping = np.clip(self.ballots @ sizes / np.median(sizes), 0.2, 3)
        kernel[np.diag_indices_from(kernel)] += _RIDGE * damping
        votes = cho_solve(cho_factor(kernel.T, overwrite_a=True), self.ballots)
        return {"vectors": stored, "votes": np.ascontiguousarray(votes, np.float16)}

    def keyword_vectors(self, arrays: Arrays, embedder: Embedder) -> Vectors:
        return _unit(arrays["vectors"])

    def scores(self, arrays: Arrays, keywords: Sequence[str], vectors: Vectors) -> Vectors:
        blocks = self._kernel(arrays["vectors"], keywords, vectors)
        return np.concatenate([block @ arrays["votes"] for _, block in blocks])

    @cached_property
    def _spellings(self) -> "tuple[TfidfVectorizer, csr_matrix]":
        from sklearn.feature_extraction.text import TfidfVectorizer

        counter = TfidfVectorizer(
            analyzer="char_wb",
            ngram_range=(3, 5),
            preprocessor=lambda keyword: keyword.replace("-", " ").strip() or keyword,
            sublinear_tf=True,
            dtype=np.float32,
        )
        return counter, counter.fit_transform(each.keyword for each in self.references).T.tocsr()

    def _kernel(
        self, references: Vectors, keywords: Sequence[str], vectors: Vectors
    ) -> Iterator[tuple[slice, Vectors]]:
        """Keywords by references, a block of rows at a time."""
        counter, spellings = self._spellings
        # What all of a domain's phrases share says nothing about their topics.
        centre = references.sum(axis=0) / (len(references) + 1)
        known, asked = (_unit(each - centre) for each in (references, vectors))
        for start in range(0, len(keywords), _BLOCK):
            rows = slice(start, start + _BLOCK)
            alike = (1 - _SPELLING_SHARE) * asked[rows] @ known.T
            alike += (_SPELLING_SHARE * counter.transform(keywords[rows]) @ spellings).toarray()
            sharpened = np.expm1(_SHARPNESS * alike) / math.expm1(_SHARPNESS)
            yield rows, sharpened.astype(np.float32, copy=False)


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
