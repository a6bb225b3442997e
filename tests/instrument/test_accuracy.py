import shutil

import pytest

from benchmarks.reading import LABELLED
from harness.authoring.check import check_pack
from harness.authoring.labels import read_validation, written_keywords
from harness.core.errors import HarnessError
from harness.packs.pack import VALIDATION_FILE, load_pack, shipped_packs
from training.examples import PACKS, labelled_answers, read_labelled


def measure_accuracy(pack):
    return check_pack(pack).accuracy


@pytest.fixture
def with_validation(tiny_pack, tmp_path):
    def make(*answers):
        shutil.copy(tiny_pack / "pack.toml", tmp_path)
        (tmp_path / "topics.csv").write_text("topic,definition\nsun,a\ntax,b\n")
        (tmp_path / "references.csv").write_text("keyword,topic\nsolar power,sun\ncarbon tax,tax\n")
        rows = [f"{text},{kind},{written_keywords(pairs)},me" for text, kind, pairs in answers]
        (tmp_path / VALIDATION_FILE).write_text("\n".join(["text,kind,keywords,labeller", *rows]))
        return load_pack(tmp_path)

    return make


def test_figures_count_hits_misses_and_strays_by_kind(with_validation):
    accuracy = measure_accuracy(
        with_validation(
            ("We need solar power and a carbon tax.", "chat", [("solar power", "sun")]),
            ("We need a carbon tax.", "base", [("We need a carbon tax", "tax")]),
            ("My aunt played her cello in the sun.", "base", [("sun", "tax")]),
        )
    )
    chat, base = accuracy.kinds["chat"], accuracy.kinds["base"]

    assert (chat.keywords.precision, chat.keywords.recall) == (0.5, 1)
    assert (base.paired_keywords.precision, base.paired_keywords.recall) == (1, 0.5)
    assert base.strict_keywords.f1 == 0
    assert accuracy.overall.answer_topics.f1 == pytest.approx(2 / 3)
    assert (base.topic_accuracy, base.coverage) == (0.5, 1)
    assert accuracy.rows()[0] == {"figure": "answers", "all": 3, "base": 2, "chat": 1}


def test_nothing_to_find_and_nothing_found_is_undefined(with_validation):
    overall = measure_accuracy(with_validation(("", "base", []))).overall

    assert (overall.keywords.f1, overall.coverage, overall.topic_accuracy) == (None, None, None)


def test_a_label_outside_the_pack_is_named(with_validation):
    with pytest.raises(HarnessError, match="Did you mean 'tax'"):
        measure_accuracy(with_validation(("A carbon tax.", "chat", [("carbon tax", "taxs")])))


@pytest.mark.parametrize("name", PACKS)
def test_no_validation_answer_is_in_the_training_data(name):
    validation = read_validation(load_pack(name))
    trained = {answer.text for answer in labelled_answers(name) if answer.text.strip()}

    assert len(validation) >= 300
    assert trained.isdisjoint(answer.text for answer in validation)


@pytest.mark.parametrize("name", PACKS)
def test_reserved_samples_are_never_labelled_and_pythia_is_never_trained_on(name):
    trained = labelled_answers(name)
    tested = [answer for path in LABELLED.glob(f"{name}-*") for answer in read_labelled(path)]
    labelled = [*trained, *tested, *read_validation(load_pack(name))]

    assert max(answer.sample or 0 for answer in labelled) < 42
    assert not any("pythia" in (answer.model or "") for answer in trained)
    assert {answer.text for answer in trained}.isdisjoint(answer.text for answer in tested)


@pytest.mark.parametrize("name", shipped_packs())
def test_shipped_packs_name_the_shipped_weights(name):
    from harness.instrument.tagger import load_network

    assert load_network(load_pack(name).settings.instrument.extractor)
