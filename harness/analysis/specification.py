"""The binomial mixed model behind every shift, as data that either engine can fit.

For each topic, `mentions ~ Binomial(samples, p)` with
`logit(p) = intercept + predictors @ shifts + one normal effect for each random term`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from harness.analysis.arrays import Bools, Floats, Ints
from harness.analysis.counts import TopicCounts

ModelTerms = Literal["paired", "default", "paper"]


@dataclass(frozen=True)
class LogNormal:
    """A prior on a random term's standard deviation."""

    median: float
    log_sd: float

    def log_density(self, log_values: Floats) -> Floats:
        """On the log scale, up to a constant."""
        return np.asarray(-0.5 * ((log_values - math.log(self.median)) / self.log_sd) ** 2)


WEAK_SD = LogNormal(median=0.5, log_sd=1.0)
# What we expect of the typical topic's SD between models, or families, before seeing any.
TYPICAL_SD = LogNormal(median=0.3, log_sd=0.5)


@dataclass(frozen=True, eq=False)
class RandomTerm:
    name: str
    level: Ints  # [observations], numbered from 0
    prior: LogNormal

    @property
    def size(self) -> int:
        return int(self.level.max()) + 1


@dataclass(frozen=True, eq=False)
class Specification:
    mentions: Floats  # [topics, observations]
    samples: Floats  # [observations]
    predictors: Floats  # [observations, shifts]
    terms: tuple[RandomTerm, ...]
    intercept_sd: float = 10.0
    shift_sd: float = 3.0

    def only(self, topics: Bools | Ints) -> Self:
        return replace(self, mentions=self.mentions[topics])


class Diagnostics(BaseModel):
    """How far NUTS can be trusted on one topic: the worst figure over its parameters."""

    model_config = ConfigDict(frozen=True)

    topic: str
    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int

    @property
    def converged(self) -> bool:
        enough = min(self.ess_bulk, self.ess_tail) >= 400
        return self.r_hat <= 1.01 and enough and not self.divergences


def specify(models: Sequence[TopicCounts], groups: Ints, design: ModelTerms) -> Specification:
    """The model for aligned counts. `groups[model]` is 0 for the reference, else its shift's."""
    family = np.unique([counts.family for counts in models], return_inverse=True)[1]
    predictors = (groups[:, None] == np.arange(1, groups.max() + 1)).astype(float)
    # Centred, so that the intercept's prior favours neither side of a comparison.
    predictors -= predictors.mean(axis=0)
    if design == "paper":
        return _by_prompt(models, predictors, family)
    samples = np.array([counts.effective_samples for counts in models])
    mentions = np.stack([counts.rates for counts in models], axis=1) * samples
    terms = () if design == "paired" else _between_models(family)
    return Specification(mentions, samples, predictors, terms)


def _between_models(family: Ints) -> tuple[RandomTerm, ...]:
    model = RandomTerm("model", np.arange(len(family)), TYPICAL_SD)
    families = RandomTerm("family", family, TYPICAL_SD)
    if families.size == model.size:  # No two are related, so one term carries both variances.
        both = replace(TYPICAL_SD, median=TYPICAL_SD.median * math.sqrt(2))
        return (replace(model, prior=both),)
    return _varying(families, model)


def _by_prompt(models: Sequence[TopicCounts], predictors: Floats, family: Ints) -> Specification:
    """Eq. 4: an observation for each model and prompt, and no term for the single model."""
    model, prompt = np.indices((len(models), len(models[0].prompts))).reshape(2, -1)
    return Specification(
        mentions=np.concatenate([counts.mentions for counts in models]).T.astype(float),
        samples=np.concatenate([counts.samples for counts in models]).astype(float),
        predictors=predictors[model],
        terms=_varying(
            RandomTerm("family", family[model], WEAK_SD), RandomTerm("prompt", prompt, WEAK_SD)
        ),
    )


def _varying(*terms: RandomTerm) -> tuple[RandomTerm, ...]:
    """A term with one level is the intercept over again."""
    return tuple(term for term in terms if term.size > 1)
