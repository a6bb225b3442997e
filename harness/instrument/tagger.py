"""The local extractor: it tags the phrases that an answer puts forward, in any domain."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice

import numpy as np
import torch
from safetensors.torch import load

from harness.core.errors import HarnessError
from harness.core.prepack import prepacked
from harness.core.progress import Progress
from harness.instrument.designs import DESIGNS, ENGLISH, Design
from harness.instrument.encoder import equal_length_batches, load_encoder
from harness.instrument.features import Question, cues, encode
from harness.instrument.head import Head, Tags
from harness.instrument.parts import MAX_KEYWORD_WORDS, Extraction, Phrase
from harness.instrument.sentences import Sentence, Word, refused_words, spell, split_sentences
from harness.packs.pack import Pack

# Real answers score near 1, and salad with full stops in it has short stretches that pass.
_COHERENT = 0.85
_CHUNK_CHARACTERS = 150_000


class Tagger:
    def __init__(self, head: Head, pack: Pack) -> None:
        self._head, self._design = head, head.design
        self._prompts = [prompt.chat for prompt in pack.prompts]
        self._threshold = pack.settings.instrument.keyword_threshold

    @cached_property
    def _question(self) -> Question:
        return Question.of(self._design, self._prompts)

    def extract(self, texts: Sequence[str], progress: Progress) -> list[Extraction]:
        # Sorted, so that the order of the texts can't change a batch, and so not even a rounding.
        distinct = sorted(set(texts))
        found: dict[str, Extraction] = {}
        progress("Reading", 0, len(texts))
        encoder = load_encoder(self._design.encoder)
        with torch.inference_mode(), prepacked(encoder), prepacked(self._head):
            for chunk in _chunks(distinct):
                found.update(zip(chunk, self._read(chunk), strict=True))
                progress("Reading", len(texts) * len(found) // len(distinct), len(texts))
        return [found[text] for text in texts]

    def _read(self, texts: list[str]) -> list[Extraction]:
        split = [split_sentences(text, self._design.rules) for text in texts]
        sentences = [sentence for text in split for sentence in text]
        encoded = encode(self._design, sentences, self._head.project)
        rest = iter(encoded)
        tables = [
            table
            for text in split
            for table in cues(text, list(islice(rest, len(text))), self._question)
        ]
        tags = iter(tag(self._head, [found.states for found in encoded], tables))
        return [
            decode(text, list(islice(tags, len(text))), self._question, self._threshold)
            for text in split
        ]


def tag(head: Head, states: Sequence[torch.Tensor], tables: Sequence[torch.Tensor]) -> list[Tags]:
    """Each sentence's tags."""
    tags: dict[int, Tags] = {}
    for rows in equal_length_batches([len(table) for table in tables]):
        batch = head(*(torch.stack([part[row] for row in rows]) for part in (states, tables)))
        tags.update(zip(rows, map(Tags, *batch), strict=True))
    return [tags[row] for row in range(len(tables))]


def decode(
    sentences: Sequence[Sentence],
    tags: Sequence[Tags],
    question: Question,
    threshold: float,
) -> Extraction:
    """One text's keywords. Its coherence is that of its sentences, weighted by their length."""
    phrases, links = [], question.rules.links
    balance = 0.0
    for sentence, found in zip(sentences, tags, strict=True):
        if not sentence.lead_in:
            balance += len(sentence.words) * (float(found.coherent.sigmoid()) - _COHERENT)
        refused = refused_words(sentence, question.rules)
        phrases += [
            Phrase(spell(words), (words[0].start, words[-1].end))
            for words in _best_spans(sentence.words, found, threshold, links)
            if refused.isdisjoint(words)
            and not all(word.text in links or question.echoes(word.text) for word in words)
        ]
    return Extraction(tuple(phrases), coherent=balance > 0)


def _best_spans(
    words: tuple[Word, ...], tags: Tags, threshold: float, links: frozenset[str]
) -> list[tuple[Word, ...]]:
    """The likeliest spans that don't overlap. Doubt about its edges doesn't lose a keyword."""
    spans, inside = tags.spans.sigmoid().numpy(), tags.inside.sigmoid().tolist()
    taken: set[int] = set()
    chosen = []
    candidates = np.argwhere(spans > threshold / 5).tolist()
    for first, extra in sorted(candidates, key=lambda pair: -spans[pair[0], pair[1]]):
        places = range(first, first + extra + 1)
        phrase = words[first : places.stop]
        if (
            places.stop <= len(words)
            and taken.isdisjoint(places)
            and sum(inside[first : places.stop]) > threshold * len(places)
            and _well_formed(phrase, links)
        ):
            taken.update(places)
            chosen.append(phrase)
    return sorted(chosen, key=lambda phrase: phrase[0].start)


def _well_formed(phrase: tuple[Word, ...], links: frozenset[str]) -> bool:
    counted = [not (word.is_mark or word.text in links) for word in phrase]
    return (
        counted[0]
        and counted[-1]
        and all(word.text == "," for word in phrase if word.is_mark)
        and sum(counted) <= MAX_KEYWORD_WORDS
    )


def _chunks(texts: list[str]) -> Iterator[list[str]]:
    """Bounds the memory that the states take."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size > _CHUNK_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def weights_name(design: Design, weights: bytes) -> str:
    return f"{design.name}@{hashlib.sha256(weights).hexdigest()[:16]}"


@cache
def load_head(name: str) -> Head:
    """The shipped weights, if they are the ones that a pack names."""
    design = DESIGNS.get(name.partition("@")[0], ENGLISH)
    weights = design.weights.read_bytes()
    if name != (shipped := weights_name(design, weights)):
        raise HarnessError(
            f"The pack's extractor is {name!r}, but this release has {shipped!r}. "
            "Install the release that the pack was made with, or name this extractor in its "
            "pack.toml and freeze it again."
        )
    head = Head(design)
    head.load_state_dict(load(weights))
    return head.requires_grad_(False).eval()
