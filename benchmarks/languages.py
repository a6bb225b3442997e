"""How well the multilingual tagger reads each language, and English beside the English tagger.

python -m benchmarks.languages
"""

import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from harness.authoring.accuracy import AccuracyFigures, compare
from harness.authoring.labels import read_validation
from harness.cli.output import print_table
from harness.core.progress import Progress, silent
from harness.instrument.instrument import Instrument, load_instrument
from harness.instrument.parts import Extraction
from harness.packs.pack import Pack, load_pack
from harness.packs.settings import LANGUAGES, InstrumentSettings, PackSettings
from training.written import Written, read_written

ANSWERS = Path(__file__).with_name("language_answers")


class ByQuestion:
    """Reads each answer as a draft pack that asks its question would."""

    def __init__(self, language: str, written: Written) -> None:
        self.instruments = {question: draft(language, question) for question in written.answers}
        self._found: dict[str, Extraction] = {}
        for question, answers in written.answers.items():
            texts = [answer.text for answer in answers]
            found = self.instruments[question].extractor.extract(texts, silent)
            self._found.update(zip(texts, found, strict=True))

    def extract(
        self, texts: Sequence[str], progress: Progress, cut_off: Sequence[bool] = ()
    ) -> list[Extraction]:
        return [self._found[text] for text in texts]


def draft(language: str, question: str) -> Instrument:
    prompts = {"list": [{"base": question, "chat": question}]}
    settings = PackSettings(name="draft", title="Draft", language=language, prompts=prompts)
    return load_instrument(Pack(ANSWERS, settings))


def keyword_figures(figures: AccuracyFigures) -> dict[str, object]:
    return {
        "answers": figures.answers,
        "F1": figures.keywords.f1,
        "paired F1": figures.paired_keywords.f1,
        "strict F1": figures.strict_keywords.f1,
    }


def measure(language: str) -> dict[str, object]:
    written, chance = read_written(ANSWERS / f"{language}.txt"), random.Random(0)
    extractor = ByQuestion(language, written)
    answers = [answer for labelled in written.answers.values() for answer in labelled]
    shuffled, strays = [], []
    for question, instrument in extractor.instruments.items():
        texts = [answer.text for answer in written.answers[question]]
        salads = [" ".join(chance.sample(words, len(words))) for words in map(str.split, texts)]
        shuffled += [each.sensible for each in instrument.extractor.extract(salads, silent)]
        strays += [bool(text.keywords) for text in instrument.read(written.unrelated).texts]
    sensible = [each.sensible for each in extractor.extract([a.text for a in answers], silent)]
    accuracy = compare(Instrument(extractor, instrument.embedder, instrument.classifier), answers)
    return {
        "language": LANGUAGES[language][0],
        **keyword_figures(accuracy.overall),
        **{f"paired, {kind}": each.paired_keywords.f1 for kind, each in accuracy.kinds.items()},
        "sensible": fmean(sensible),
        "shuffled": fmean(shuffled),
        "unrelated": f"{sum(strays)} of {len(strays)}",
    }


def on_real_answers(name: str) -> list[dict[str, object]]:
    """There are labelled answers of real models only in English."""
    shipped = load_pack(name)
    answers = read_validation(shipped)
    rows: list[dict[str, object]] = []
    for tagger, language in (("English", "en"), ("multilingual", "es")):
        pack = Pack(ANSWERS, shipped.settings)  # A folder without references.
        pack = pack.with_instrument(InstrumentSettings.for_language(language))
        kinds = compare(load_instrument(pack), answers).kinds
        paired = {str(kind): figures.paired_keywords.f1 for kind, figures in kinds.items()}
        rows.append({"pack": name, "tagger": tagger, **paired})
    return rows


if __name__ == "__main__":
    print_table([measure(language) for language in LANGUAGES if language != "en"])
    print("Paired keyword F1 on the English validation sets, without references")
    print_table(on_real_answers("climate") + on_real_answers("poverty"))
