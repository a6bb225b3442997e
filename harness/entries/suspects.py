"""Which pairs of runs are worth comparing, found in time that grows in step with the runs."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix

from harness.entries.wording import Wording

_SUSPECTS_A_RUN = 6
# Two answers are linked by this many rare phrases, or more.
_LEAST_LINKS = 3


def suspect_pairs(wordings: Sequence[Wording]) -> set[tuple[int, int]]:
    """Each run with the few that it resembles most. The lower place comes first."""
    likeness, first_with = _likeness(wordings), dict[str | None, int]()
    pairs: set[tuple[int, int]] = set()
    for place, wording in enumerate(wordings):
        row = likeness[place]
        others = row.indices[np.argsort(-row.data, kind="stable")[:_SUSPECTS_A_RUN]].tolist()
        # Canned answers have no rare phrases.
        if wording.unordered_hash:
            others.append(first_with.setdefault(wording.unordered_hash, place))
        pairs |= {(min(place, other), max(place, other)) for other in others if other != place}
    return pairs


def _likeness(wordings: Sequence[Wording]) -> csr_matrix:
    """Runs by runs. A phrase links an answer only to the last before it that has the phrase too.

    So the links are no more than the phrases, however many runs there are. A copy's rare phrases
    all lead to one answer, where an honest answer's are scattered over many.
    """
    sizes = np.concatenate([each.sketch.getnnz(axis=1) for each in wordings])
    runs = np.repeat(np.arange(len(wordings)), [each.sketch.shape[0] for each in wordings])
    phrases = np.concatenate([each.sketch.indices for each in wordings])
    order = np.argsort(phrases, kind="stable")
    phrases, answers = phrases[order], np.repeat(np.arange(len(sizes)), sizes)[order]
    earlier, later = answers[:-1], answers[1:]
    linked = (phrases[:-1] == phrases[1:]) & (runs[earlier] != runs[later])
    pairs, links = np.unique(earlier[linked] * len(sizes) + later[linked], return_counts=True)
    earlier, later = np.divmod(pairs[links >= _LEAST_LINKS], len(sizes))
    shares = links[links >= _LEAST_LINKS] / np.sqrt(sizes[earlier] * sizes[later])
    # The power lets a few near copies outweigh the many loose likenesses of related models.
    found = csr_matrix((shares**4, (runs[earlier], runs[later])), shape=(len(wordings),) * 2)
    return found + found.T
