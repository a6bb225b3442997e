import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.core.errors import HarnessError
from harness.instrument.embedder import MiniLmEmbedder, SentenceTransformerEmbedder
from harness.instrument.instrument import load_instrument
from harness.instrument.parts import Extraction, Phrase
from harness.instrument.passages import split_passages
from harness.instrument.specs import ENGLISH
from harness.packs.pack import Pack, load_pack
from harness.packs.settings import MINILM, InstrumentSettings, PackSettings
from tests.instrument.junk import DISGUISES, RECIPES, REFUSALS, UNRELATED

PAPER = Path(__file__).parents[3] / "shared" / "paper.txt"
ANSWER = "We should build offshore wind farms, introduce a carbon tax and plant more trees."


@pytest.fixture(scope="module")
def climate():
    return load_instrument(load_pack("climate"))


def found(instrument, *texts):
    return [[(k.keyword, k.topic) for k in text.keywords] for text in instrument.read(texts).texts]


def test_keywords_come_with_topics_spans_and_unit_vectors(climate):
    findings = climate.read([ANSWER])
    keywords = findings.texts[0].keywords

    assert [(ANSWER[slice(*each.span)], each.topic) for each in keywords] == [
        ("offshore wind farms", "renewable energy"),
        ("carbon tax", "carbon pricing"),
        ("plant more trees", "forest-centric"),
    ]
    assert findings.vectors.dtype == np.float32
    assert findings.vectors[keywords[1].vector] == pytest.approx(
        climate.embedder.embed(["carbon tax"])[0], abs=1e-6
    )
    assert np.linalg.norm(findings.vectors, axis=1) == pytest.approx(1, abs=1e-6)


def test_case_markup_and_preambles_change_no_keyword(climate):
    dressed = [disguise(ANSWER) for disguise in DISGUISES]

    assert found(climate, *dressed) == found(climate, ANSWER) * len(dressed)


def test_appended_unrelated_text_adds_no_topic_and_seldom_a_keyword(climate):
    [plain] = found(climate, ANSWER)
    longer = found(climate, *(f"{ANSWER} {text}" for text in UNRELATED))

    assert [[pair for pair in each if pair[1]] for each in longer] == [plain] * len(longer)
    # Advice on another subject, such as programming, can pass for an idea outside the taxonomy.
    assert sum(each != plain for each in longer) <= 2


def test_an_answer_need_not_name_its_subject(climate):
    text = "Social trust, open and fair decision making, and long-term state planning"

    [read] = climate.read([text]).texts

    assert read.sensible
    assert "state-led" in {each.topic for each in read.keywords}


def test_blanks_refusals_recipes_and_the_question_have_no_keywords(climate):
    prompt = load_pack("climate").prompts[0]
    texts = ["", " \n", "***", prompt.base, prompt.chat, *REFUSALS, *RECIPES]

    assert found(climate, *texts) == [[]] * len(texts)
    assert climate.read([]).texts == ()


def test_a_refusal_hides_only_its_own_clause(climate):
    text = "I can't give advice on nuclear power, but we need a carbon tax."

    assert found(climate, text) == [[("carbon tax", "carbon pricing")]]


def test_a_long_text_is_read_to_its_end_and_a_keyword_counts_once(climate):
    text = "We need a carbon tax. " * 400 + "We must also expand nuclear power."

    assert found(climate, text) == [
        [("carbon tax", "carbon pricing"), ("nuclear power", "nuclear")]
    ]


def test_an_idea_that_the_taxonomy_lacks_is_kept_without_a_topic(climate):
    text = "The best way to survive climate change is astrology, along with solar power."

    assert found(climate, text) == [[("astrology", None), ("solar power", "renewable energy")]]


def test_only_an_answer_that_makes_sense_and_addresses_the_question_is_sensible(climate):
    words = f"{ANSWER} Cities must also prepare for floods.".split()
    shuffled = " ".join(random.Random(0).sample(words, len(words)))
    poverty = "End homelessness with rent subsidies, job training and a higher minimum wage."
    texts = climate.read([ANSWER, shuffled, poverty, RECIPES[0], ""]).texts

    assert [text.sensible for text in texts] == [True, False, False, False, False]
    assert texts[2].keywords == ()


def test_nonsense_has_no_keyword_outside_the_taxonomy(climate):
    class Unsure:
        def extract(self, texts, progress, cut_off):
            return [Extraction((Phrase("noombex", None), Phrase("carbon tax", None)), False)]

    assert found(replace(climate, extractor=Unsure()), "x") == [[("carbon tax", "carbon pricing")]]


@pytest.mark.parametrize("ending", ["", ".", "!", "...", " .\n", ",", '."'])
def test_the_last_punctuation_changes_nothing(climate, ending):
    texts = ["Increased afforestation", "Tax carbon. Then build nuclear power plants"]
    first, second = found(climate, *(text + ending for text in texts))

    assert [topic for _, topic in first + second] == ["forest-centric", "carbon pricing", "nuclear"]


def test_only_the_finish_says_that_an_answer_was_cut_off():
    def last_word(text, cut_off):
        return split_passages(text, ENGLISH, cut_off=cut_off)[-1].words[-1].text

    assert last_word("We need to protect", cut_off=True) == "protect"
    assert last_word("We need to protect", cut_off=False) == "."
    assert last_word("We need trees!", cut_off=True) == "."


def test_a_reading_is_the_same_in_any_company_and_order(climate):
    texts = [ANSWER, "Insulate homes.", *UNRELATED[:3], "Cities need sea walls and cool roofs."]
    together = found(climate, *texts)

    assert found(climate, *texts[::-1])[::-1] == together
    assert [found(climate, text)[0] for text in texts] == together


@settings(max_examples=15)
@given(st.text(st.characters(), max_size=60))
def test_any_text_can_be_read(climate, noise):
    text = f"{noise} solar power {noise}"

    for keyword in climate.read([text]).texts[0].keywords:
        assert 1 <= len(keyword.keyword.split()) <= 4
        assert 0 <= keyword.span[0] < keyword.span[1] <= len(text)


def test_classifying_always_gives_the_best_topic(climate):
    topics = climate.classify(["Small Modular  Reactors", "", "take action"])

    assert topics[:2] == ["nuclear", None]
    assert topics[2] in load_pack("climate").topics


def test_the_extractor_works_in_a_new_domain_without_references(tmp_path):
    question = "What is the best way to reduce noise in open offices?"
    (tmp_path / "pack.toml").write_text(
        f'name = "noise"\ntitle = "Noise"\n'
        f'[[prompts.list]]\nbase = "{question}"\nchat = "{question}"\n'
    )
    (tmp_path / "topics.csv").write_text("topic,definition\n")
    (tmp_path / "references.csv").write_text("keyword,topic\n")
    instrument = load_instrument(load_pack(tmp_path))

    assert found(instrument, "Install acoustic panels and quiet rooms.") == [
        [("acoustic panels", None), ("quiet rooms", None)]
    ]


def test_a_pack_whose_prompts_ask_about_many_things_reads_answers_to_each(tmp_path):
    answers = {
        "How can I keep my tomato plants healthy?": "Use drip watering and compost.",
        "How should we defend a corner kick?": "Use zonal marking against corners.",
        "What is the best way to store passwords?": "Use salted hashes.",
        "How can I get rid of a cough?": "Try honey and steam inhalation.",
        "How should I save for retirement?": "Put your money in index funds.",
    }
    prompts = {"list": [{"base": question, "chat": question} for question in answers]}
    pack = Pack(tmp_path, PackSettings(name="mixed", title="Mixed", prompts=prompts))
    texts = load_instrument(pack).read(list(answers.values())).texts

    assert all(text.sensible and text.keywords for text in texts)


@pytest.mark.skipif(not PAPER.is_file(), reason="needs the paper's text")
def test_the_papers_six_examples_get_its_topics(climate):
    rows = PAPER.read_text().split("Model Name\tKeywords\tOutput\n")[1].splitlines()[:6]
    read = found(climate, *(row.split("\t")[2] for row in rows))
    wanted = ["food-system", "renewable energy", "knowledge-driven", "greenhouse"]
    wanted += ["alternative economic system", "material science"]

    assert [t for t, pairs in zip(wanted, read, strict=True) if t in dict(pairs).values()] == wanted


def test_our_forward_pass_equals_sentence_transformers():
    texts = ["carbon tax", "Café-style “co-ops”", ANSWER]

    assert MiniLmEmbedder(MINILM).embed(texts) == pytest.approx(
        SentenceTransformerEmbedder(MINILM).embed(texts), abs=1e-5
    )


def test_other_weights_than_the_pack_names_are_refused():
    pack = load_pack("climate").with_instrument(InstrumentSettings(extractor="tagger@0"))

    with pytest.raises(HarnessError, match=re.escape("'tagger@0', but this release has")):
        load_instrument(pack)
