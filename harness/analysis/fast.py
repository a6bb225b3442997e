"""The fast engine: each shift's posterior by nested Laplace approximations, with no sampling.

The posterior's shape comes from walking along the shift and integrating out all other effects at
each stop, which keeps the long tail of a topic that one side never mentions. Doubt about the SDs
then moves and stretches that shape.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from harness.analysis.arrays import Floats
from harness.analysis.laplace import LOG_SD_GRID, Laplace, Mode
from harness.analysis.specification import Specification

DRAWS = 4000
_STOPS = 5  # On each side of the mode, about one standard deviation apart.
_QUADRATURE_POINTS = 400
_EVEN = (np.arange(DRAWS) + 0.5) / DRAWS
# With _EVEN, this makes a lattice that fills the unit square far more evenly than random points.
_GOLDEN = (np.arange(DRAWS) * (np.sqrt(5) - 1) / 2 + 0.5) % 1


def fast_draws(spec: Specification) -> Floats:
    """Evenly spaced posterior draws `[shifts, topics, DRAWS]`, the same on every call."""
    laplace = Laplace(spec)
    topics, shifts = len(spec.mentions), spec.predictors.shape[1]
    sds = np.tile([term.prior.median for term in spec.terms], (topics, 1))
    if not spec.terms:
        return _draws_given(laplace, sds)

    table = laplace.sd_table(sds)
    grid = np.indices(table.log_evidence.shape[1:]).reshape(len(spec.terms), -1)
    log_prior = sum(
        term.prior.log_density(LOG_SD_GRID[axis])
        for term, axis in zip(spec.terms, grid, strict=True)
    )
    weights = softmax(table.log_evidence.reshape(topics, -1) + log_prior, axis=1)
    central = np.rint(weights @ grid.T).astype(int)
    draws = _draws_given(laplace, np.exp(LOG_SD_GRID[central]))
    for shift, topic in np.ndindex(shifts, topics):
        mean, sd = table.mean[topic, ..., shift], table.sd[topic, ..., shift]
        centre = tuple(central[topic])
        standard = (draws[shift, topic] - mean[centre]) / sd[centre]
        order = sd.argsort(axis=None)
        picked = order[np.searchsorted(weights[topic, order].cumsum(), _GOLDEN)]
        draws[shift, topic] = mean.ravel()[picked] + sd.ravel()[picked] * standard
    return draws


def _draws_given(laplace: Laplace, sds: Floats) -> Floats:
    """Each shift's posterior quantiles if the SDs were known."""
    mode = laplace.mode(sds)
    covariance = np.linalg.inv(mode.curvature)
    draws = []
    for effect in range(1, 1 + laplace.spec.predictors.shape[1]):
        one_sd = covariance[:, effect] / np.sqrt(covariance[:, effect, effect, None])
        centre = laplace.mode(sds, mode.effects, held=(effect,))
        below = _walk(laplace, sds, centre, effect, -one_sd)
        above = _walk(laplace, sds, centre, effect, one_sd)
        stops = [*below[::-1], centre, *above]
        values = np.transpose([stop.effects[:, effect] for stop in stops])
        distances = np.transpose([_distance(centre, stop) for stop in stops])
        distances[:, :_STOPS] *= -1
        volumes = np.transpose([stop.log_integral - stop.log_density for stop in stops])
        draws.append([_quantiles(*topic) for topic in zip(values, distances, volumes, strict=True)])
    return np.array(draws)


def _walk(laplace: Laplace, sds: Floats, centre: Mode, effect: int, step: Floats) -> list[Mode]:
    """Modes with `effect` held ever further out, each step sized by how far the last one got."""
    stops, last = [], centre
    for _ in range(_STOPS):
        stop = laplace.mode(sds, last.effects + step, held=(effect,))
        gained = _distance(centre, stop) - _distance(centre, last)
        step = (stop.effects - last.effects) / gained.clip(min=0.5)[:, None]
        stops.append(last := stop)
    return stops


def _distance(centre: Mode, stop: Mode) -> Floats:
    """The root deviance: standard deviations from the mode, were the posterior normal."""
    return np.asarray(np.sqrt(2 * (centre.log_density - stop.log_density).clip(min=0)))


def _quantiles(values: Floats, distances: Floats, log_volumes: Floats) -> Floats:
    # The signed distance is nearly a straight line, so few stops interpolate it well.
    x = np.linspace(values[0], values[-1], _QUADRATURE_POINTS)
    distance, log_volume = CubicSpline(values, [distances, log_volumes], axis=1)(x)
    mass = softmax(log_volume - 0.5 * distance**2)
    return np.asarray(np.interp(_EVEN, mass.cumsum() - mass / 2, x))
