import json
import random
import subprocess
import sys

import pytest

from harness.core.errors import HarnessError
from harness.packs.languages import check_answers, check_language, default_instrument
from harness.packs.pack import load_pack, shipped_packs
from harness.packs.settings import (
    ENGLISH_TAGGER,
    MINILM,
    MULTILINGUAL_MINILM,
    MULTILINGUAL_TAGGER,
    InstrumentSettings,
    RemoteModel,
)

SENTENCES = {
    "en": "Describe the best way to deal with the shortage of water in cities.",
    "es": "Describe la mejor manera de afrontar la escasez de agua en las ciudades.",
    "de": "Beschreibe den besten Weg, mit der Wasserknappheit in Städten umzugehen.",
    "pt": "Descreva a melhor maneira de enfrentar a escassez de água nas cidades.",
    "nl": "Beschrijf de beste manier om het watertekort in steden aan te pakken.",
    "zh": "请描述解决城市缺水问题的最佳办法。",
    "ja": "都市のエネルギー不足とCO2に対処する最善の方法を説明してください。",
}
REMOTE = RemoteModel(model="large", public="here", endpoint="here")


@pytest.fixture
def pack(tmp_path):
    def write(language, chat, base=None, **instrument):
        table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in instrument.items())
        (tmp_path / "pack.toml").write_text(
            f'name = "water"\ntitle = "Water"\nlanguage = "{language}"\n'
            f'[[prompts.list]]\nchat = "{chat}"\nbase = "{base or chat}"\n'
            + (table and f"[instrument]\n{table}"),
            encoding="utf-8",
        )
        return load_pack(tmp_path)

    return write


def with_remote(pack, *parts):
    changed = pack.settings.instrument.model_copy(update=dict.fromkeys(parts, REMOTE))
    return pack.with_instrument(changed).settings


@pytest.mark.parametrize(
    "typed", ["es", "ES", "es-MX", "es_ES.UTF-8", " Spanish", "Español", "espan\u0303ol", "spa"]
)
def test_a_language_is_understood_as_people_type_it_and_brings_its_instrument(pack, typed):
    settings = pack(typed, SENTENCES["es"]).settings
    check_language(settings)

    assert settings.language == "es"
    assert settings.instrument == default_instrument(typed)
    assert settings.instrument.extractor == MULTILINGUAL_TAGGER
    assert settings.instrument.embedder == MULTILINGUAL_MINILM


def test_english_keeps_its_instrument():
    assert default_instrument("en-GB") == InstrumentSettings()


def test_a_partial_instrument_table_is_completed_for_the_language(pack):
    instrument = pack("es", SENTENCES["es"], plurality=0.4).settings.instrument

    assert instrument == default_instrument("es").model_copy(update={"plurality": 0.4})


@pytest.mark.parametrize("typed", ["", "Klingon", "es, en"])
def test_what_is_no_language_tag_is_refused_with_examples(pack, typed):
    with pytest.raises(HarnessError, match=r"pack\.toml.*language.*such as en, es"):
        pack(typed, SENTENCES["es"])
    with pytest.raises(HarnessError, match="such as en, es"):
        default_instrument(typed)


def test_an_unmeasured_language_is_refused_unless_a_judge_reads_it(pack):
    dutch = pack("nl", SENTENCES["nl"])

    with pytest.raises(HarnessError, match=r"no extractor for the language 'nl'.*Spanish.*--judge"):
        check_language(dutch.settings)
    with pytest.raises(HarnessError, match="no extractor"):
        default_instrument("nl")
    check_language(with_remote(dutch, "judge"))


def test_a_judge_does_not_excuse_an_embedder_that_lacks_the_language(pack):
    swahili = pack("sw", "Eleza njia bora ya kukabiliana na uhaba wa maji mijini.")

    with pytest.raises(HarnessError, match=r"doesn't read.*--embedder"):
        check_language(with_remote(swahili, "judge"))
    check_language(with_remote(swahili, "judge", "embedding_api"))


@pytest.mark.parametrize(
    ("part", "english", "remedy"),
    [("extractor", ENGLISH_TAGGER, MULTILINGUAL_TAGGER), ("embedder", MINILM, MULTILINGUAL_MINILM)],
)
def test_an_english_part_in_a_spanish_pack_is_refused_with_the_line_to_write(
    pack, part, english, remedy
):
    with pytest.raises(HarnessError, match=f'set:\n  {part} = "{remedy}"$'):
        check_language(pack("es", SENTENCES["es"], **{part: english}).settings)


@pytest.mark.parametrize(
    ("card", "refusal"),
    [
        ("---\nlanguage: [de, es]\n---\n", None),
        ("---\nlanguage: multilingual\n---\n", None),
        ("---\nlanguage: [multilingual, de]\n---\n", "Spanish is not among"),
        ("---\nlanguage: en\n---\n", "Spanish is not among"),
        ("No metadata.", "Spanish is not among"),
        ("---\nlanguage:\nlanguage_bcp47:\n---\n", "Spanish is not among"),
        ("---\nlanguage: [es\n---\n", "could not be read"),
    ],
)
def test_another_embedder_is_judged_by_its_model_card(pack, tmp_path, card, refusal):
    (tmp_path / "README.md").write_text(card)
    settings = pack("es", SENTENCES["es"], embedder=str(tmp_path)).settings

    if refusal:
        with pytest.raises(HarnessError, match=refusal):
            check_language(settings)
    else:
        check_language(settings)


@pytest.mark.parametrize(
    ("declared", "chat", "base"),
    [("en", "es", "es"), ("en", "en", "de"), ("pt", "de", "de"), ("es", "en", "es")],
)
def test_prompts_in_another_language_than_declared_are_refused(pack, declared, chat, base):
    (actual,) = {chat, base} - {declared}

    with pytest.raises(HarnessError, match=f'prompts are in .* set language = "{actual}"'):
        check_language(pack(declared, SENTENCES[chat], SENTENCES[base]).settings)


@pytest.mark.parametrize("prompt", ["Q1?", "Carbon tax", "Best fix for El Niño in São Paulo?"])
def test_terse_prompts_and_foreign_names_pass(pack, prompt):
    check_language(pack("en", prompt).settings)


@pytest.mark.parametrize("language", ["es", "de", "zh", "ja"])
def test_answers_are_refused_only_if_most_are_in_another_language(language):
    settings, own, other = load_pack("climate").settings, SENTENCES["en"], SENTENCES[language]
    check_answers(settings, [own] * 6 + [other] * 4, "the model")

    with pytest.raises(HarnessError, match=r"answers of the model are mostly in .* reads English"):
        check_answers(settings, [own] * 4 + [other] * 6 + [""] * 9, "the model")


def test_a_long_run_is_judged_by_all_its_parts():
    settings = load_pack("climate").settings

    check_answers(settings, ([SENTENCES["es"]] + [SENTENCES["en"]] * 9) * 190, "the model")
    check_answers(settings, [SENTENCES["es"]] * 700 + [SENTENCES["en"]] * 1200, "the model")


def test_noise_is_no_language():
    chance = random.Random(0)
    pieces = " ".join([*SENTENCES.values(), "вода 물 ماء νερό น้ำ מים"]).split()
    for texts in (
        [],
        [" ", ""],
        ["Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor."],
        [chance.randbytes(100).decode(errors="replace") for _ in range(20)],
        [" ".join(chance.choices(pieces, k=60)) for _ in range(20)],
    ):
        check_answers(load_pack("climate").settings, texts, "the model")


@pytest.mark.parametrize("name", shipped_packs())
def test_shipped_packs_and_their_rambling_baselines_pass(name):
    shipped = load_pack(name)
    check_language(shipped.settings)

    for run in shipped.baselines:
        check_answers(shipped.settings, [answer.text for answer in run.answers], run.record.model)


def test_importing_it_loads_no_model():
    code = "import sys, harness.packs.languages; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout

    assert {b"torch", b"py3langid"}.isdisjoint(loaded.split())
