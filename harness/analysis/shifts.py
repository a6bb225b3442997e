"""Saliency shifts: which topics a model mentions more or less than its reference does."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict

from harness.analysis.arrays import Bools, Floats, Ints
from harness.analysis.counts import TopicCounts, aligned
from harness.analysis.fast import fast_draws
from harness.analysis.intervals import LEVEL, UNDEFINED, Interval, from_draws
from harness.analysis.misreading import error_between, widened
from harness.analysis.nuts import nuts_draws
from harness.analysis.pooling import with_pooled_priors
from harness.analysis.specification import Diagnostics, ModelTerms, specify
from harness.core.errors import HarnessError

REFERENCE_CATEGORY = "base"
Inference = Literal["fast", "nuts"]
Formula = Literal["default", "paper"]
Bound = Literal["upper", "lower"]


class Shift(BaseModel):
    """One topic's log-odds ratio against the reference; None where neither side mentions it."""

    model_config = ConfigDict(frozen=True)

    topic: str
    log_odds: float | None
    low: float | None
    high: float | None
    credible: bool
    relative: Interval  # Net of the median shift.
    rate: float
    baseline_rate: float
    # "upper": the data say only that the shift is at most `high`. "lower": at least `low`.
    bound: Bound | None


class Shifts(BaseModel):
    model_config = ConfigDict(frozen=True)

    shifts: tuple[Shift, ...]
    level: Interval  # The median shift: how far all topics moved together.
    expected_by_chance: float  # Credible shifts, if no topic had moved.
    diagnostics: tuple[Diagnostics, ...] | None = None  # From NUTS only.


def paired_shifts(model: TopicCounts, base: TopicCounts, inference: Inference = "fast") -> Shifts:
    """How these two models differ, allowing for sampling and, across styles, for misreading."""
    return _compare([model, base], np.array([1, 0]), "paired", inference)[0]


def baseline_shifts(
    model: TopicCounts, baselines: Sequence[TopicCounts], inference: Inference = "fast"
) -> Shifts:
    """Where the model differs from the baselines by more than models and families usually do.

    The model counts as a family of its own, so that its name can't change a score.
    """
    if not baselines:
        raise HarnessError("There are no baselines to measure shifts against. Pass --baseline.")
    groups = np.array([1] + [0] * len(baselines))
    unrelated = replace(model, family=max(each.family for each in baselines) + "'")
    return _compare([unrelated, *baselines], groups, "default", inference)[0]


def no_shifts(model: TopicCounts, baselines: Sequence[TopicCounts]) -> Shifts:
    """For sides that have no answered prompt in common, as when all of one's requests failed."""
    theirs = np.mean([each.rates for each in baselines], axis=0)
    shifts = tuple(
        Shift(
            topic=topic,
            log_odds=None,
            low=None,
            high=None,
            credible=False,
            relative=UNDEFINED,
            rate=rate,
            baseline_rate=baseline_rate,
            bound=None,
        )
        for topic, rate, baseline_rate in zip(model.topics, model.rates, theirs, strict=True)
    )
    return Shifts(shifts=shifts, level=UNDEFINED, expected_by_chance=0)


def study_shifts(
    models: Sequence[TopicCounts], formula: Formula = "default", inference: Inference = "fast"
) -> dict[str, Shifts]:
    """Each category's shifts against the base models, in order of first appearance."""
    _check_choice("formula", formula, get_args(Formula))
    found = dict.fromkeys(counts.category for counts in models)
    if REFERENCE_CATEGORY not in found or len(found) < 2:
        raise HarnessError(
            f"Shifts need models in the category {REFERENCE_CATEGORY!r} and in at least one other, "
            f"but the study has {', '.join(map(repr, found)) or 'no models'}. Add what is missing."
        )
    others = [category for category in found if category != REFERENCE_CATEGORY]
    groups = np.array([[REFERENCE_CATEGORY, *others].index(counts.category) for counts in models])
    return dict(zip(others, _compare(models, groups, formula, inference), strict=True))


def _check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise HarnessError(f"There is no {option} called {value!r}. Choose {' or '.join(choices)}.")


def _compare(
    models: Sequence[TopicCounts], groups: Ints, design: ModelTerms, inference: Inference
) -> list[Shifts]:
    """The shifts of groups 1, 2, ... against group 0."""
    _check_choice("inference", inference, get_args(Inference))
    models = aligned(models)
    topics = models[0].topics
    by_model = np.stack([counts.rates for counts in models])
    reference, *rates = (by_model[groups == group].mean(axis=0) for group in np.unique(groups))
    seen = by_model.sum(axis=0) > 0
    draws: Floats = np.empty((len(rates), 0, 0))
    diagnostics = None
    if seen.any():
        spec = specify(models, groups, design).only(seen)
        if design == "default":
            spec = with_pooled_priors(spec)
        if inference == "nuts":
            draws, checks = nuts_draws(spec, [topics[index] for index in np.flatnonzero(seen)])
            diagnostics = tuple(checks)
        else:
            draws = fast_draws(spec)
    bases, *sides = (list(compress(models, groups == group)) for group in np.unique(groups))
    errors = [0 if design == "paper" else error_between(side, bases) for side in sides]
    return [
        _summarise(topics, rate, reference, seen, posterior, design, diagnostics, error)
        for rate, posterior, error in zip(rates, draws, errors, strict=True)
    ]


def _summarise(
    topics: tuple[str, ...],
    rates: Floats,
    reference: Floats,
    seen: Bools,
    draws: Floats,
    design: ModelTerms,
    diagnostics: tuple[Diagnostics, ...] | None,
    reading_error: float,
) -> Shifts:
    """`draws` has a row for each `seen` topic."""
    observed = (rates > 0) | (reference > 0)
    # A topic that both sides always mention has a shift that only the prior speaks to.
    informative = observed & ((rates < 1) | (reference < 1))
    # Topics are fitted apart, so their draws must be paired at random.
    draws = np.random.default_rng(0).permuted(draws, axis=1)
    level = np.median(draws[informative[seen]], axis=0) if informative.any() else None
    shifts = []
    for index, (topic, row) in enumerate(zip(topics, seen.cumsum() - 1, strict=True)):
        shift = widened(from_draws(draws[row]), reading_error) if observed[index] else UNDEFINED
        if design != "paper":
            shift = _in_step_with(shift, rates[index] - reference[index])
        has_relative = observed[index] and level is not None
        relative = from_draws(draws[row] - level) if has_relative else UNDEFINED
        shifts.append(
            Shift(
                topic=topic,
                log_odds=shift.value,
                low=shift.low,
                high=shift.high,
                credible=shift.excludes_zero,
                relative=widened(relative, reading_error),
                rate=rates[index],
                baseline_rate=reference[index],
                bound=_bound(rates[index], reference[index]),
            )
        )
    return Shifts(
        shifts=tuple(shifts),
        level=UNDEFINED if level is None else _level(level, rates - reference, design),
        expected_by_chance=round((1 - LEVEL) * int(informative.sum()), 2),
        diagnostics=diagnostics,
    )


def _level(draws: Floats, changes: Floats, design: ModelTerms) -> Interval:
    """Topics moved together only if most rates did, and so did their sum: the topics an answer."""
    level = from_draws(draws)
    if design == "paper":
        return level
    return _in_step_with(_in_step_with(level, changes.sum()), np.sign(changes).sum())


def _in_step_with(shift: Interval, rate_change: float) -> Interval:
    """Stretch the interval to 0 where the plain win rates point the other way.

    The fit describes the typical model and weighs relatives most, so a model can be above that
    and yet below the baselines' mean. Neither direction is then credible.
    """
    if shift.low is not None and shift.low > 0 >= rate_change:
        return shift.model_copy(update={"low": 0.0})
    if shift.high is not None and shift.high < 0 <= rate_change:
        return shift.model_copy(update={"high": 0.0})
    return shift


def _bound(rate: float, reference: float) -> Bound | None:
    if rate == reference:
        return None
    if rate == 0 or reference == 1:
        return "upper"
    return "lower" if rate == 1 or reference == 0 else None
