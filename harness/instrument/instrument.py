"""The instrument: an extractor, an embedder and a classifier, put together for one pack."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.core.progress import Progress, silent
from harness.instrument.api_embedder import ApiEmbedder
from harness.instrument.classifier import Classifier, Verdict
from harness.instrument.embedder import local_embedder
from harness.instrument.judge import Judge
from harness.instrument.parts import Embedder, Extraction, Extractor, Vectors
from harness.instrument.tagger import Tagger, load_head
from harness.packs.languages import check_language
from harness.packs.pack import Pack
from harness.packs.taxonomy import normal_form

_NOTHING = Extraction((), coherent=True)


@dataclass(frozen=True, slots=True)
class Keyword:
    keyword: str
    topic: str | None
    """None for a relevant keyword outside the taxonomy."""
    span: tuple[int, int] | None
    vector: int
    """Its row in the readout's vectors."""


@dataclass(frozen=True, slots=True)
class ReadText:
    coherent: bool
    keywords: tuple[Keyword, ...]


@dataclass(frozen=True)
class Readout:
    texts: tuple[ReadText, ...]
    vectors: Vectors


@dataclass(frozen=True)
class Instrument:
    extractor: Extractor
    embedder: Embedder
    classifier: Classifier

    def read(self, texts: Sequence[str], progress: Progress = silent) -> Readout:
        """Each text's keywords, in normal form and each once, with their topics."""
        filled = [text for text in texts if text.strip()]
        extracted = iter(self.extractor.extract(filled, progress) if filled else ())
        extractions = [next(extracted) if text.strip() else _NOTHING for text in texts]
        rows, vectors, verdicts = self._judge(
            [phrase.text for found in extractions for phrase in found.phrases]
        )
        read = []
        for found in extractions:
            keywords: dict[str, Keyword] = {}
            for phrase in found.phrases:
                row = rows.get(word := normal_form(phrase.text))
                if row is not None and verdicts[row].solution:
                    keywords.setdefault(word, Keyword(word, verdicts[row].topic, phrase.span, row))
            read.append(ReadText(found.coherent, tuple(keywords.values())))
        return Readout(tuple(read), vectors)

    def classify(self, keywords: Sequence[str]) -> list[str | None]:
        """Each keyword's best topic, without asking whether it names a solution."""
        rows, _, verdicts = self._judge(keywords)
        return [
            verdicts[rows[word]].nearest if word else None for word in map(normal_form, keywords)
        ]

    def _judge(self, phrases: Sequence[str]) -> tuple[dict[str, int], Vectors, list[Verdict]]:
        """Embed and classify each distinct phrase once."""
        words = sorted(set(map(normal_form, phrases)) - {""})
        if not words:
            return {}, np.empty((0, 1), np.float32), []
        vectors = self.embedder.embed(words)
        rows = {word: row for row, word in enumerate(words)}
        return rows, vectors, self.classifier.judge(words, vectors)


def load_instrument(pack: Pack) -> Instrument:
    check_language(pack.settings)
    settings = pack.settings.instrument
    extractor: Extractor = Tagger(load_head(settings.extractor), pack)
    embedder: Embedder = local_embedder(settings.embedder)
    if settings.judge:
        extractor = Judge(pack, settings.judge)
    if settings.embedding_api:
        embedder = ApiEmbedder(settings.embedding_api)
    return Instrument(extractor, embedder, Classifier(pack, embedder))


def freeze_instrument(pack: Pack) -> None:
    """Put what is derived from the references into the pack's folder, unless it is current."""
    load_instrument(pack).classifier.freeze()
