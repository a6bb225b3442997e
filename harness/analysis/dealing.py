"""The chances of drawing without replacement, for many topics at once."""

from functools import cache

import numpy as np
from scipy.special import gammaln

from harness.analysis.arrays import Floats, Ints


def hypergeometric(marked: Ints, total: int, drawn: int) -> Floats:
    """For each count of marked items among `total`, the chance that 0, 1, ... of them are drawn."""
    factorials = _log_factorials(total.bit_length())

    def ways(n: Ints, k: Ints) -> Floats:
        return np.asarray(factorials[n] - factorials[k] - factorials[(n - k).clip(min=-1)])

    found, marked = np.arange(drawn + 1), marked[:, None]
    dealt = ways(marked, found) + ways(total - marked, drawn - found)
    return np.asarray(np.exp(dealt - ways(np.array(total), np.array(drawn))))


@cache
def _log_factorials(bits: int) -> Floats:
    """Index -1 is infinite, as there is no way to choose more items than there are."""
    return np.append(gammaln(np.arange(1 << bits) + 1), np.inf)
