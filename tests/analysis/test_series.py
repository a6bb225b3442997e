import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from harness.analysis.counts import TopicCounts
from harness.analysis.series import chances, moves


def counts(mentions, samples):
    mentions = np.atleast_2d(mentions)
    prompts, topics = (tuple(map(str, range(size))) for size in mentions.shape)
    sizes = np.broadcast_to(samples, len(prompts))
    return TopicCounts("model", "family", "base", prompts, topics, mentions, sizes)


@given(st.integers(1, 300), st.integers(1, 300), st.floats(0, 1), st.floats(0, 1))
def test_chances_are_those_of_fishers_exact_test(ours, theirs, our_rate, their_rate):
    found, others = round(ours * our_rate), round(theirs * their_rate)

    fall, rise = chances(counts([found], ours), counts([others], theirs))

    dealt = ours + theirs, found + others, ours
    exact = hypergeom.cdf(found, *dealt), hypergeom.sf(found - 1, *dealt)
    assert (fall[0], rise[0]) == pytest.approx(exact, rel=1e-6)


def test_failed_answers_on_the_prompt_that_draws_a_topic_are_no_fall():
    whole, gappy = counts([[100], [0]], 100), counts([[10], [0]], [10, 100])

    assert chances(gappy, whole).fall[0] > 0.4


@pytest.mark.parametrize(("samples", "runs"), [(10, 20), (50, 3)])
def test_runs_that_dont_differ_lose_no_topic_in_95_percent_of_series(samples, runs):
    rng = np.random.default_rng(0)
    rates = np.tile(rng.beta(0.6, 5, 50), (4, 1))

    def alarm():
        reference, *others = (counts(rng.binomial(samples, rates), samples) for _ in range(runs))
        return moves([chances(run, reference) for run in others]).lost.any()

    assert sum(alarm() for _ in range(60)) <= 3


def test_a_common_topic_that_goes_is_lost_from_that_run_on():
    reference = counts([80, 400], 800)
    series = [counts([mentions, 80], 160) for mentions in (16, 11, 1, 0)]

    found = moves([chances(run, reference) for run in series])

    assert found.lost.tolist() == [[False, False]] * 2 + [[True, False]] * 2
    assert not found.risen.any()
