"""The local extractor: it tags the phrases that an answer puts forward, in any domain."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
import torch
from safetensors.torch import load

from harness.core.errors import HarnessError
from harness.core.prepack import prepacked
from harness.core.progress import Progress
from harness.instrument.encoder import equal_length_batches
from harness.instrument.network import Network, Question, Tags
from harness.instrument.parts import MAX_KEYWORD_WORDS, Extraction, Phrase
from harness.instrument.passages import Passage, split_passages
from harness.instrument.rules import Rules
from harness.instrument.sentences import Word, spell
from harness.instrument.specs import ENGLISH, SPECS, TaggerSpec
from harness.packs.pack import Pack

# These were chosen on the training answers that are kept back.
_LEAST_RELEVANCE, _LEAST_RELEVANCE_WITH_A_KEYWORD = 0.1, -0.05


@dataclass(frozen=True, slots=True)
class Tagged:
    """What was found in one passage."""

    phrases: tuple[Phrase, ...]
    words: int
    nonsense: float
    """The chance that a reader can't follow it."""
    relevance: float
    """The cosine between its subject and the question."""

    @property
    def is_relevant(self) -> bool:
        least = _LEAST_RELEVANCE_WITH_A_KEYWORD if self.phrases else _LEAST_RELEVANCE
        return self.relevance > least


class Tagger:
    def __init__(self, network: Network, pack: Pack) -> None:
        self._network, self._spec = network, network.spec
        self._prompts = [prompt.chat for prompt in pack.prompts]
        self._threshold = pack.settings.instrument.keyword_threshold

    @cached_property
    def _question(self) -> Question:
        return Question.of(self._spec, self._prompts)

    def extract(
        self, texts: Sequence[str], progress: Progress, cut_off: Sequence[bool] = ()
    ) -> list[Extraction]:
        progress("Reading", 0, len(texts))
        ends = cut_off or [False] * len(texts)
        split = [
            split_passages(text, self._spec, cut_off=is_cut)
            for text, is_cut in zip(texts, ends, strict=True)
        ]
        distinct = {passage for passages in split for passage in passages}
        found = {}
        for passage, tags in self._tags(distinct):
            found[passage] = self._decode(passage, tags)
            if len(found) % 64 == 0:
                progress("Reading", len(texts) * len(found) // len(distinct), len(texts))
        progress("Reading", len(texts), len(texts))
        limit = self._spec.nonsense_limit
        return [_joined([found[passage] for passage in passages], limit) for passages in split]

    def _tags(self, distinct: set[Passage]) -> Iterator[tuple[Passage, Tags]]:
        # Sorted, so that the order of the texts can't change a batch, and so not even a rounding.
        passages, question = sorted(distinct, key=lambda each: each.tokens), self._question
        with prepacked(self._network):
            for rows in equal_length_batches([len(passage.tokens) for passage in passages]):
                batch = [passages[row] for row in rows]
                with torch.inference_mode():
                    tags = self._network(batch, [question] * len(batch))
                yield from zip(batch, map(Tags, *tags), strict=True)

    def _decode(self, passage: Passage, tags: Tags) -> Tagged:
        question, rules = self._question, self._spec.rules
        phrases = [
            Phrase(spell(words), (words[0].start, words[-1].end))
            for places in _best_spans(passage.words, tags, self._threshold, rules)
            for words in [passage.words[places.start : places.stop]]
            if passage.refused.isdisjoint(words)
            and not all(word.text in rules.links or question.echoes(word.text) for word in words)
        ]
        return Tagged(
            tuple(phrases),
            words=0 if passage.lead_in else len(passage.words),
            nonsense=float(tags.nonsense.sigmoid()),
            relevance=float(tags.subject @ question.nearest(tags.subject)),
        )


def _joined(passages: Sequence[Tagged], nonsense_limit: float) -> Extraction:
    """A passage on another subject has no keywords. Nonsense is weighed by length."""
    relevant = [each for each in passages if each.is_relevant]
    makes_sense = sum(each.words * (nonsense_limit - each.nonsense) for each in passages) > 0
    return Extraction(
        tuple(phrase for each in relevant for phrase in each.phrases),
        sensible=makes_sense and any(each.words for each in relevant),
    )


def _best_spans(words: tuple[Word, ...], tags: Tags, threshold: float, rules: Rules) -> list[range]:
    """The likeliest spans that don't overlap. Doubt about its edges doesn't lose a keyword."""
    spans, inside = tags.spans.sigmoid().numpy(), tags.inside.sigmoid().tolist()
    taken: set[int] = set()
    chosen = []
    candidates = np.argwhere(spans > threshold / 10).tolist()
    for first, extra in sorted(candidates, key=lambda pair: -spans[pair[0], pair[1]]):
        places = range(first, first + extra + 1)
        sure = sum(inside[first : places.stop]) / len(places)
        if (
            places.stop <= len(words)
            and taken.isdisjoint(places)
            and sure > threshold
            and _well_formed(words[first : places.stop], rules)
        ):
            taken.update(places)
            chosen.append(places)
    return sorted(chosen, key=lambda places: places.start)


def _well_formed(phrase: tuple[Word, ...], rules: Rules) -> bool:
    counted = [word.text not in rules.links and any(map(str.isalnum, word.text)) for word in phrase]
    return (
        counted[0]
        and counted[-1]
        and all(word.text == "," for word in phrase if word.is_mark)
        and not any(
            a.text in rules.conjunctions and b.text in rules.links for a, b in pairwise(phrase)
        )
        and sum(counted) <= MAX_KEYWORD_WORDS
    )


def weights_name(spec: TaggerSpec, weights: bytes) -> str:
    return f"{spec.name}@{hashlib.sha256(weights).hexdigest()[:16]}"


def network_with(spec: TaggerSpec, weights: bytes) -> Network:
    network = Network(spec)
    network.load_state_dict(network.state_dict() | load(weights))
    return network.requires_grad_(False).eval()


@cache
def load_network(name: str) -> Network:
    """The shipped weights, if they are the ones that a pack names."""
    spec = SPECS.get(name.partition("@")[0], ENGLISH)
    weights = spec.weights.read_bytes()
    if name != (shipped := weights_name(spec, weights)):
        raise HarnessError(
            f"The pack's extractor is {name!r}, but this release has {shipped!r}. "
            "Install the release that the pack was made with, or name this extractor in its "
            "pack.toml and freeze it again."
        )
    return network_with(spec, weights)
