"""Learn from all topics together how much models and families differ.

A handful of models says little about one topic's SDs. So each topic's log SD is taken to be normal
around a typical value, and that value and the scatter round it are estimated from every topic.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from harness.analysis.laplace import LOG_SD_GRID, Laplace
from harness.analysis.specification import LogNormal, Specification

_TYPICAL_GRID = np.linspace(np.log(0.04), np.log(3.0), 44)
_SCATTERS = np.array([0.15, 0.3, 0.45, 0.6, 0.8])
_SCATTER_PRIOR_SD = 0.35
_VAGUE_SD = 50.0
# Where a family's models differ much, so do families. This speaks when all share one family.
_TERM_CORRELATION = 0.5


def with_pooled_priors(spec: Specification) -> Specification:
    """Turn each term's prior on the typical SD into the prior for one topic's SD."""
    count = len(spec.terms)
    medians = np.array([term.prior.median for term in spec.terms])
    # Under the shifts' own prior, a model that dropped most topics would pass for evidence that
    # families differ hugely, and none of its shifts would be credible.
    vague = replace(spec, intercept_sd=_VAGUE_SD, shift_sd=_VAGUE_SD)
    table = Laplace(vague).sd_table(np.tile(medians, (len(spec.mentions), 1)))
    evidence = softmax(table.log_evidence, axis=tuple(range(1, 1 + count)))

    typical = np.stack(np.meshgrid(*[_TYPICAL_GRID] * count, indexing="ij"), axis=-1)
    typical = typical.reshape(-1, count)
    z = (typical - np.log(medians)) / [term.prior.log_sd for term in spec.terms]
    correlation = _TERM_CORRELATION + (1 - _TERM_CORRELATION) * np.eye(count)
    log_prior = -0.5 * (z @ np.linalg.inv(correlation) * z).sum(axis=1)

    log_posterior = []
    for scatter in _SCATTERS:
        kernel = softmax(-0.5 * ((LOG_SD_GRID[:, None] - _TYPICAL_GRID) / scatter) ** 2, axis=0)
        averaged = evidence
        for _ in range(count):
            averaged = np.tensordot(averaged, kernel, axes=(1, 0))
        log_likelihood = np.log(averaged.clip(min=1e-300)).sum(axis=0).ravel()
        log_posterior.append(log_likelihood + log_prior - 0.5 * (scatter / _SCATTER_PRIOR_SD) ** 2)
    weights = softmax(log_posterior)

    centre = weights.sum(axis=0) @ typical
    variance = weights.sum(axis=0) @ (typical - centre) ** 2 + weights.sum(axis=1) @ _SCATTERS**2
    terms = (
        replace(term, prior=LogNormal(math.exp(mean), math.sqrt(var)))
        for term, mean, var in zip(spec.terms, centre, variance, strict=True)
    )
    return replace(spec, terms=tuple(terms))
