"""The interval record, and the ways of making one that the measures share."""

import math

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import ndtri, stdtrit

from harness.analysis.arrays import Floats

LEVEL = 0.97
TAIL = (1 - LEVEL) / 2


class Interval(BaseModel):
    """An estimate with its 97% interval; None where the data don't define it."""

    model_config = ConfigDict(frozen=True)

    value: float | None
    low: float | None
    high: float | None

    @property
    def excludes_zero(self) -> bool:
        return (self.low is not None and self.low > 0) or (self.high is not None and self.high < 0)


UNDEFINED = Interval(value=None, low=None, high=None)


def from_draws(draws: Floats) -> Interval:
    """The median and equal-tailed interval of posterior draws."""
    low, value, high = np.quantile(draws, [TAIL, 0.5, 1 - TAIL])
    return Interval(value=value, low=low, high=high)


def jackknife_variance(left_out: Floats) -> float:
    """An estimate's variance, from its values with each unit left out in turn."""
    return float((len(left_out) - 1) * left_out.var()) if len(left_out) > 1 else math.nan


def critical_value(units: int) -> float:
    """Student's, for a variance estimated from `units` units; the normal one for a single unit."""
    return float(stdtrit(units - 1, 1 - TAIL) if units > 1 else ndtri(1 - TAIL))


def around(value: float, variance: float, units: int, limits: tuple[float, float]) -> Interval:
    if math.isnan(variance):
        return Interval(value=value, low=None, high=None)
    margin = critical_value(units) * math.sqrt(variance)
    low, value, high = np.clip([value - margin, value, value + margin], *limits)
    return Interval(value=value, low=low, high=high)


def mean_over_prompts(values: Floats, variances: Floats, limits: tuple[float, float]) -> Interval:
    """The mean of per-prompt values (NaN where undefined), allowing for answers and prompts.

    The scatter between prompts already holds each prompt's answer noise, so that noise is a floor
    on the scatter and is not added to it.
    """
    defined = ~np.isnan(values)
    values, variances = values[defined], variances[defined & ~np.isnan(variances)]
    if not len(values):
        return UNDEFINED
    between = values.var(ddof=1) if len(values) > 1 else math.nan
    within = variances.mean() if len(variances) else math.nan
    variance = float(np.fmax(between, within)) / len(values)
    return around(float(values.mean()), variance, len(values), limits)
