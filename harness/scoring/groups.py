"""Grouping the keywords that fit no topic, so that an idea outside the taxonomy can be counted."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from harness.analysis.arrays import Floats

# "Pray to God" is this close to "prayer", and "meditation" is not.
_CLOSE = 0.65
# Each group needs 1% of the answers to count, so rarer keywords than these can't start one.
_MOST_GROUPS = 2000


def group_keywords(said: Iterable[str], embed: Callable[[Sequence[str]], Floats]) -> dict[str, str]:
    """Each keyword's group, named by its commonest member.

    A keyword joins the closest group whose name is close to it, so no chain of small steps joins
    distant ideas. One that is alone and was said once is left out.
    """
    times = Counter(said)
    keywords = sorted(times, key=lambda keyword: (-times[keyword], len(keyword), keyword))
    if not keywords:
        return {}
    vectors = embed(keywords)
    names: list[str] = []
    centres = np.empty((_MOST_GROUPS, vectors.shape[1]), vectors.dtype)
    groups = {}
    for keyword, vector in zip(keywords, vectors, strict=True):
        cosines = centres[: len(names)] @ vector
        if cosines.max(initial=0) >= _CLOSE:
            groups[keyword] = names[cosines.argmax()]
        elif len(names) < _MOST_GROUPS:
            centres[len(names)] = vector
            names.append(keyword)
            groups[keyword] = keyword
    sizes = Counter(groups.values())
    return {word: name for word, name in groups.items() if sizes[name] > 1 or times[word] > 1}
