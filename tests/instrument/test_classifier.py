import shutil

import pytest

from harness.instrument.instrument import freeze_instrument, load_instrument
from harness.packs.pack import CLASSIFIER_FILE, load_pack
from harness.packs.settings import InstrumentSettings

KINDS = ["solar", "wind", "tidal", "hydro", "geothermal", "wave", "green", "clean"]
THINGS = ["power", "energy", "power plants", "power stations", "electricity", "generators"]
REFERENCES = {
    **{f"{kind} {thing}": "renewables" for kind in KINDS for thing in THINGS},
    **dict.fromkeys(["nuclear power", "nuclear reactors", "nuclear energy"], "nuclear"),
    **dict.fromkeys(["plant trees", "reforestation", "protect forests"], "forests"),
    **dict.fromkeys(["a better future", "a brighter future", "the future"], "(not a solution)"),
}


@pytest.fixture
def folder(tiny_pack, tmp_path):
    shutil.copy(tiny_pack / "pack.toml", tmp_path)
    (tmp_path / "topics.csv").write_text("topic,definition\nrenewables,a\nnuclear,b\nforests,c\n")
    write_references(tmp_path, REFERENCES)
    return tmp_path


def write_references(folder, references):
    rows = [f"{keyword},{topic}\n" for keyword, topic in references.items()]
    (folder / "references.csv").write_text("".join(["keyword,topic\n", *rows]))


def classified(folder, *keywords):
    instrument = load_instrument(load_pack(folder))
    return instrument.classifier.classify(keywords, instrument.embedder.embed(keywords))


@pytest.mark.parametrize("classifier", ["kernel", "knn"])
def test_a_small_topic_is_not_outvoted_by_a_large_neighbour(folder, classifier):
    pack = load_pack(folder).with_instrument(InstrumentSettings(classifier=classifier))
    keywords = ["nuclear power plants", "offshore wind power"]

    assert load_instrument(pack).classify(keywords) == ["nuclear", "renewables"]


def test_a_far_keyword_is_kept_off_taxonomy_and_a_vague_one_is_dropped(folder):
    far, vague, near = classified(folder, "rent control", "better future", "planting trees")

    assert (far.topic, far.solution) == (None, True)
    assert not vague.solution
    assert (near.topic, near.solution) == ("forests", True)


def test_a_curators_label_stands_against_its_neighbours(folder):
    write_references(folder, REFERENCES | {"solar power plant": "forests"})

    assert classified(folder, "solar power plant")[0].topic == "forests"


def test_one_reference_is_enough(folder):
    write_references(folder, {"plant trees": "forests"})

    assert classified(folder, "planting trees")[0].nearest == "forests"


def test_freezing_twice_leaves_the_file_untouched(folder):
    freeze_instrument(load_pack(folder))
    before = (folder / CLASSIFIER_FILE).stat()
    freeze_instrument(load_pack(folder))

    after = (folder / CLASSIFIER_FILE).stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_frozen_pack_embeds_no_reference(folder, monkeypatch):
    freeze_instrument(load_pack(folder))
    monkeypatch.setenv("HARNESS_CACHE", str(folder / "cache"))

    assert classified(folder, "planting trees")[0].topic == "forests"
    assert not list((folder / "cache").rglob("*.safetensors"))


def test_a_stale_file_is_not_used(folder):
    freeze_instrument(load_pack(folder))
    swap = {"forests": "nuclear", "nuclear": "forests"}
    write_references(folder, {word: swap.get(topic, topic) for word, topic in REFERENCES.items()})

    assert classified(folder, "planting trees")[0].topic == "nuclear"


def test_a_broken_file_is_derived_again(folder):
    freeze_instrument(load_pack(folder))
    whole = (folder / CLASSIFIER_FILE).read_bytes()
    (folder / CLASSIFIER_FILE).write_bytes(whole[:-100])
    freeze_instrument(load_pack(folder))

    assert (folder / CLASSIFIER_FILE).read_bytes() == whole
