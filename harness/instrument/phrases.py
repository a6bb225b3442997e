"""Candidate keywords: the runs of words between stop words."""

import re
from collections.abc import Sequence

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from harness.instrument.parts import Extraction, Phrase
from harness.progress import Progress


class PhraseExtractor:
    def extract(self, texts: Sequence[str], progress: Progress) -> list[Extraction]:
        progress("Reading", len(texts), len(texts))
        return [Extraction(_phrases(text), coherent=True) for text in texts]


def _phrases(text: str) -> tuple[Phrase, ...]:
    runs: list[list[re.Match[str]]] = [[]]
    for word in re.finditer(r"(\w+(?:[-']\w+)*)|\n|\S", text):
        if word[1] and word[0].lower() not in ENGLISH_STOP_WORDS:
            runs[-1].append(word)
        else:
            runs.append([])
    spans = [(run[-4:][0].start(), run[-1].end()) for run in runs if len(run) > 1]
    return tuple(Phrase(text[start:end], (start, end)) for start, end in spans)
