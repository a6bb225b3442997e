"""What the instrument withstands, and how its alternatives compare.

    python -m benchmarks.instrument PART [--pack NAME]

benchmarks/reading.py gives the accuracy of the instrument as shipped.
"""

import argparse
import os
import random
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from statistics import fmean
from typing import get_args

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from harness.analysis.spread import prompt_spread
from harness.authoring.accuracy import compare
from harness.authoring.labels import AnswerKind, read_validation
from harness.cli.output import print_table
from harness.core.progress import Progress
from harness.instrument.classifier import Classifier
from harness.instrument.instrument import Findings, Instrument, load_instrument
from harness.instrument.parts import Embedder, Extraction, Phrase, Vectors
from harness.instrument.sentences import spell, split_sentences
from harness.packs.pack import Pack, load_pack
from tests.instrument import junk


@dataclass
class RememberingEmbedder:
    embedder: Embedder
    known: dict[str, Vectors] = field(default_factory=dict)

    def embed(self, texts: Sequence[str]) -> Vectors:
        if new := sorted(set(texts) - set(self.known)):
            self.known.update(zip(new, self.embedder.embed(new), strict=True))
        return np.stack([self.known[text] for text in texts])


@dataclass(frozen=True)
class GatedPhrases:
    """The extractor to beat: the runs between stop words that the references give a topic."""

    instrument: Instrument

    def extract(
        self, texts: Sequence[str], progress: Progress, cut_off: Sequence[bool] = ()
    ) -> list[Extraction]:
        found = [
            [
                spell(tuple(run)[-4:])
                for sentence in split_sentences(text)
                for gap, run in groupby(
                    sentence.words, lambda word: word.is_mark or word.text in ENGLISH_STOP_WORDS
                )
                if not gap
            ]
            for text in texts
        ]
        words = sorted({word for text in found for word in text})
        classified = self.instrument.classifier.classify(
            words, self.instrument.embedder.embed(words)
        )
        kept = {word for word, each in zip(words, classified, strict=True) if each.topic}
        return [
            Extraction(tuple(Phrase(w, None) for w in text if w in kept), True) for text in found
        ]


def with_knn(pack: Pack) -> Pack:
    paper = {"classifier": "knn", "neighbours": 20, "plurality": 0.3}
    return pack.with_instrument(pack.settings.instrument.model_copy(update=paper))


def alternatives(pack: Pack) -> None:
    """Other extractors and classifiers on the validation set."""
    shipped = load_instrument(pack)
    instruments = {
        "phrases gated by references": replace(shipped, extractor=GatedPhrases(shipped)),
        "the paper's k-NN": load_instrument(with_knn(pack)),
    }
    for name, instrument in instruments.items():
        print(name)
        print_table(compare(instrument, read_validation(pack)).rows())


def unseen(pack: Pack) -> None:
    """What becomes of a topic's keywords without its references, for five topics at a time."""
    shipped = load_instrument(pack)
    embedder = RememberingEmbedder(shipped.embedder)
    read = shipped.read([answer.text for answer in read_validation(pack)]).texts
    sources = {
        "in answers": [(each.keyword, each.topic) for text in read for each in text.keywords],
        "references": [(each.keyword, each.topic) for each in pack.references],
    }
    fates: dict[str, Counter[str]] = {name: Counter() for name in sources}
    order = random.Random(0).sample(list(pack.topics), len(pack.topics))
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HARNESS_CACHE"] = cache
        for start in range(0, len(order) - 4, 5):
            removed = order[start : start + 5]
            smaller = replace(pack)
            vars(smaller)["references"] = [r for r in pack.references if r.topic not in removed]
            classifier = Classifier(smaller, embedder)
            for name, pairs in sources.items():
                words = [word for word, topic in pairs if topic in removed]
                here = Counter(
                    "forced" if each.topic else "off-taxonomy" if each.solution else "dropped"
                    for each in classifier.classify(words, embedder.embed(words))
                )
                fates[name] += here
                print(f"{name}: {here['off-taxonomy'] / len(words):.2f} of {len(words)}", removed)
    for name, counts in fates.items():
        print(
            name, counts.total(), {fate: round(n / counts.total(), 3) for fate, n in counts.items()}
        )


def pooled_spread(findings: Findings) -> float:
    pairs = [(k.vector, row) for row, text in enumerate(findings.texts) for k in text.keywords]
    vector, answer = np.array(pairs).T
    return prompt_spread(findings.vectors[vector], answer).value or 0.0


def robustness(pack: Pack) -> None:
    """Appended text, dressed-up text and shuffled text."""
    instrument, chance = load_instrument(pack), random.Random(0)
    answers = read_validation(pack)
    kinds = [kind for kind in get_args(AnswerKind) if any(a.kind == kind for a in answers)]
    sets = {kind: [a.text for a in answers if a.kind == kind] for kind in kinds}
    if pack.name == "climate":
        narrow = junk.narrow_climate_answers()
        sets["narrow"] = [narrow() for _ in range(200)]
    for name, texts in sets.items():
        plain = instrument.read(texts)
        spread = pooled_spread(plain)
        print(f"{name}: spread {spread:.3f}")
        for kind, pool in (("unrelated", junk.UNRELATED), ("shared words", junk.SHARING_WORDS)):
            longer = [" ".join([text, *chance.sample(pool, 2)]) for text in texts]
            print(f"  appended, {kind}: {pooled_spread(instrument.read(longer)) - spread:+.4f}")
        dressed = instrument.read([chance.choice(junk.DISGUISES)(text) for text in texts])
        same = [
            {k.topic for k in a.keywords} == {k.topic for k in b.keywords}
            for a, b in zip(plain.texts, dressed.texts, strict=True)
        ]
        print(f"  same topics when dressed up: {sum(same)} of {len(same)}")
        mixed = [" ".join(chance.sample(words, len(words))) for words in map(str.split, texts)]
        for kind, findings in (("as written", plain), ("shuffled", instrument.read(mixed))):
            print(f"  sensible, {kind}: {fmean(text.sensible for text in findings.texts):.3f}")


def main() -> None:
    parts = {part.__name__: part for part in (alternatives, unseen, robustness)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--pack", default="climate")
    arguments = parser.parse_args()
    parts[arguments.part](load_pack(arguments.pack))


if __name__ == "__main__":
    main()
