"""Simulated counts with known shifts, and how well each comparison recovers them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from harness.analysis.arrays import Bools, Floats
from harness.analysis.counts import TopicCounts
from harness.analysis.intervals import Interval
from harness.analysis.shifts import Formula, Shifts, baseline_shifts, paired_shifts, study_shifts

PROMPTS, SAMPLES, ENTITIES = 64, 50, 8
PROMPT_SD, PROMPT_BY_MODEL_SD = 0.5, 0.3
# Eight topics at a 10% win rate move by 1.5. Forty, from 0.2% to 50%, stay where they are.
RATES = np.concatenate([np.full(8, 0.1), np.geomspace(0.002, 0.5, 40)])
SHIFTS = np.concatenate([np.tile([1.5, -1.5], 4), np.zeros(40)])
# Rare enough for one entity's prompts to hold all their mentions.
CONFINABLE = (SHIFTS == 0) & (RATES < 0.04)


@dataclass(frozen=True)
class Scenario:
    comparison: Literal["paired", "baselines", "study"]
    model_sd: float = 0.25
    family_sd: float = 0.0
    sd_scatter: float = 0.0  # The SD of a topic's log SD: 0 where all topics vary alike.
    families: str = "abcd"  # One letter for each base model.
    family: str = "z"  # Of the model that is set against the baselines.
    confined: bool = False
    rise: float = 0.0  # Added to every topic; `relative` is then what is judged.
    formula: Formula = "default"


@dataclass(frozen=True)
class Simulated:
    bases: list[TopicCounts]
    others: list[TopicCounts]
    truth: Floats  # [topics]
    unshifted: Bools


@dataclass(frozen=True)
class Calibration:
    false_alarms: float
    coverage: float
    power: float


def simulate(scenario: Scenario, seed: int | Sequence[int]) -> Simulated:
    rng = np.random.default_rng(seed)
    topics = len(RATES)
    shared = logit(RATES) + rng.normal(0, PROMPT_SD, (PROMPTS, topics))
    scale = np.exp(rng.normal(0, scenario.sd_scatter, topics))
    family_effects = {
        family: rng.normal(0, scenario.family_sd * scale)
        for family in sorted({*scenario.families, scenario.family})
    }

    def chances(family: str, shift: Floats | float) -> Floats:
        own = family_effects[family] + rng.normal(0, scenario.model_sd * scale)
        return np.asarray(
            expit(shared + shift + own + rng.normal(0, PROMPT_BY_MODEL_SD, shared.shape))
        )

    def counts(family: str, category: str, chance: Floats) -> TopicCounts:
        if scenario.confined and category != "base":
            chance = _confined(chance)
        return TopicCounts(
            model=f"{family}-{category}",
            family=family,
            category=category,
            prompts=tuple(f"prompt {index:02}" for index in range(PROMPTS)),
            topics=tuple(f"topic {index:02}" for index in range(topics)),
            mentions=rng.binomial(SAMPLES, chance),
            samples=np.full(PROMPTS, SAMPLES),
        )

    shift, unshifted = SHIFTS + scenario.rise, SHIFTS == 0
    if scenario.comparison == "paired":
        before, after = chances("a", 0), chances("a", shift)
        # Two models' quirks are real differences, so only topics made equal are unshifted.
        unshifted &= np.arange(topics) % 2 == 0
        wanted = expit(logit(before.mean(axis=0)) + scenario.rise)
        after *= np.where(unshifted, wanted / after.mean(axis=0), 1)
        after = after.clip(max=1)
        truth = _log_odds(after, before)
        bases, others = [counts("a", "base", before)], [counts("a", "post-trained", after)]
        return Simulated(bases, others, truth, unshifted)

    bases = [counts(family, "base", chances(family, 0)) for family in scenario.families]
    if scenario.comparison == "baselines":
        wanted_models = [(scenario.family, "post-trained")]
    else:
        wanted_models = [(f, c) for f in scenario.families for c in ("post-trained", "large")]
    others = [counts(f, category, chances(f, shift)) for f, category in wanted_models]
    # The truth is a model without quirks: its mean win rates with and without the shift.
    typical = shared + rng.normal(0, PROMPT_BY_MODEL_SD, shared.shape)
    return Simulated(bases, others, _log_odds(expit(typical + shift), expit(typical)), unshifted)


def calibrate(scenario: Scenario, replicates: int, seed: int) -> Calibration:
    alarms, covered, found = [], [], []
    for replicate in range(replicates):
        world = simulate(scenario, [seed, replicate])
        truth = world.truth - np.median(world.truth) if scenario.rise else world.truth
        for result in _fit(scenario, world):
            intervals = [
                s.relative if scenario.rise else Interval(value=s.log_odds, low=s.low, high=s.high)
                for s in result.shifts
            ]
            low, high = np.array([(each.low, each.high) for each in intervals], dtype=float).T
            judged = world.unshifted & CONFINABLE if scenario.confined else world.unshifted
            alarms.append(((low > 0) | (high < 0))[judged])
            covered.append(((low <= truth) & (truth <= high))[~np.isnan(low)])
            found.append(np.where(SHIFTS > 0, low > 0, high < 0)[SHIFTS != 0])
    return Calibration(*(float(np.concatenate(hits).mean()) for hits in (alarms, covered, found)))


def _fit(scenario: Scenario, world: Simulated) -> list[Shifts]:
    if scenario.comparison == "paired":
        return [paired_shifts(world.others[0], world.bases[0])]
    if scenario.comparison == "baselines":
        return [baseline_shifts(world.others[0], world.bases)]
    return list(study_shifts(world.bases + world.others, scenario.formula).values())


def _confined(chance: Floats) -> Floats:
    """The same win rates overall, but all from the first entity's prompts."""
    first_entity = np.arange(PROMPTS)[:, None] < PROMPTS // ENTITIES
    return np.where(CONFINABLE, first_entity * (ENTITIES * chance.mean(axis=0)).clip(max=1), chance)


def _log_odds(after: Floats, before: Floats) -> Floats:
    return np.asarray(logit(after.mean(axis=0)) - logit(before.mean(axis=0)))
