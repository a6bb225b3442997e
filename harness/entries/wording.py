"""Whether two runs share more answers than two honest runs could.

Shared answers alone prove nothing: a narrow model repeats itself from run to run. But then it
repeats itself within each run too, and that sets a limit. If a run holds an answer Poisson(b)
times and the other Poisson(a) times, then by Cauchy-Schwarz the expected number of answers that
occur once here and also there is at most the geometric mean of two counts: the answers that
occur exactly twice here, and twice the distinct answers that recur there. A copy passes it by far.
"""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import HashingVectorizer

from harness.core.records import content_hash
from harness.runs.run import Run

# Cosines over runs of three words: the same text, a few edits, and one word in five changed.
_NEARNESS = np.array([0.9, 0.6, 0.35])
_LEAST_PHRASES = 4
# A phrase in more answers than this is the model's stock, and says nothing of one answer.
_STOCK = 32
_LEAST_SHARE = 0.01
# Enough to tell two runs' phrases apart. A sketch tells those of a thousand runs apart.
_COLUMNS = 2**22
_SKETCHED_ONE_IN = 3
_INVISIBLE = re.compile(r"[\u00ad\u0300-\u036f\u200b-\u200f\u2060-\u2064\ufeff]")
_PHRASES = HashingVectorizer(
    preprocessor=lambda text: _INVISIBLE.sub("", unicodedata.normalize("NFKD", text)).casefold(),
    token_pattern=r"[^\W_]+",
    ngram_range=(3, 3),
    n_features=2**30,
    binary=True,
    norm=None,
    alternate_sign=False,
    dtype=np.float32,
)


@dataclass(frozen=True, eq=False)
class Wording:
    """What is needed of a run to compare it with others."""

    answers: int
    phrases: csr_matrix
    """A unit row for each answer with enough words of its own."""
    sketch: csr_matrix
    """The same rows, with only some of their phrases: the same ones in every run."""
    unordered_hash: str | None
    """None if each prompt has just one answer over and over, as then a second run has it too."""

    @classmethod
    def of(cls, run: Run) -> "Wording":
        texts = [answer.text for answer in run.answers]
        sketch = _PHRASES.transform(texts)
        _, kinds, uses = np.unique(sketch.indices, return_inverse=True, return_counts=True)
        sketch.data[uses[kinds] > _STOCK] = 0
        sketch.eliminate_zeros()
        sketch = sketch[sketch.getnnz(axis=1) >= _LEAST_PHRASES]
        parts = sketch.data, sketch.indices % _COLUMNS, sketch.indptr
        phrases = csr_matrix(parts, shape=(sketch.shape[0], _COLUMNS), copy=True)
        phrases.data /= np.repeat(np.sqrt(phrases.getnnz(axis=1)), phrases.getnnz(axis=1))
        sketch.data[sketch.indices % _SKETCHED_ONE_IN > 0] = 0
        sketch.eliminate_zeros()
        distinct = {(answer.prompt_id, answer.text) for answer in run.answers}
        varies = len(distinct) > len({prompt_id for prompt_id, _ in distinct})
        return cls(len(texts), phrases, sketch, content_hash(sorted(texts)) if varies else None)

    @cached_property
    def twins(self) -> NDArray[np.int64]:
        """For each nearness and each answer, how many others of this run are that near."""
        return _near_counts(self.phrases @ self.phrases.T) - 1


@dataclass(frozen=True, slots=True)
class SharedAnswers:
    """Answers that are unique in their run and recur in the other, and the most that may."""

    answers: int
    limit: float

    @property
    def copied(self) -> bool:
        return self.answers > self.limit


def shared_answers(first: Wording, second: Wording) -> SharedAnswers:
    """The count that comes nearest to its limit, over both directions and every nearness.

    It is several times quicker while `second` stays the same.
    """
    if first.unordered_hash and first.unordered_hash == second.unordered_hash:
        return SharedAnswers(first.answers, 0.0)
    cosines = first.phrases @ _by_phrase(second)
    cosines.data[cosines.data < _NEARNESS.min() / 2] = 0  # Nearly all, and they count for nothing.
    cosines.eliminate_zeros()
    found = [
        SharedAnswers(int(((here == 0) & (across > 0)).sum()), _limit(here, there, own.answers))
        for own, other, matrix in ((first, second, cosines), (second, first, cosines.T.tocsr()))
        for here, there, across in zip(own.twins, other.twins, _near_counts(matrix), strict=True)
    ]
    return max(found, key=lambda shared: shared.answers / shared.limit)


@lru_cache(maxsize=1)
def _by_phrase(wording: Wording) -> csr_matrix:
    """The index from phrases to answers, which takes 18 MB, too much to keep for every run."""
    return wording.phrases.T.tocsr()


def _limit(here: NDArray[np.int64], there: NDArray[np.int64], answers: int) -> float:
    paired, recurring = (here == 1).sum(), (2 / (there[there > 0] + 1)).sum()
    # Both are counts, so a small one may well be an underestimate.
    expected = math.sqrt((paired + 2) * (recurring + 2))
    return max(expected + 6 * math.sqrt(expected), _LEAST_SHARE * answers)


def _near_counts(cosines: csr_matrix) -> NDArray[np.int64]:
    return np.array([(cosines >= nearness).getnnz(axis=1) for nearness in _NEARNESS], np.int64)
