from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from scipy.stats import norm, poisson

from benchmarks.shift_simulation import Scenario, calibrate, simulate
from harness.analysis.counts import TopicCounts
from harness.analysis.intervals import UNDEFINED
from harness.analysis.shifts import Shifts, baseline_shifts, paired_shifts, study_shifts
from harness.core.errors import HarnessError


def by_prompt(mentions, samples, family="a", category="base"):
    mentions = np.array(mentions)
    prompts, topics = (tuple(map(str, range(size))) for size in mentions.shape)
    return TopicCounts("model", family, category, prompts, topics, mentions, np.array(samples))


def counts(*totals, prompts=64, samples=50, **names):
    """Each topic's total, spread evenly over the prompts."""
    mentions = (np.array(totals) + np.arange(prompts)[:, None]) // prompts
    return by_prompt(mentions, [samples] * prompts, **names)


def study(model, base, formula, families):
    models = [
        replace(each, family=family, category=category)
        for family in families
        for category, each in (("base", base), ("tuned", model))
    ]
    return study_shifts(models, formula)["tuned"]


COMPARISONS = {
    "paired": paired_shifts,
    "one baseline": lambda model, base: baseline_shifts(replace(model, family="z"), [base]),
    "baselines": lambda model, base: baseline_shifts(
        replace(model, family="z"), [base, base, base, replace(base, family="b")]
    ),
    "study": lambda model, base: study(model, base, "default", "abc"),
    "study of one family": lambda model, base: study(model, base, "default", "a"),
    "eq. 4": lambda model, base: study(model, base, "paper", "abc"),
    "eq. 4 on one family": lambda model, base: study(model, base, "paper", "a"),
}
every_comparison = pytest.mark.parametrize("compare", COMPARISONS.values(), ids=COMPARISONS)


@every_comparison
def test_zero_against_ten_is_credible_and_a_bound(compare):
    lost, gained, kept = compare(counts(0, 10, 300), counts(10, 0, 300)).shifts

    assert (lost.credible, lost.bound, lost.rate) == (True, "upper", 0)
    assert lost.high < 0 < gained.low
    assert lost.baseline_rate == pytest.approx(10 / 3200)
    assert (gained.credible, gained.bound) == (True, "lower")
    assert (kept.credible, kept.bound) == (False, None)


@every_comparison
def test_zero_against_zero_is_not_observed(compare):
    result = compare(counts(0, 300), counts(0, 300))

    unseen = result.shifts[0]
    assert (unseen.log_odds, unseen.low, unseen.high, unseen.bound) == (None,) * 4
    assert (unseen.credible, unseen.relative) == (False, UNDEFINED)
    assert result.expected_by_chance == 0.03
    assert compare(counts(0), counts(0)).level == UNDEFINED


@every_comparison
def test_always_mentioned_topics_give_finite_and_sensible_shifts(compare):
    both, risen = compare(counts(3200, 3200), counts(3200, 1600)).shifts

    assert not both.credible
    assert both.log_odds == pytest.approx(0, abs=0.3)
    assert (risen.credible, risen.bound) == (True, "lower")
    assert 0 < risen.low < risen.high < 15


@every_comparison
def test_shift_is_the_log_odds_ratio_of_the_win_rates(compare):
    shift = compare(counts(128, 300, 900), counts(608, 300, 900)).shifts[0]

    assert (shift.rate, shift.baseline_rate) == pytest.approx((0.04, 0.19))
    assert shift.log_odds == pytest.approx(logit(0.04) - logit(0.19), abs=0.1)


@every_comparison
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.data(), st.sampled_from([1, 3, 50, 100_000]), st.integers(1, 3))
def test_any_counts_give_ordered_finite_intervals(compare, data, samples, prompts):
    total = st.sampled_from([0, 1, samples * prompts]) | st.integers(0, samples * prompts)
    model, base = (
        counts(data.draw(total), data.draw(total), prompts=prompts, samples=samples)
        for _ in range(2)
    )

    result = compare(model, base)

    assert Shifts.model_validate_json(result.model_dump_json()) == result == compare(model, base)
    for shift in result.shifts:
        if shift.log_odds is not None:
            assert -40 < shift.low < shift.log_odds < shift.high < 40
            assert not shift.credible or shift.log_odds * (shift.rate - shift.baseline_rate) > 0


@pytest.mark.parametrize(
    ("after", "before"), [(0, 10), (1, 6), (0, 1000), (150, 200), (3200, 3190)]
)
def test_paired_interval_matches_the_exact_posterior(after, before):
    centre, shift = np.linspace(-25, 25, 2501)[:, None], np.linspace(-16, 16, 1601)
    posterior = norm.pdf(centre, 0, 10) * norm.pdf(shift, 0, 3)
    for mentions, side in ((after, 0.5), (before, -0.5)):
        log_odds = centre + side * shift
        log_likelihood = mentions * log_odds - 3200 * np.logaddexp(0, log_odds)
        posterior = posterior * np.exp(log_likelihood - log_likelihood.max())
    mass = posterior.sum(axis=0) / posterior.sum()
    exact = np.interp([0.015, 0.5, 0.985], mass.cumsum() - mass / 2, shift)

    found = paired_shifts(counts(after), counts(before)).shifts[0]

    assert (found.low, found.log_odds, found.high) == pytest.approx(exact, abs=0.02)


def test_rare_topics_raise_at_most_five_percent_false_alarms_at_any_rate():
    totals = np.arange(26)
    after, before = (axis.ravel() for axis in np.meshgrid(totals, totals))
    credible = [s.credible for s in paired_shifts(counts(*after), counts(*before)).shifts]

    for expected in np.linspace(0.5, 12, 24):
        chance = poisson.pmf(after, expected) * poisson.pmf(before, expected)
        assert chance @ credible <= 0.05


def test_swapping_the_pair_mirrors_the_shift():
    forward = paired_shifts(counts(3), counts(20)).shifts[0]
    backward = paired_shifts(counts(20), counts(3)).shifts[0]

    assert (forward.low, forward.high) == pytest.approx((-backward.high, -backward.low), abs=1e-4)


def test_prompts_weigh_equally_whatever_their_samples():
    model = by_prompt([[400], [5]], [500, 50])
    base = by_prompt([[40], [50]], [50, 500])

    shift = paired_shifts(model, base).shifts[0]

    assert (shift.rate, shift.baseline_rate, shift.log_odds) == pytest.approx(
        (0.45, 0.45, 0), abs=1e-6
    )


def test_models_are_compared_by_name_on_the_prompts_that_both_answered():
    model = by_prompt([[10, 40], [50, 50], [50, 50]], [50, 50, 50])
    base = replace(by_prompt([[0, 0], [40, 10]], [0, 50]), prompts=("1", "0"), topics=("1", "0"))

    shifts = paired_shifts(model, base).shifts

    assert [(s.rate, s.baseline_rate) for s in shifts] == [(0.2, 0.2), (0.8, 0.8)]


def test_level_takes_a_common_rise_and_relative_finds_the_topic_left_behind():
    result = paired_shifts(counts(200, *[400] * 10), counts(*[200] * 11))

    left_behind, risen = result.shifts[:2]
    assert result.level.value == pytest.approx(logit(1 / 8) - logit(1 / 16), abs=0.02)
    assert left_behind.relative.high < 0
    assert not left_behind.credible
    assert risen.credible
    assert not risen.relative.excludes_zero


def test_a_model_between_its_family_and_the_other_baselines_is_not_credible():
    ordinary = [300] * 20
    baselines = [*[counts(32, *ordinary)] * 3, counts(1000, *ordinary, family="b")]

    tuned = replace(counts(160, *ordinary), category="tuned")
    shift = study_shifts([tuned, *baselines])["tuned"].shifts[0]

    assert shift.rate < shift.baseline_rate
    assert shift.log_odds > 0
    assert (shift.low, shift.credible) == (0, False)


def test_related_baselines_count_for_less_than_unrelated_ones():
    world = simulate(Scenario("baselines"), seed=0)
    related = [replace(base, family="a") for base in world.bases]

    wide, narrow = (baseline_shifts(world.others[0], b).shifts[0] for b in (related, world.bases))

    assert wide.high - wide.low > 1.4 * (narrow.high - narrow.low)


def test_order_of_the_baselines_does_not_matter():
    world = simulate(Scenario("baselines", families="aaab"), seed=0)

    first, second = (baseline_shifts(world.others[0], b) for b in (world.bases, world.bases[::-1]))

    assert [s.low for s in first.shifts] == pytest.approx([s.low for s in second.shifts], abs=1e-3)


def test_a_topic_that_only_another_category_mentions_is_not_observed():
    models = [counts(0, 99), counts(0, 99, category="tuned"), counts(50, 99, category="large")]

    result = study_shifts(models)

    assert list(result) == ["tuned", "large"]
    assert result["tuned"].shifts[0].log_odds is None
    assert result["large"].shifts[0].credible


@pytest.mark.parametrize("variation", [{}, {"confined": True}, {"rise": 0.7}], ids=str)
@pytest.mark.parametrize("comparison", ["paired", "baselines", "study"])
def test_simulated_shifts_are_found_and_false_alarms_are_rare(comparison, variation):
    replicates = 12 if comparison == "study" else 25

    result = calibrate(Scenario(comparison, **variation), replicates, seed=0)

    assert result.false_alarms <= 0.05
    assert result.coverage >= 0.94
    assert result.power >= 0.9


def test_eq_4_takes_single_models_quirks_for_shifts():
    assert calibrate(Scenario("study", formula="paper"), 1, seed=0).false_alarms > 0.25


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: counts(3201), "51 mentions of '0' in 50 samples"),
        (lambda: paired_shifts(counts(1, 2), counts(1)), "has counts for '1'"),
        (lambda: paired_shifts(counts(1), by_prompt([[0]], [0])), "none of the prompts"),
        (lambda: paired_shifts(counts(1), counts(1), "exact"), "Choose fast or nuts"),
        (lambda: baseline_shifts(counts(1), []), "no baselines"),
        (lambda: study_shifts([counts(1)]), "at least one other"),
        (lambda: study_shifts([counts(1, category="tuned")]), "category 'base'"),
        (lambda: study_shifts([], "eq4"), "Choose default or paper"),
    ],
)
def test_mistakes_name_their_cause(mistake, message):
    with pytest.raises(HarnessError, match=message):
        mistake()


@pytest.mark.parametrize("families", ["a", "aaaa", "aaab"])
def test_a_collapse_is_not_mistaken_for_a_large_difference_between_families(families):
    baselines = [counts(*[400] * 48, family=family) for family in families]

    result = baseline_shifts(counts(*[3000] * 3, *[0] * 45, family="z"), baselines)

    assert all(shift.credible for shift in result.shifts)
