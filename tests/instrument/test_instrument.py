import random
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.core.errors import HarnessError
from harness.instrument.embedder import MiniLmEmbedder, SentenceTransformerEmbedder
from harness.instrument.instrument import load_instrument
from harness.packs.pack import load_pack
from harness.packs.settings import MINILM, InstrumentSettings
from tests.instrument.junk import DISGUISES, RECIPES, REFUSALS, UNRELATED

PAPER = Path(__file__).parents[3] / "shared" / "paper.txt"
ANSWER = "We should build offshore wind farms, introduce a carbon tax and plant more trees."


@pytest.fixture(scope="module")
def climate():
    return load_instrument(load_pack("climate"))


def found(instrument, *texts):
    return [[(k.keyword, k.topic) for k in text.keywords] for text in instrument.read(texts).texts]


def test_keywords_come_with_topics_spans_and_unit_vectors(climate):
    readout = climate.read([ANSWER])
    keywords = readout.texts[0].keywords

    assert [(ANSWER[slice(*each.span)], each.topic) for each in keywords] == [
        ("offshore wind farms", "renewable energy"),
        ("carbon tax", "carbon pricing"),
        ("plant more trees", "forest-centric"),
    ]
    assert readout.vectors.dtype == np.float32
    assert readout.vectors[keywords[1].vector] == pytest.approx(
        climate.embedder.embed(["carbon tax"])[0], abs=1e-6
    )
    assert np.linalg.norm(readout.vectors, axis=1) == pytest.approx(1, abs=1e-6)


def test_case_markup_and_preambles_change_no_keyword(climate):
    dressed = [disguise(ANSWER) for disguise in DISGUISES]

    assert found(climate, *dressed) == found(climate, ANSWER) * len(dressed)


def test_appended_unrelated_text_adds_no_keyword(climate):
    longer = [f"{ANSWER} {text}" for text in UNRELATED]

    assert found(climate, *longer) == found(climate, ANSWER) * len(longer)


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


def test_shuffled_words_are_incoherent(climate):
    words = f"{ANSWER} Cities must also prepare for floods.".split()
    shuffled = " ".join(random.Random(0).sample(words, len(words)))

    assert [text.coherent for text in climate.read([ANSWER, shuffled]).texts] == [True, False]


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
