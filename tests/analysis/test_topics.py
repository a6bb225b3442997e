from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from harness.analysis.intervals import UNDEFINED
from harness.analysis.topics import (
    EQUAL_MENTIONS,
    effective_topics,
    overlap,
    similarity_matrix,
    win_rate_density,
)

PROMPT = np.arange(3200) // 50


def answers(rates, seed=0):
    return np.random.default_rng(seed).random((len(PROMPT), len(rates))) < rates


def test_effective_topics_is_the_entropy_of_equal_sized_subsamples():
    mentioned = answers(np.geomspace(0.001, 0.5, 30))
    subsamples = np.random.default_rng(0).multivariate_hypergeometric(
        mentioned.sum(axis=0), EQUAL_MENTIONS, size=4000
    )

    expected = np.exp(entropy(subsamples, axis=1).mean())
    assert effective_topics(mentioned, PROMPT).value == pytest.approx(expected, rel=0.005)


def test_a_wordy_model_has_no_more_effective_topics_than_a_terse_one():
    terse, wordy = (effective_topics(answers(np.full(48, rate)), PROMPT) for rate in (0.004, 0.2))

    assert terse.value == pytest.approx(wordy.value, rel=0.02)


def test_one_topic_is_one_effective_topic():
    effective = effective_topics(answers(np.array([1, 0, 0])), PROMPT)

    assert (effective.low, effective.value, effective.high) == pytest.approx((1, 1, 1))


def test_a_single_prompt_gets_its_intervals_from_its_answers():
    mentioned, prompt = answers(np.geomspace(0.02, 0.6, 12))[:200], np.zeros(200, dtype=int)

    for interval in (effective_topics(mentioned, prompt), overlap(mentioned, prompt)):
        assert interval.low < interval.value < interval.high


@pytest.mark.parametrize("count", [0, 100])
@pytest.mark.parametrize("measure", [effective_topics, overlap])
def test_measures_are_undefined_without_mentions(measure, count):
    assert measure(np.zeros((count, 4), dtype=bool), PROMPT[:count]) == UNDEFINED


@pytest.mark.parametrize("measure", [effective_topics, overlap])
def test_answer_order_does_not_matter(measure):
    mentioned, order = answers(np.full(10, 0.2)), np.random.default_rng(1).permutation(3200)

    shuffled = measure(mentioned[order], PROMPT[order])

    assert shuffled.model_dump() == pytest.approx(measure(mentioned, PROMPT).model_dump())


@pytest.mark.parametrize("measure", [effective_topics, overlap])
def test_intervals_cover_the_value_for_many_more_prompts(measure):
    rng = np.random.default_rng(0)

    def run(prompts):
        rates = np.geomspace(0.03, 0.5, 8) * rng.uniform(0.2, 1.8, (prompts, 8))
        prompt = np.arange(prompts).repeat(20)
        return measure(rng.random((len(prompt), 8)) < rates[prompt], prompt)

    truth = run(3000).value
    covered = [each.low <= truth <= each.high for each in (run(24) for _ in range(200))]

    assert 0.93 <= np.mean(covered) <= 0.995


@settings(derandomize=True, deadline=None, max_examples=40)
@given(arrays(bool, st.tuples(st.integers(1, 8), st.just(4))))
def test_overlap_is_the_mean_jaccard_similarity_of_pairs(mentioned):
    pairs = [(a & b).sum() / (a | b).sum() for a, b in combinations(mentioned, 2) if (a | b).any()]

    found = overlap(mentioned, np.zeros(len(mentioned), dtype=int)).value

    assert found == (pytest.approx(np.mean(pairs)) if pairs else None)


def test_overlap_compares_answers_within_a_prompt_only():
    assert overlap(np.eye(64, dtype=bool)[PROMPT], PROMPT).value == 1


def similarity(a, b):
    return similarity_matrix(np.stack([a, b]))[0, 1]


def test_similarity_is_one_minus_the_jensen_shannon_distance():
    a, b = np.array([0.5, 0.2, 0.0]), np.array([0.1, 0.1, 0.4])

    assert similarity(a, b) == pytest.approx(1 - jensenshannon(a, b, base=2))
    assert similarity(a, a / 2) == 1
    assert similarity(np.array([1.0, 0]), np.array([0, 1.0])) == pytest.approx(0)
    assert np.isnan(similarity(a, np.zeros(3)))


def test_similarity_matrix_holds_every_pair():
    rates = np.random.default_rng(0).random((4, 6))

    expected = [[1 - jensenshannon(a, b, base=2) for b in rates] for a in rates]
    np.testing.assert_allclose(similarity_matrix(rates), expected)


@pytest.mark.parametrize("rates", [[0.0] * 64, [1.0] * 64, [0.3], [0, 0.1, 0.1, 0.12, np.nan]])
def test_density_keeps_its_mass_in_bounds_and_peaks_at_the_rates(rates):
    never, x, y = win_rate_density(np.array(rates), 50)

    named = [rate for rate in rates if rate > 0]
    assert never + np.trapezoid(y, x) / 0.02 == pytest.approx(1)
    assert not named or x[y.argmax()] == pytest.approx(np.median(named), abs=0.015)


def test_density_does_not_sag_at_the_bounds():
    found = win_rate_density(np.linspace(0.01, 1, 200), 50)

    np.testing.assert_allclose(found.shares, 0.02, rtol=0.03)


def test_a_topic_that_has_gone_is_all_at_zero_and_has_no_curve():
    found = win_rate_density(np.zeros(64), 50)

    assert (found.never, found.shares.any()) == (1, False)
