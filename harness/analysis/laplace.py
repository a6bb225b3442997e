"""Laplace's approximation to the mixed model, for all topics at once.

A topic's effects are one vector: the intercept, the shifts, then each random term's levels.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from harness.analysis.arrays import Floats
from harness.analysis.specification import Specification

LOG_SD_GRID = np.linspace(np.log(0.02), np.log(5.0), 26)
_TOLERANCE = 1e-3  # On the last Newton step, in log-odds; the error left is about its square.


@dataclass(frozen=True, eq=False)
class Mode:
    effects: Floats  # [topics, effects]
    curvature: Floats  # [topics, free effects, free effects]
    log_density: Floats  # [topics]

    @property
    def log_integral(self) -> Floats:
        """The density integrated over the free effects, up to a constant."""
        return np.asarray(self.log_density - 0.5 * np.linalg.slogdet(self.curvature)[1])


@dataclass(frozen=True, eq=False)
class SdTable:
    """The fit at every combination of SDs: one axis over `LOG_SD_GRID` for each random term."""

    log_evidence: Floats  # [topics, *grid]
    mean: Floats  # [topics, *grid, shifts]
    sd: Floats  # [topics, *grid, shifts]


class Laplace:
    def __init__(self, spec: Specification) -> None:
        self.spec = spec
        observations, shifts = spec.predictors.shape
        self._fixed_sds = np.array([spec.intercept_sd, *[spec.shift_sd] * shifts])
        self._sizes = [term.size for term in spec.terms]
        *starts, self._width = np.cumsum([1 + shifts, *self._sizes])
        ones = np.ones(observations, dtype=int)
        values = np.column_stack([ones, spec.predictors, *[ones] * len(starts)])
        columns = np.column_stack(
            [np.outer(ones, np.arange(1 + shifts))]
            + [start + term.level for start, term in zip(starts, spec.terms, strict=True)]
        )
        self._design = _sparse_columns(values, columns, self._width)
        self._outer_products = _sparse_columns(
            values[:, :, None] * values[:, None],
            columns[:, :, None] * self._width + columns[:, None],
            self._width**2,
        )

    def mode(self, sds: Floats, start: Floats | None = None, held: tuple[int, ...] = ()) -> Mode:
        """The likeliest effects given `sds[topics, terms]`, those in `held` kept as in `start`."""
        mentions, samples = self.spec.mentions, self.spec.samples
        effects = self._first_guess() if start is None else start.copy()
        random_sds = np.repeat(sds, self._sizes, axis=1)
        precision = np.hstack([np.tile(self._fixed_sds, (len(sds), 1)), random_sds]) ** -2.0
        free = np.delete(np.arange(self._width), held)
        curvature = np.empty((len(effects), len(free), len(free)))
        moving = np.arange(len(effects))
        while len(moving):
            p = expit(self._log_odds(effects[moving]))
            gradient = (self._design @ (mentions[moving] - samples * p).T).T
            gradient -= precision[moving] * effects[moving]
            hessian = (self._outer_products @ (samples * p * (1 - p)).T).T
            hessian[:, :: self._width + 1] += precision[moving]
            curvature[moving] = hessian.reshape(-1, self._width, self._width)[
                :, free[:, None], free
            ]
            step = np.zeros_like(gradient)
            step[:, free] = np.linalg.solve(curvature[moving], gradient[:, free, None])[..., 0]
            reach = np.abs(self._log_odds(step)).max(axis=1).clip(min=1e-12)
            # For a logistic likelihood, a Newton step damped like this always climbs.
            effects[moving] += step * (np.log1p(reach) / reach)[:, None]
            moving = moving[reach > _TOLERANCE]
        log_odds = self._log_odds(effects)
        likelihood = (mentions * log_odds - samples * np.logaddexp(0, log_odds)).sum(axis=1)
        prior = -0.5 * (precision * effects**2).sum(axis=1) - np.log(random_sds).sum(axis=1)
        return Mode(effects, curvature, likelihood + prior)

    def sd_table(self, sds: Floats) -> SdTable:
        """Every grid point's fit, from the likelihood's quadratic form at the mode for `sds`."""
        mode = self.mode(sds)
        mean, covariance = mode.effects, np.linalg.inv(mode.curvature)
        log_evidence = np.zeros(len(mean))
        for size, sd in zip(self._sizes[::-1], sds.T[::-1], strict=True):
            gain, mean, covariance = _sweep_last_term(mean, covariance, size, sd)
            log_evidence = log_evidence[:, None] + gain
        variance = np.diagonal(covariance, axis1=-2, axis2=-1)
        return SdTable(log_evidence, mean[..., 1:], np.sqrt(variance[..., 1:]))

    def _log_odds(self, effects: Floats) -> Floats:
        return np.asarray((self._design.T @ effects.T).T)

    def _first_guess(self) -> Floats:
        effects = np.zeros((len(self.spec.mentions), self._width))
        effects[:, 0] = logit((self.spec.mentions.sum(axis=1) + 1) / (self.spec.samples.sum() + 2))
        return effects


def _sparse_columns(values: Floats, rows: Floats, height: int) -> sparse.csc_array:
    """A matrix with one column for each observation, holding its `values` at its `rows`."""
    starts = np.arange(0, values.size + 1, values[0].size)
    return sparse.csc_array((values.ravel(), rows.ravel(), starts), shape=(height, len(values)))


def _sweep_last_term(
    mean: Floats, covariance: Floats, size: int, sd: Floats
) -> tuple[Floats, Floats, Floats]:
    """Move the last `size` effects' prior from `sd[topics]` to each grid point, and drop them.

    Returns the change in log evidence and the other effects' mean and covariance, with the grid
    as a new second axis. In that block's eigenbasis the change is diagonal, so one decomposition
    serves the whole grid.
    """
    mean, covariance = mean[:, None], covariance[:, None]
    variances, basis = np.linalg.eigh(covariance[..., -size:, -size:])
    position = (mean[..., None, -size:] @ basis)[..., 0, :]
    coupling = covariance[..., :-size, -size:] @ basis
    log_ratio = LOG_SD_GRID - np.log(sd)[:, None]
    shape = log_ratio.shape + (1,) * (mean.ndim - 2)
    added = (np.expm1(-2 * log_ratio) / sd[:, None] ** 2).reshape(shape)
    pull = added / (1 + added * variances)
    gain = -0.5 * (np.log1p(added * variances) + pull * position**2) - log_ratio.reshape(shape)
    pulled = coupling * pull[..., None, :]
    return (
        gain.sum(axis=-1),
        mean[..., :-size] - (pulled @ position[..., None])[..., 0],
        covariance[..., :-size, :-size] - pulled @ coupling.swapaxes(-1, -2),
    )
