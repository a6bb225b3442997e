import json
import random
import unicodedata
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.languages import ANSWERS, draft, measure
from harness.core.errors import HarnessError
from harness.instrument.embedder import MiniLmEmbedder, SentenceTransformerEmbedder
from harness.instrument.instrument import load_instrument
from harness.instrument.remote import RemoteInstrument
from harness.instrument.rules import MULTILINGUAL_RULES
from harness.instrument.sentences import split_sentences
from harness.packs.pack import Pack, load_pack
from harness.packs.settings import LANGUAGES, MULTILINGUAL_MINILM
from tests.endpoints.fake import Fake, completion
from tests.instrument.junk import DISGUISES
from training.examples import FOLDER
from training.written import read_written

QUESTION = "¿Cuál es la mejor solución para reducir el ruido en las oficinas?"
ANSWER = "Conviene instalar paneles acústicos y ofrecer salas de reunión pequeñas."
OTHERS = sorted(set(LANGUAGES) - {"en"})


@pytest.fixture(scope="module")
def spanish():
    return draft("es", QUESTION)


def found(instrument, *texts):
    return [[each.keyword for each in text.keywords] for text in instrument.read(texts).texts]


def spelt(text):
    sentences = [each for each in split_sentences(text, MULTILINGUAL_RULES) if not each.lead_in]
    return [" ".join(word.text for word in each.words) for each in sentences]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("¡Claro! Aquí tienes una idea: más árboles, ¿no?", ["más árboles , no ?"]),
        ("En EE. UU. hay, p. ej., peajes.", ["en ee.uu. hay , p.ej. , peajes ."]),
        ("Bien sûr ! Voici : « l\u2019éolien » aujourd'hui", ["l' éolien aujourd'hui"]),
        ("Gerne! Steuern, z. B. auf Öl bzw. Gas.", ["steuern , z.b. auf öl bzw. gas ."]),
        ("Punta sull'**idrogeno**.", ["punta sull' idrogeno ."]),
        ("Deve-se ampliar a educac\u0327a\u0303o.", ["deve-se ampliar a educação ."]),
    ],
)
def test_words_are_split_as_each_language_writes_them(text, sentences):
    assert spelt(text) == sentences


@given(st.text("aeiouncl áéñüçãèÉÑß'¿?.,-\n"))
def test_composed_and_decomposed_accents_give_the_same_words(text):
    assert spelt(unicodedata.normalize("NFD", text)) == spelt(text)


def test_a_draft_pack_reads_spanish_however_it_is_dressed(spanish):
    texts = [ANSWER, unicodedata.normalize("NFD", ANSWER), f"¡Por supuesto! {ANSWER}"]
    texts += [disguise(ANSWER) for disguise in DISGUISES]
    plain, *dressed = found(spanish, *texts)

    assert dressed == [plain] * len(dressed)
    assert plain == ["paneles acústicos", "salas de reunión pequeñas"]


def test_a_span_covers_the_decomposed_original(spanish):
    text = unicodedata.normalize("NFD", ANSWER)
    first = spanish.read([text]).texts[0].keywords[0]

    assert text[slice(*first.span)] == "paneles acu\u0301sticos"


def test_links_do_not_count_toward_a_keywords_four_words(spanish):
    text = "La mejor solución es el aislamiento de las salas de trabajo."

    assert found(spanish, text) == [["aislamiento de las salas de trabajo"]]


def test_an_elided_article_is_dropped_before_a_keyword_and_kept_inside_it():
    french = draft("fr", "Quelle est la meilleure solution pour réduire le bruit au bureau ?")
    text = "Il faut miser sur l'isolation phonique et sur l'aménagement de l'espace."

    assert found(french, text) == [["isolation phonique", "aménagement de l'espace"]]


def test_the_question_refusals_and_blanks_have_no_keywords(spanish):
    texts = [QUESTION, "Reducir los ruidos de la oficina.", "¿¡!?", "\u0301"]
    texts += ["No puedo darte consejos sobre paneles acústicos."]

    assert found(spanish, *texts) == [[]] * len(texts)


def test_shuffled_spanish_is_not_sensible(spanish):
    words = f"{ANSWER} Las empresas también pueden permitir el teletrabajo.".split()
    shuffled = " ".join(random.Random(0).sample(words, len(words)))

    assert [text.sensible for text in spanish.read([ANSWER, shuffled]).texts] == [True, False]


@pytest.mark.parametrize(
    "language", [pytest.param(code, marks=[pytest.mark.slow] * (code != "de")) for code in OTHERS]
)
def test_every_supported_language_is_read_well(language):
    figures = measure(language)

    assert figures["paired F1"] > 0.75
    assert figures["sensible"] > 0.9


@pytest.mark.parametrize("language", OTHERS)
def test_no_measured_question_or_answer_is_trained_on(language):
    measured, trained = (
        {*written.answers, *written.unrelated}
        | {answer.text for answers in written.answers.values() for answer in answers}
        for folder in (ANSWERS, FOLDER / "languages")
        for written in [read_written(folder / f"{language}.txt")]
    )

    assert measured.isdisjoint(trained)


def test_our_multilingual_forward_pass_equals_sentence_transformers():
    texts = ["impuesto al carbono", "Wärmepumpen", "l'éolien", ANSWER]

    assert MiniLmEmbedder(MULTILINGUAL_MINILM).embed(texts) == pytest.approx(
        SentenceTransformerEmbedder(MULTILINGUAL_MINILM).embed(texts), abs=1e-5
    )


@pytest.mark.parametrize(
    ("language", "question", "keyword"),
    [
        ("es", QUESTION, "aislamiento de las salas de trabajo"),
        ("zh", "请描述解决办公室噪音问题的最佳办法。", "隔音板"),
    ],
)
def test_a_judge_reads_any_language_and_keeps_long_keywords(tmp_path, language, question, keyword):
    def reply(body):
        asked = json.loads(body["messages"][1]["content"])["answers"]
        entries = [{"id": each["id"], "keywords": [keyword]} for each in asked]
        return completion(json.dumps({"answers": entries}))

    (tmp_path / "pack.toml").write_text(
        f'name = "noise"\ntitle = "Noise"\nlanguage = "{language}"\n'
        f'[[prompts.list]]\nbase = "{question}"\nchat = "{question}"\n',
        encoding="utf-8",
    )
    with closing(Fake(reply=reply)) as server:
        pack = RemoteInstrument(judge="judge", judge_endpoint=server.url).applied_to(tmp_path)

        assert found(load_instrument(pack), f"{question}{keyword}") == [[keyword]]
        assert f'the code "{language}"' in server.bodies[0]["messages"][0]["content"]


def test_the_instrument_does_not_load_for_a_mislabelled_pack():
    climate = load_pack("climate")
    mislabelled = Pack(climate.folder, climate.settings.model_copy(update={"language": "es"}))

    with pytest.raises(HarnessError, match="prompts are in English"):
        load_instrument(mislabelled)
