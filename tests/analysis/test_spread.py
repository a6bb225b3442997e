import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from harness.analysis.intervals import UNDEFINED, Interval
from harness.analysis.spread import PromptSpread, ecdf, mean_spread, prompt_spread, retention


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def spreads(*values, variance=0.0):
    return [PromptSpread(value=value, variance=variance) for value in values]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(0, 6), min_size=2, max_size=30))
def test_spread_is_the_mean_pairwise_distance_in_any_order(answers):
    rng = np.random.default_rng(0)
    answer, vectors = np.array(answers), unit(rng.normal(size=(len(answers), 5)))
    order = rng.permutation(len(answer))

    spread = prompt_spread(vectors, answer)

    assert spread.value == pytest.approx(pdist(vectors, "cosine").mean())
    shuffled = prompt_spread(vectors[order], answer[order])
    assert shuffled.model_dump() == pytest.approx(spread.model_dump())


def test_variance_leaves_out_whole_answers():
    vectors = unit(np.random.default_rng(0).normal(size=(9, 4)))
    answer = np.array([7, 7, 7, 2, 2, 5, 9, 9, 9])
    left_out = [pdist(vectors[answer != each], "cosine").mean() for each in (2, 5, 7, 9)]

    assert prompt_spread(vectors, answer).variance == pytest.approx(3 * np.var(left_out))


@pytest.mark.parametrize("keywords", [0, 1])
def test_spread_is_undefined_below_two_keywords(keywords):
    spread = prompt_spread(np.eye(3)[:keywords], np.arange(keywords))

    assert spread == PromptSpread(value=None, variance=None)


def test_one_answer_has_a_spread_but_no_interval():
    spread = prompt_spread(np.eye(3), np.zeros(3, dtype=int))

    assert mean_spread([spread]) == Interval(value=1, low=None, high=None)


def test_one_repeated_keyword_has_a_spread_of_exactly_zero():
    vector = unit(np.random.default_rng(0).normal(size=(1, 384)).astype(np.float32))

    assert prompt_spread(vector.repeat(50, axis=0), np.arange(50)).value == 0


def test_undefined_prompts_are_left_out_of_the_mean():
    assert mean_spread(spreads(0.4, None, 0.6)).value == pytest.approx(0.5)
    assert mean_spread(spreads(None)) == mean_spread([]) == UNDEFINED


def test_answer_noise_is_a_floor_and_is_not_counted_twice():
    values = np.linspace(0.4, 0.8, 20)

    assert mean_spread(spreads(*values, variance=0.01)) == mean_spread(spreads(*values))
    assert mean_spread(spreads(*[0.6] * 20, variance=0.01)).low == pytest.approx(0.5476, abs=1e-4)


def test_interval_covers_the_truth_when_an_answers_keywords_go_together():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(300):
        by_prompt = []
        for ideas in rng.integers(2, 6, size=12):
            # Each answer names one of the prompt's ideas three times over.
            vectors = np.eye(5)[rng.integers(ideas, size=50)].repeat(3, axis=0)
            by_prompt.append(prompt_spread(vectors, np.arange(150) // 3))
        interval = mean_spread(by_prompt)
        truth = np.mean([1 - 1 / ideas for ideas in range(2, 6)]) * 147 / 149
        covered.append(interval.low <= truth <= interval.high)

    assert 0.94 <= np.mean(covered) <= 0.995


def test_retention_weighs_baselines_equally_on_the_prompts_that_all_define():
    baselines = [spreads(0.4, 0.4, None), spreads(0.8, 0.8, 0.1)]

    assert retention(spreads(0.3, 0.3, 0.9), baselines).value == pytest.approx(0.5)


def test_retention_is_paired_by_prompt():
    base = np.linspace(0.2, 0.9, 10)

    kept = retention(spreads(*0.8 * base), [spreads(*base)])

    assert (kept.low, kept.high) == pytest.approx((0.8, 0.8))


def test_retention_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        base = rng.uniform(0.5, 0.9, 16)
        model, *baselines = (
            spreads(*share * base + rng.normal(0, 0.05, 16), variance=0.03**2)
            for share in (0.7, 1, 1)
        )
        kept = retention(model, baselines)
        covered.append(kept.low <= 0.7 <= kept.high)

    assert 0.94 <= np.mean(covered) <= 0.995


@pytest.mark.parametrize("baselines", [[], [spreads(None)], [spreads(0.0)]])
def test_retention_is_undefined_without_a_baseline_spread(baselines):
    assert retention(spreads(0.5), baselines) == UNDEFINED


def test_ecdf_counts_ties_and_skips_what_is_undefined():
    x, y = ecdf([0.5, None, 0.2, 0.5, 0.9])

    assert (x.tolist(), y.tolist()) == ([0.2, 0.5, 0.9], [0.25, 0.75, 1])
    assert [len(axis) for axis in ecdf([])] == [0, 0]
