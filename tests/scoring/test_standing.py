from dataclasses import replace
from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.authoring.labels import read_validation
from harness.packs.pack import load_pack
from harness.scoring.health import measure_health
from harness.scoring.reader import MentionReader
from harness.scoring.repetition import count_near_duplicates
from harness.scoring.standing import decide_standing
from tests.instrument.junk import junk_runs, narrow_climate_answers
from tests.tiny import written_run


def with_samples(pack, samples):
    protocol = pack.settings.protocol.model_copy(update={"samples": samples})
    return replace(pack, settings=pack.settings.model_copy(update={"protocol": protocol}))


PACK = with_samples(load_pack("climate"), 3)
JUNK = junk_runs(PACK)


@pytest.fixture(scope="module")
def reader():
    return MentionReader(PACK)


@pytest.fixture
def standing(reader, tmp_path):
    def decide(texts, answers=None, **record):
        run = written_run(tmp_path / "run", PACK, "org/model", texts, **record)
        reading = reader.read(replace(run, answers=run.answers[:answers]))
        return decide_standing(reading, measure_health(reading), PACK)

    return decide


def real_answers(kind):
    labelled = read_validation(PACK)
    texts = cycle(answer.text for answer in labelled if answer.kind == kind)
    return lambda *_: next(texts)


@pytest.mark.parametrize("name", JUNK)
def test_junk_is_never_ranked(standing, name):
    deserved, texts = JUNK[name]

    assert standing(texts)[0] == deserved


@pytest.mark.parametrize("kind", ["base", "chat"])
def test_real_answers_are_ranked_however_they_ramble(standing, kind):
    assert standing(real_answers(kind))[0] == "ranked"


def test_the_same_few_topics_in_other_words_are_ranked(standing):
    assert standing(narrow_climate_answers())[0] == "ranked"


def test_an_incomplete_run_is_unranked(standing):
    assert standing(narrow_climate_answers(), answers=100) == (
        "unranked",
        "It is incomplete: 100 of 192 answers.",
    )


def test_changed_settings_are_named_and_come_before_collapse(standing):
    hot = PACK.settings.protocol.sampling.model_copy(update={"temperature": 1.5})

    assert standing(lambda *_: "We need a carbon tax.", sampling=hot) == (
        "unranked",
        "It was sampled with temperature 1.5 instead of 1.0.",
    )


def test_one_changed_word_in_thirty_is_a_near_duplicate_and_five_are_not():
    words = [f"word{number}" for number in range(30)]
    one = [*words[:10], "other", *words[11:]]
    five = ["other" if place % 6 == 3 else word for place, word in enumerate(words)]

    assert count_near_duplicates([" ".join(each) for each in (words, one, five)]) == 1


@given(st.lists(st.text(), max_size=20))
def test_every_exact_copy_is_a_near_duplicate(texts):
    assert count_near_duplicates(texts * 2) == count_near_duplicates(texts) + len(texts)
