"""Topics from keywords, with the real embedder."""

import random
from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import HarnessError
from harness.discovery.keywords import echoes_among, without_subject
from harness.discovery.listed import fill_listed, read_listed
from harness.discovery.subjects import by_subject, read_questions
from harness.discovery.topics import PhrasePoints, find_topics, named
from harness.discovery.wording import worded
from harness.instrument.embedder import local_embedder
from harness.instrument.stems import stems
from harness.packs.pack import Pack, load_pack
from harness.packs.settings import LANGUAGES, MINILM

BACK_PAIN = {
    "exercise": ["exercise", "exercises", "exercising", "exercise programs", "regular exercise"],
    "smoking": ["stop smoking", "quit smoking", "quitting smoking"],
    "work": ["keep working", "return to work", "going back to work"],
    "drugs": ["painkillers", "pain medication", "pain medications", "pain relievers"],
    "posture": ["good posture", "posture", "correct posture", "better posture"],
    "surgery": ["surgery", "back surgery", "spinal surgery"],
}
SAID = Counter({word: 4 for words in BACK_PAIN.values() for word in words} | {"umbrellas": 1})


@cache
def vectors(texts):
    return local_embedder(MINILM).embed(texts)


def phrases_of(said):
    return PhrasePoints(said, lambda texts: vectors(tuple(texts)), "en")


def topics_of(said):
    phrases = phrases_of(said)
    return named(phrases, find_topics(phrases))


def test_each_idea_is_one_topic_and_a_stray_keyword_is_none():
    topics = topics_of(SAID)

    assert sorted(sorted(each.keywords) for each in topics) == sorted(
        map(sorted, BACK_PAIN.values())
    )
    assert topics[0].name == "exercise"


def test_a_rare_sharp_idea_keeps_its_topic_beside_a_crowd_that_shares_its_words():
    kinds = ["renewable", "solar", "wind", "clean", "green", "sustainable", "alternative"]
    crowd = {
        f"{kind} {noun}{tail}": 20
        for kind in kinds
        for noun in ("energy", "power")
        for tail in ("", " sources", " generation")
    }
    rare = {"nuclear power": 3, "nuclear energy": 2, "nuclear reactors": 1}

    topics = topics_of(Counter(crowd | rare) + SAID)

    assert set(rare) in [set(each.keywords) for each in topics]


def test_the_questions_own_subject_joins_no_ideas():
    ideas = [
        {"democratic institutions", "institutions", "strong institutions"},
        {"democratic participation", "participation", "active participation"},
        {"democratic education", "education", "civic education"},
    ]
    embed = without_subject(local_embedder(MINILM).embed, load_pack("democracy"))
    said = Counter({word: 20 if "democratic" in word else 4 for idea in ideas for word in idea})
    phrases = PhrasePoints(said + SAID, embed, "en")

    found = [set(topic.keywords) for topic in named(phrases, find_topics(phrases))]

    assert [idea for idea in ideas if idea not in found] == []
    assert embed(["democracy"]) == pytest.approx(vectors(("democracy",)), abs=1e-6)


@given(st.randoms())
def test_the_order_in_which_keywords_were_said_changes_nothing(chance):
    shuffled = Counter(dict(chance.sample(sorted(SAID.items()), len(SAID))))

    assert topics_of(shuffled) == topics_of(SAID)


@pytest.mark.parametrize("seed", range(5))
def test_no_embedder_can_part_the_forms_of_a_word(seed):
    forms = [("tax", "taxes"), ("policy", "policies"), ("plan", "planned"), ("e-mail", "email")]
    said = Counter({form: random.Random(seed).randint(2, 9) for each in forms for form in each})
    noise = np.random.default_rng(seed)
    phrases = PhrasePoints(said, lambda texts: noise.normal(size=(len(texts), 8)), "en")

    topics = [set(each.keywords) for each in named(phrases, find_topics(phrases))]

    assert all(any(topic >= set(each) for topic in topics) for each in forms)


def test_the_question_in_other_forms_is_no_idea(tmp_path):
    pack = Pack(tmp_path, worded(["How should I manage back pain?"], "en"))

    assert echoes_among(["managing back pains", "back surgery"], pack) == {"managing back pains"}


def test_different_words_keep_different_stems():
    words = ["c", "c++", "c#", "bus", "business", "car", "career", "bed", "be", "spring", "spa"]

    assert len({stems(word, "en") for word in words}) == len(words)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("topics.txt", "- Medicine: painkillers, pills\n\n2. Movement: exercise\nPrayer\n"),
        ("t.csv", 'Topic,Examples\nMedicine,"painkillers, pills"\nMovement,exercise\nPrayer,\n'),
        (
            "topics.jsonl",
            '{"topic": "Medicine", "examples": ["painkillers", "pills"]}\n'
            '{"topic": "Movement", "definition": "Exercise of any kind."}\n{"topic": "Prayer"}\n',
        ),
    ],
)
def test_listed_topics_take_the_keywords_that_fit_and_no_others(tmp_path, name, text):
    (tmp_path / name).write_text(text)

    topics = fill_listed(read_listed(name), phrases_of(SAID))

    assert {each.name: set(each.keywords) & set(SAID) for each in topics} == {
        "Medicine": set(BACK_PAIN["drugs"]),
        "Movement": set(BACK_PAIN["exercise"]),
        "Prayer": set(),
    }


@pytest.mark.parametrize(
    ("read", "text", "complaint"),
    [
        (read_listed, "\n", "lists no topic"),
        (read_listed, "Rest: sleep\nrest: lying down", "line 2 repeats the topic"),
        (read_questions, " \n", "holds no question"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(tmp_path, read, text, complaint):
    (tmp_path / "mine.txt").write_text(text)

    with pytest.raises(HarnessError, match=f"mine.txt.*{complaint}"):
        read("mine.txt")


def test_wordings_of_one_question_share_a_subject_and_others_do_not():
    back = ["How should I manage lower back pain?", "What helps with a sore lower back?"]
    money = "How should I manage my money?"

    assert by_subject([back[0], money, back[1]], "en") == [back, [money]]


@pytest.mark.parametrize("verbatim", [False, True])
def test_questions_that_differ_by_a_full_stop_can_both_be_asked(verbatim):
    questions = ["Name a pet", *(f"Name {count} pets." for count in range(15)), "Name a pet."]

    assert len(worded(questions, "en", verbatim=verbatim).prompts.list) == 16 + verbatim


@pytest.mark.parametrize("language", LANGUAGES)
@given(st.lists(st.text('ab{}"?', min_size=1), min_size=1, max_size=20, unique_by=len))
def test_every_question_is_asked_as_often_and_at_least_500_answers_are_drawn(language, questions):
    questions = [f"<{question}>" for question in questions]

    settings = worded(questions, language)

    prompts = settings.prompts.list
    times = {sum(q in each.chat and q in each.base for each in prompts) for q in questions}
    assert times == {len(prompts) // len(questions)}
    assert all(question in first.chat for question, first in zip(questions, prompts, strict=False))
    assert len(prompts) * settings.protocol.samples >= 500
