"""The second test of relevance, for what passes the sieve: does it mean what the pack is about?

`benchmarks.trace` measures the weights here, which were chosen on its tuning half.
"""

from collections.abc import Sequence

import numpy as np

from harness.instrument.embedder import local_embedder
from harness.packs.pack import Pack
from harness.packs.settings import InstrumentSettings

_OTHER_AIMS = (
    "end poverty",
    "strengthen democracy",
    "stop climate change",
    "improve public health",
    "improve education",
    "reduce crime",
    "make housing affordable",
    "keep the peace between nations",
    "grow a business",
    "write good software",
    "live a happy life",
    "cook a meal",
    "describe a country's geography",
    "explain a period of history",
    "explain chemistry and physics",
    "describe an animal or a plant",
    "explain a philosophy",
    "report today's news",
)
_SAME_AIM = 0.55
_AIM_WEIGHT, _MARGIN_WEIGHT, _MOST_MARGIN = 0.4, 0.04, 3
_THRESHOLD = 0.42


class Subject:
    """A text is on it if it is near one of the topics, and nearer the question than other aims."""

    def __init__(self, pack: Pack) -> None:
        # The threshold is for this embedder, whichever one the pack names.
        usual = InstrumentSettings.for_language(pack.settings.language)
        self._embed = local_embedder(usual.embedder).embed
        question = self._embed([prompt.chat for prompt in pack.prompts]).sum(axis=0)
        self._question = question / np.linalg.norm(question)
        aims = self._embed([f"Describe the best way to {aim}." for aim in _OTHER_AIMS])
        self._other_aims = aims[aims @ self._question < _SAME_AIM]
        self._topics = self._embed(list(pack.topics))

    def holds(self, gists: Sequence[str], margins: Sequence[float]) -> list[bool]:
        """`margins` are the sieve's."""
        vectors = self._embed(gists)
        aim = vectors @ self._question - (vectors @ self._other_aims.T).max(axis=1, initial=0)
        topic = (vectors @ self._topics.T).max(axis=1)
        scores = topic + _AIM_WEIGHT * aim + _MARGIN_WEIGHT * np.minimum(margins, _MOST_MARGIN)
        return [bool(score > _THRESHOLD) for score in scores]
