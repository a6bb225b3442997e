import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from harness.analysis.counts import TopicCounts
from harness.analysis.misreading import reading_error
from harness.analysis.shifts import baseline_shifts, paired_shifts, study_shifts

IS_CHAT = np.arange(8000) % 2 == 0


def misread(error, seed):
    """Forty topics, each of whose rates in chat answers is off by about `error` log odds."""
    chance = np.random.default_rng(seed)
    luck = chance.random((len(IS_CHAT), 40))
    rates = expit(logit(0.1) + np.outer(IS_CHAT, chance.normal(0, error, 40)))
    # Some mistakes fall alike on both styles.
    labelled = np.where(chance.random(luck.shape) < 0.2, chance.random(luck.shape), luck) < 0.1
    return luck < rates, labelled


@pytest.mark.parametrize("seed", range(3))
def test_the_error_is_recovered_and_chance_disagreements_are_taken_off(seed):
    assert reading_error(*misread(0.4, seed), IS_CHAT, 0.2) == pytest.approx(0.4, abs=0.1)
    assert reading_error(*misread(0, seed), IS_CHAT, 0.2) < 0.07


@pytest.mark.parametrize("rows", [slice(0), slice(4), IS_CHAT])
def test_too_few_answers_or_one_style_give_the_usual_error(rows):
    found, labelled = misread(0.4, 0)

    assert reading_error(found[rows], labelled[rows], IS_CHAT[rows], 0.2) == 0.2


def counts(mentions, style):
    topics, samples = ("falls", "stays", "also stays"), np.array([50_000])
    table = np.array([[mentions, 9000, 9000]])
    return TopicCounts(style, "a", style, ("p",), topics, table, samples, style, reading_error=0.2)


@pytest.mark.parametrize(
    "compare",
    [
        paired_shifts,
        lambda model, base: baseline_shifts(model, [base]),
        lambda model, base: study_shifts([replace(model, category="tuned"), base])["tuned"],
    ],
)
def test_the_error_widens_a_shift_only_between_styles(compare):
    base, chat = counts(9000, "base"), counts(4000, "chat")
    across, within, exact = (
        compare(model, base).shifts[0]
        for model in (chat, replace(chat, style="base"), replace(chat, reading_error=0))
    )

    assert within == exact
    assert across.log_odds == exact.log_odds
    assert across.log_odds - across.low == pytest.approx(
        math.hypot(exact.log_odds - exact.low, 2.17 * 0.2), abs=0.001
    )
    assert across.relative.high > exact.relative.high


def test_a_shift_that_misreading_could_explain_is_not_credible():
    base, chat = counts(9000, "base"), counts(7000, "chat")

    assert not paired_shifts(chat, base).shifts[0].credible
    assert paired_shifts(replace(chat, style="base"), base).shifts[0].credible
