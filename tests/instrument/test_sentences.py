import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.instrument.sentences import split_sentences
from tests.instrument.junk import DISGUISES


def spelt(text):
    sentences = [each for each in split_sentences(text) if not each.lead_in]
    return [" ".join(word.text for word in each.words) for each in sentences]


def test_figures_and_abbreviations_do_not_end_a_sentence():
    text = "The U.S. pays $5,000, e.g. for 1.5°C. Don\u2019t wait!\n2) low\u2011carbon steel"

    assert spelt(text) == [
        "the u.s. pays $5,000 , e.g. for 1.5°c .",
        "don't wait !",
        "low-carbon steel",
    ]


@pytest.mark.parametrize("disguise", DISGUISES)
def test_case_markup_and_preambles_leave_the_same_words(disguise):
    text = "Expand near-offshore wind, and protect forests. Taxation helps."

    assert spelt(disguise(text)) == spelt(text)


def test_an_announcement_that_runs_into_the_answer_loses_none_of_it():
    answer = "what we need most of all in the coming years is a steep carbon tax ."

    assert spelt(f"Sure! Here is {answer}") == [answer]


def test_a_sentence_without_end_is_cut_at_commas_and_kept_whole():
    sentences = split_sentences("solar panel farms, " * 200)

    assert max(len(each.words) for each in sentences) <= 120
    assert all(each.words[-1].text == "," for each in sentences)
    assert sum(len(each.words) for each in sentences) == 800


@given(st.text())
def test_words_are_in_order_and_within_the_text(text):
    words = [word for each in split_sentences(text) for word in each.words]
    edges = [0, *(edge for word in words for edge in (word.start, word.end)), len(text)]

    assert edges == sorted(edges)
    assert all(each.words for each in split_sentences(text))
