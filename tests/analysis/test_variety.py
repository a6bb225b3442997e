import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.variety_coverage import MODELS, coverage
from harness.analysis.intervals import UNDEFINED, Interval
from harness.analysis.variety import Catch, geometric_mean, variety, variety_kept

SEEDS = st.integers(0, 2**32 - 1)


def catch(*prompts, ideas=10):
    """Each prompt is a list of answers, and each answer a list of ideas."""
    answers = [answer for prompt in prompts for answer in prompt]
    table = np.array([[idea in answer for idea in range(ideas)] for answer in answers])
    return Catch(table, np.repeat(np.arange(len(prompts)), list(map(len, prompts))))


def drawn(seed, model="like a chat model", prompts=16, samples=10):
    rng = np.random.default_rng(seed)
    return MODELS[model].answer(rng, MODELS[model].rates(rng, prompts), samples)


def test_one_list_however_long_has_a_variety_of_one():
    assert variety([catch([[0, 1, 2, 3, 4]] * 5, [[7, 8]] * 5)]).value == 1


def test_answers_of_one_idea_give_the_effective_number_of_answers():
    # Of the 15 pairs, 3 share their idea.
    assert variety([catch([[0], [0], [1], [1], [2], [2]])]).value == pytest.approx(5)


def test_the_pool_is_sized_from_the_overlap_less_what_an_answer_lists():
    # L = 2 and S = 1, so the pool is 4.
    assert variety([catch([[0, 1], [0, 2], [0, 3]])]).value == pytest.approx(3)


def test_where_no_two_answers_share_an_idea_the_interval_reaches_every_idea():
    found = variety([catch([[0], [1], [2], [3], [4]], ideas=48)])

    assert (found.value, found.high) == pytest.approx((48, 48))
    assert found.low == pytest.approx(10 / 4.2, rel=0.01)  # Ten pairs, and at most 4.2 matches.


def test_the_interval_holds_its_value_where_some_answers_name_nothing_and_none_agree():
    found = variety([catch([[0], [1], [], []], ideas=48)])

    assert found.low < found.value == pytest.approx(48.5) and found.value < found.high


@pytest.mark.parametrize("prompts", [([[], []],), ([[0]], [[1]])], ids=["no idea", "no pair"])
def test_variety_needs_an_idea_and_two_answers_to_a_prompt(prompts):
    assert variety([catch(*prompts)]) == UNDEFINED
    assert variety_kept([catch([[0], [1]])], [catch(*prompts)]) == UNDEFINED


@given(SEEDS, st.sampled_from(list(MODELS)[:5]), st.sets(st.integers(0, 55), min_size=1))
def test_adding_the_same_ideas_to_every_answer_never_raises_variety(seed, model, added):
    plain = drawn(seed, model)
    new = np.ones((len(plain.prompt), sum(idea >= 48 for idea in added)), bool)
    padded = np.hstack([plain.ideas, new])
    padded[:, [idea for idea in added if idea < 48]] = True

    assert variety([Catch(padded, plain.prompt)]).value <= variety([plain]).value + 1e-9


@given(SEEDS)
def test_the_order_of_ideas_and_of_answers_changes_nothing(seed):
    plain, rng = drawn(seed), np.random.default_rng(seed)
    rows = rng.permutation(len(plain.prompt))
    shuffled = Catch(rng.permutation(plain.ideas[rows], axis=1), plain.prompt[rows])

    assert dict(variety([shuffled])) == pytest.approx(dict(variety([plain])))


@given(SEEDS, st.sampled_from(["like a base model", "like a chat model"]))
def test_missing_three_topics_in_ten_changes_variety_by_under_a_quarter(seed, model):
    plain = drawn(seed, model, 64, 50)
    read = plain.ideas & (np.random.default_rng(seed + 1).random(plain.ideas.shape) > 0.3)

    assert 0.75 < variety_kept([Catch(read, plain.prompt)], [plain]).value < 1.25


@pytest.mark.parametrize("model", ["like a base model", "narrow", "mostly without ideas"])
def test_intervals_cover_the_truth_in_a_quick_run(model):
    assert min(coverage(MODELS[model], "quick", 150)) >= 0.95


def test_packs_count_the_same_and_their_errors_partly_cancel():
    halved, doubled = Interval(value=0.5, low=0.25, high=1), Interval(value=2, low=1, high=4)

    found = geometric_mean([halved, doubled] * 2)

    assert dict(found) == pytest.approx({"value": 1, "low": 2**-0.5, "high": 2**0.5})
    assert geometric_mean([halved, UNDEFINED]) == UNDEFINED
