"""How far the instrument's mistakes move a shift between two styles of answer.

Within one style it makes the same mistakes on both sides, and they cancel.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import logit, softmax

from harness.analysis.arrays import Bools, Floats
from harness.analysis.counts import TopicCounts
from harness.analysis.intervals import Interval, critical_value

_ERRORS = np.geomspace(0.01, 2, 400)
_PRIOR_LOG_WIDTH = 0.6
_FEWEST_MENTIONS = 5


def reading_error(found: Bools, labelled: Bools, is_chat: Bools, usual: float) -> float:
    """The standard deviation, in log odds, of the error in a topic's shift.

    `found` and `labelled` are answers by topics. What a validation set's own sampling explains
    is taken off, and a set too small to tell gives about the `usual` figure.
    """
    chat, base = (_bias(found[rows], labelled[rows]) for rows in (is_chat, ~is_chat))
    known = ~np.isnan(chat[0] + base[0])
    errors, noise = (chat[0] - base[0])[known], (chat[1] + base[1])[known]
    if not known.any():
        return usual
    variances = _ERRORS[:, None] ** 2 + noise
    fit = -(errors**2 / variances + np.log(variances)).sum(axis=1) / 2
    prior = -((np.log(_ERRORS / usual) / _PRIOR_LOG_WIDTH) ** 2) / 2
    return math.sqrt(softmax(fit + prior) @ _ERRORS**2)


def error_between(models: Sequence[TopicCounts], others: Sequence[TopicCounts]) -> float:
    """The reading error of a shift between two groups."""
    styles = {counts.style for counts in (*models, *others)}
    return max(counts.reading_error for counts in models) if len(styles) > 1 else 0


def widened(interval: Interval, error: float) -> Interval:
    """The interval, with an independent normal error added to each of its arms."""
    value, low, high = interval.value, interval.low, interval.high
    if not error or value is None or low is None or high is None:
        return interval
    margin = error * critical_value(1)
    below, above = math.hypot(value - low, margin), math.hypot(high - value, margin)
    return Interval(value=value, low=value - below, high=value + above)


def _bias(found: Bools, labelled: Bools) -> tuple[Floats, Floats]:
    """Each topic's found log odds less its labelled ones (NaN if rare), with its variance."""
    count = len(found) + 1
    ours, theirs = ((table.sum(axis=0) + 0.5) / count for table in (found, labelled))
    # Only the answers on which the two disagree make the difference vary.
    disagreements = np.maximum((found != labelled).sum(axis=0), 0.5)
    variance = disagreements / (count**2 * ours * (1 - ours) * theirs * (1 - theirs))
    is_common = (found | labelled).sum(axis=0) >= _FEWEST_MENTIONS
    return np.where(is_common, logit(ours) - logit(theirs), np.nan), variance
