"""The sampling engine: the same specification through Bambi and PyMC."""

import math
import warnings
from typing import Any

import numpy as np

from harness.analysis.arrays import Floats
from harness.analysis.specification import Diagnostics, Specification
from harness.core.errors import require_extra

CHAINS = 4
DRAWS_PER_CHAIN = 1000


def require_nuts() -> None:
    require_extra("bambi", "nuts", "Inference with NUTS")


def nuts_draws(spec: Specification, topics: list[str]) -> tuple[Floats, list[Diagnostics]]:
    """Posterior draws `[shifts, topics, draws]`, and each topic's diagnostics."""
    require_nuts()
    import arviz as az

    names = [f"shift{index}" for index in range(spec.predictors.shape[1])]
    draws, diagnostics = [], []
    for seed, (topic, mentions) in enumerate(zip(topics, spec.mentions, strict=True)):
        fit = _sample(_bambi_model(spec, mentions, names), seed)
        draws.append([fit.posterior[name].to_numpy().ravel() for name in names])
        summary = az.summary(fit, kind="diagnostics", round_to="none")
        diagnostics.append(
            Diagnostics(
                topic=topic,
                r_hat=summary["r_hat"].max(),
                ess_bulk=summary["ess_bulk"].min(),
                ess_tail=summary["ess_tail"].min(),
                divergences=int(fit.sample_stats["diverging"].sum()),
            )
        )
    return np.swapaxes(draws, 0, 1), diagnostics


def _sample(model: Any, seed: int) -> Any:
    with warnings.catch_warnings():
        # PyMC says this for every chain; the diagnostics show whether sampling went well.
        warnings.filterwarnings("ignore", "QuadPotentialFullAdapt is an experimental feature")
        return model.fit(
            draws=DRAWS_PER_CHAIN,
            chains=CHAINS,
            cores=1,
            # The intercept trades off against the random effects; a full mass matrix follows that.
            init="jitter+adapt_full",
            target_accept=0.9,
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
        )


def _bambi_model(spec: Specification, mentions: Floats, shifts: list[str]) -> Any:
    import bambi as bmb
    import pandas as pd

    # Users' names stay out of the formula, which Bambi evaluates. Pooling prompts with unequal
    # samples leaves fractional counts, and PyMC's binomial takes whole ones.
    data = pd.DataFrame(spec.predictors, columns=shifts).assign(
        mentions=np.rint(mentions).astype(int),
        samples=np.rint(spec.samples).astype(int),
        **{term.name: pd.Categorical(term.level) for term in spec.terms},
    )
    priors = {"Intercept": bmb.Prior("Normal", mu=0, sigma=spec.intercept_sd)}
    priors |= {name: bmb.Prior("Normal", mu=0, sigma=spec.shift_sd) for name in shifts}
    for term in spec.terms:
        sd = bmb.Prior("LogNormal", mu=math.log(term.prior.median), sigma=term.prior.log_sd)
        priors[f"1|{term.name}"] = bmb.Prior("Normal", mu=0, sigma=sd)
    effects = [*shifts, *(f"(1|{term.name})" for term in spec.terms)]
    return bmb.Model(
        f"p(mentions, samples) ~ {' + '.join(effects)}",
        data,
        family="binomial",
        priors=priors,
        center_predictors=False,
        # Thousands of answers pin each effect down, which suits the centred form.
        noncentered=False,
    )
