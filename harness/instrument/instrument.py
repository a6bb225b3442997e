"""The instrument: an extractor, an embedder and a classifier, put together for one pack."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.core.progress import Progress, silent
from harness.instrument.api_embedder import ApiEmbedder
from harness.instrument.classifier import Classification, Classifier
from harness.instrument.embedder import local_embedder
from harness.instrument.judge import Judge
from harness.instrument.parts import Embedder, Extraction, Extractor, Vectors
from harness.instrument.tagger import Tagger, load_network
from harness.packs.languages import check_language
from harness.packs.pack import Pack
from harness.packs.taxonomy import normal_form

_NOTHING = Extraction((), sensible=False)


@dataclass(frozen=True, slots=True)
class Keyword:
    keyword: str
    topic: str | None
    """None for a relevant keyword outside the taxonomy."""
    span: tuple[int, int] | None
    vector: int
    """Its row in `Findings.vectors`."""


@dataclass(frozen=True, slots=True)
class TextFindings:
    sensible: bool
    """It makes sense, and addresses the pack's question."""
    keywords: tuple[Keyword, ...]


@dataclass(frozen=True)
class Findings:
    texts: tuple[TextFindings, ...]
    vectors: Vectors


@dataclass(frozen=True)
class Instrument:
    extractor: Extractor
    embedder: Embedder
    classifier: Classifier

    def read(
        self, texts: Sequence[str], progress: Progress = silent, cut_off: Sequence[bool] = ()
    ) -> Findings:
        """Each text's keywords in its order, in normal form and each once, with their topics.

        `cut_off` says which texts the token limit ended. All others are read as complete.
        """
        filled = [text for text in texts if text.strip()]
        ends = [end for text, end in zip(texts, cut_off, strict=False) if text.strip()]
        extracted = iter(self.extractor.extract(filled, progress, ends) if filled else ())
        extractions = [next(extracted) if text.strip() else _NOTHING for text in texts]
        rows, vectors, classified = self._classify(
            [phrase.text for found in extractions for phrase in found.phrases]
        )
        read = []
        for found in extractions:
            keywords: dict[str, Keyword] = {}
            for phrase in sorted(found.phrases, key=lambda each: each.span or (math.inf,)):
                row = rows.get(word := normal_form(phrase.text))
                if row is None or not classified[row].solution:
                    continue
                # In nonsense, a phrase that fits no topic is most likely made up.
                if (topic := classified[row].topic) or found.sensible:
                    keywords.setdefault(word, Keyword(word, topic, phrase.span, row))
            read.append(TextFindings(found.sensible, tuple(keywords.values())))
        return Findings(tuple(read), vectors)

    def classify(self, keywords: Sequence[str]) -> list[str | None]:
        """Each keyword's best topic, without asking whether it names a solution."""
        rows, _, classified = self._classify(keywords)
        return [
            classified[rows[word]].nearest if word else None for word in map(normal_form, keywords)
        ]

    def _classify(
        self, phrases: Sequence[str]
    ) -> tuple[dict[str, int], Vectors, list[Classification]]:
        """Embed and classify each distinct phrase once."""
        words = sorted(set(map(normal_form, phrases)) - {""})
        if not words:
            return {}, np.empty((0, 1), np.float32), []
        vectors = self.embedder.embed(words)
        rows = {word: row for row, word in enumerate(words)}
        return rows, vectors, self.classifier.classify(words, vectors)


def load_instrument(pack: Pack) -> Instrument:
    check_language(pack.settings)
    settings = pack.settings.instrument
    judge, api = settings.judge, settings.embedding_api
    extractor = Judge(pack, judge) if judge else Tagger(load_network(settings.extractor), pack)
    embedder = ApiEmbedder(api) if api else local_embedder(settings.embedder)
    return Instrument(extractor, embedder, Classifier(pack, embedder))


def freeze_instrument(pack: Pack) -> None:
    """Put what is derived from the references into the pack's folder, unless it is current."""
    load_instrument(pack).classifier.freeze()
