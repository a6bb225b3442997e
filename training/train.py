"""Retrain a tagger's weights: python -m training.train"""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, normalize
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from harness.core.prepack import prepacked
from harness.instrument.designs import ENGLISH, MULTILINGUAL, Design
from harness.instrument.encoder import equal_length_batches, load_encoder
from harness.instrument.features import Encoded, Question, cues, encode
from harness.instrument.head import Head
from harness.instrument.sentences import Sentence, split_sentences
from harness.instrument.tagger import weights_name
from harness.packs.pack import load_pack
from training.examples import (
    FOLDER,
    OTHER,
    PACKS,
    Example,
    is_held_out,
    keyword_spans,
    labelled_answers,
    language_variations,
    lines,
    variations,
)
from training.written import read_written

EPOCHS = 8
BATCH_WORDS, STEP_WORDS = 500, 1000
WRITTEN_REPEATS = 3
UNRELATED = 0.15
"""A sentence less like the question than this is on another subject."""


@dataclass(frozen=True)
class Item:
    """One sentence in its context, with what should be read in it."""

    states: Tensor
    cues: Tensor
    spans: list[range]
    coherent: bool


class Corpus:
    """The encoder is frozen, so each sentence goes through it once."""

    def __init__(self, design: Design, examples: list[Example]) -> None:
        self._rules = design.rules
        self.sentences = {each.text: split_sentences(each.text, design.rules) for each in examples}
        self._encoded: dict[tuple[str, ...], tuple[Tensor, Tensor]] = {}
        distinct = {_key(each): each for text in self.sentences.values() for each in text}
        ordered = sorted(distinct.values(), key=lambda sentence: len(sentence.words))
        with torch.no_grad(), prepacked(load_encoder(design.encoder)):
            for start in range(0, len(ordered), 1000):
                part = ordered[start : start + 1000]
                for sentence, found in zip(part, encode(design, part), strict=True):
                    self._encoded[_key(sentence)] = found.states, found.vector
            self._questions = {
                domain: Question.of(design, _prompts(domain))
                for domain in {example.domain for example in examples} - {OTHER}
            }
            self._problems = [
                Question.of(design, [f"In a sentence, describe the best approach to {problem}."])
                for problem in lines("problems.txt")
            ]

    def encoded(self, sentence: Sentence) -> Encoded:
        states, vector = self._encoded[_key(sentence)]
        return Encoded(states, normalize(states[:, -len(vector) :].float(), dim=-1), vector)

    def question(self, example: Example) -> Question:
        if example.domain != OTHER:
            return self._questions[example.domain]
        text = torch.stack([self.encoded(each).vector for each in self.sentences[example.text]])
        return max(self._problems, key=lambda problem: float((text @ problem.vector).sum()))

    def items(self, example: Example, appended: Example | None = None) -> Iterator[Item]:
        """The example's sentences, or else those of unrelated text that is appended to it."""
        own, question = self.sentences[example.text], self.question(example)
        sentences = own + (self.sentences[appended.text] if appended else [])
        encoded = [self.encoded(sentence) for sentence in sentences]
        for place, table in enumerate(cues(sentences, encoded, question)):
            states = encoded[place].states
            if not appended:
                spans = keyword_spans(sentences[place], example.keywords, self._rules)
                yield Item(states, table, spans, example.coherent)
            elif place >= len(own) and (
                not appended.keywords or encoded[place].vector @ question.vector < UNRELATED
            ):
                yield Item(states, table, [], coherent=True)


def _key(sentence: Sentence) -> tuple[str, ...]:
    return tuple(word.text for word in sentence.words)


def _prompts(domain: str) -> list[str]:
    return [prompt.chat for prompt in load_pack(domain).prompts] if domain in PACKS else [domain]


def english_items(
    design: Design, packs: list[str], hold_out: bool, chance: random.Random
) -> list[Item]:
    answers = [
        Example(
            answer.text,
            tuple(label.keyword for label in answer.keywords),
            # A passage that proposes nothing belongs to no problem, and shares the packs' words.
            chance.choice(packs) if domain == OTHER and not answer.keywords else domain,
        )
        for domain in (*packs, OTHER)
        for answer in labelled_answers(domain)
        if split_sentences(answer.text, design.rules)
        and not (hold_out and is_held_out(answer.text))
    ]
    everyday = [text for text in lines("everyday.txt") if not (hold_out and is_held_out(text))]
    made = [
        example
        for pack in packs
        for example in variations(answers, everyday, pack, design.rules, chance)
    ]
    corpus = Corpus(design, answers + made)
    items = [item for example in answers + made for item in corpus.items(example)]
    others = [answer for answer in answers if answer.domain == OTHER]
    own = [answer for answer in answers if answer.domain != OTHER and answer.keywords]
    tails = [Example(text, (), OTHER) for text in everyday] * 4 + others * 3
    pairs = [(chance.choice(own), tail) for tail in tails]
    pairs += [(answer, chance.choice(own)) for answer in others if answer.keywords]
    return items + [item for pair in pairs for item in corpus.items(*pair)]


def language_items(path: Path, hold_out: bool, chance: random.Random) -> list[Item]:
    """Meaning carries over from English. These teach a language's word order and articles."""
    written = read_written(path)
    answers = [
        Example(answer.text, tuple(label.keyword for label in answer.keywords), question)
        for question, labelled in written.answers.items()
        for answer in labelled
        if not (hold_out and is_held_out(answer.text))
    ]
    made = list(language_variations(answers, written.unrelated, path.stem, chance))
    corpus = Corpus(MULTILINGUAL, answers + made)
    items = [item for each in answers * WRITTEN_REPEATS + made for item in corpus.items(each)]
    tails = [Example(text, (), OTHER) for text in written.unrelated] * 4
    return items + [item for tail in tails for item in corpus.items(chance.choice(answers), tail)]


def loss(head: Head, batch: list[Item]) -> Tensor:
    states = torch.stack([item.states.float() for item in batch])
    # Whole channels and whole words are hidden, so that the head leans on no single one.
    states *= dropout(torch.ones_like(states[:, :1]), 0.15)
    states *= torch.rand_like(states[..., :1]) > 0.05
    tags = head(head.project(states), torch.stack([item.cues for item in batch]))
    spans, inside = torch.zeros(tags.spans.shape), torch.zeros(tags.inside.shape)
    for row, item in enumerate(batch):
        for span in item.spans:
            spans[row, span.start, min(len(span), head.design.max_span) - 1] = 1
            inside[row, span.start : span.stop] = 1
    coherent = torch.tensor([float(item.coherent) for item in batch])
    pairs = zip(tags, (spans, inside, coherent), strict=True)
    total = sum(binary_cross_entropy_with_logits(*pair, reduction="sum") for pair in pairs)
    return torch.as_tensor(total) / STEP_WORDS


def fit(design: Design, items: list[Item], chance: random.Random) -> Head:
    head = Head(design, dropout=0.25)
    torch.nn.init.constant_(head.span.bias, -4)
    torch.nn.init.normal_(head.lengths.weight, std=0.1)
    average = AveragedModel(head, multi_avg_fn=get_ema_multi_avg_fn(0.995))
    rate = 2.5e-3
    optimiser = torch.optim.AdamW(head.parameters(), rate, weight_decay=0.05, fused=True)
    total, done, waiting = EPOCHS * sum(len(item.cues) for item in items), 0, 0
    for epoch in range(EPOCHS):
        chance.shuffle(items)
        batches = list(equal_length_batches([len(item.cues) for item in items], BATCH_WORDS))
        for rows in chance.sample(batches, len(batches)):
            loss(head, [items[row] for row in rows]).backward()
            waiting += len(rows) * len(items[rows[0]].cues)
            if waiting >= STEP_WORDS:
                done, waiting = done + waiting, 0
                optimiser.param_groups[0]["lr"] = rate * min(20 * done / total, 1.05 - done / total)
                torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
                optimiser.step()
                optimiser.zero_grad()
                average.update_parameters(head)
        click.echo(
            f"Epoch {epoch + 1} of {EPOCHS}, {time.process_time():.0f} CPU seconds", err=True
        )
    head.load_state_dict(average.module.state_dict())
    return head


@click.command()
@click.option("--multilingual", is_flag=True, help="Train the tagger for the other languages.")
@click.option("--out", type=click.Path(path_type=Path), help="By default, the shipped weights.")
@click.option(
    "--hold-out", is_flag=True, help="Leave one answer in six out, to choose settings on."
)
@click.option("--without", type=click.Choice(PACKS), help="Leave out a whole domain.")
def main(multilingual: bool, out: Path | None, hold_out: bool, without: str | None) -> None:
    """Train on training/answers, and print the name that a pack.toml gives the new weights."""
    torch.manual_seed(0)
    chance = random.Random(0)
    design = MULTILINGUAL if multilingual else ENGLISH
    items = english_items(design, [pack for pack in PACKS if pack != without], hold_out, chance)
    if multilingual:
        for path in sorted((FOLDER / "languages").glob("*.txt")):
            items += language_items(path, hold_out, chance)
    head, out = fit(design, items, chance), out or design.weights
    out.write_bytes(save({name: weight.half() for name, weight in head.state_dict().items()}))
    click.echo(weights_name(design, out.read_bytes()))


if __name__ == "__main__":
    main()
