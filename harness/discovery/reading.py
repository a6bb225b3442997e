"""Reading the same answers before and after their topics are found, for the price of once."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.core.progress import Progress
from harness.core.records import content_hash
from harness.instrument.classifier import Classifier
from harness.instrument.parts import Embedder, Extraction, Extractor, Vectors
from harness.packs.pack import Pack
from harness.scoring.reader import MentionReader

if TYPE_CHECKING:
    from harness.instrument.instrument import Instrument


class RememberingReader(MentionReader):
    """It shares what was extracted and embedded with `earlier`, whose pack had no topics yet."""

    def __init__(
        self, pack: Pack, progress: Progress, earlier: MentionReader | None = None
    ) -> None:
        super().__init__(pack, progress)
        self._earlier = earlier

    @cached_property
    def instrument(self) -> "Instrument":
        from harness.instrument.instrument import Instrument, load_instrument

        if self._earlier:
            extractor, embedder = (
                self._earlier.instrument.extractor,
                self._earlier.instrument.embedder,
            )
        else:
            own = load_instrument(self.pack)
            extractor, embedder = _Extractions(own.extractor), _Embeddings(own.embedder)
        return Instrument(extractor, embedder, Classifier(self.pack, embedder))


class _Extractions:
    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._known: dict[str, list[Extraction]] = {}

    def extract(self, texts: Sequence[str], progress: Progress, *how: Any) -> list[Extraction]:
        if (key := content_hash([texts, how])) not in self._known:
            self._known[key] = self._extractor.extract(texts, progress, *how)
        return self._known[key]


class _Embeddings:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._known: dict[str, Vectors] = {}

    def embed(self, texts: Sequence[str]) -> Vectors:
        if new := sorted(set(texts) - self._known.keys()):
            self._known.update(zip(new, self._embedder.embed(new), strict=True))
        return np.stack([self._known[text] for text in texts])
