"""Retrain a tagger's weights: python -m training.train"""

import random
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import torch
from safetensors.torch import save

from harness.instrument.encoder import equal_length_batches, load_tokenizer
from harness.instrument.network import Network
from harness.instrument.specs import ENGLISH, MULTILINGUAL
from harness.instrument.tagger import weights_name
from training.corpus import Corpus
from training.examples import PACKS, Example
from training.objective import Item, Objective

BATCH_TOKENS, BATCHES_A_STEP, BATCHES_A_REPORT = 600, 2, 50
ENCODER_RATE, HEAD_RATE = 2e-4, 1.5e-3
LAYER_DECAY = 0.85
WARM_UP = 0.05
HIDDEN_TOKENS = 0.05


def batches(items: list[Item], chance: random.Random) -> list[list[Item]]:
    """Of nearly one length each, in random order."""
    chance.shuffle(items)
    lengths = [len(item.passage.tokens) for item in items]
    rounded = [length + -length % (2 if length < 16 else 4) for length in lengths]
    found = [[items[row] for row in rows] for rows in equal_length_batches(rounded, BATCH_TOKENS)]
    return chance.sample(found, len(found))


def with_hidden_tokens(item: Item, mask: int, chance: random.Random) -> Item:
    """A few tokens are masked, so that the network leans on no single one."""
    tokens = item.passage.tokens
    if len(tokens) < 16:
        return item
    inner = [mask if chance.random() < HIDDEN_TOKENS else token for token in tokens[1:-1]]
    return replace(item, passage=replace(item.passage, tokens=(tokens[0], *inner, tokens[-1])))


def is_anchored(example: Example, corpus: Corpus) -> bool:
    """Texts on other subjects are, as they show how a new pack's answers will be read."""
    if example.question not in corpus.packs:
        return example.sense != "nonsense"
    share = {"off-subject": 0.3, "nonsense": 0.0}.get(example.sense or "", 0.06)
    return random.Random(example.text).random() < share


def new_objective(corpus: Corpus) -> Objective:
    network = Network(corpus.spec)
    objective = Objective(network, corpus.packs)
    for layer in (objective.meaning, network.subject):
        torch.nn.init.eye_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    torch.nn.init.constant_(network.span.bias, -4)
    torch.nn.init.constant_(network.inside.bias, -2)
    torch.nn.init.normal_(network.lengths.weight, std=0.1)
    references = [each for name in corpus.packs for each in corpus.references(name)]
    items = [item for each in references[::2] for item in objective.items(each)]
    for batch in batches(items, corpus.chance):
        objective.start_topics(batch)
    objective.topics.data = torch.nn.functional.normalize(objective.topics.data + 1e-6, dim=-1)
    return objective


def parameter_groups(objective: Objective) -> Iterator[dict[str, object]]:
    network = objective.network
    for depth, layer in enumerate(reversed(network.encoder.layers)):
        if depth < network.spec.tuned_layers:
            yield {"params": layer.parameters(), "lr": ENCODER_RATE * LAYER_DECAY**depth}
    # These two start as the identity, and so learn as slowly as the encoder.
    for head in (objective.meaning, network.subject):
        yield {"params": head.parameters(), "lr": ENCODER_RATE}
    for name, head in network.named_children():
        if name not in ("encoder", "subject"):
            yield {"params": head.parameters(), "lr": HEAD_RATE}
    yield {"params": [objective.topics], "lr": HEAD_RATE}


def fit(corpus: Corpus, passes: int) -> Iterator[Network]:
    """The network after each pass. With so few passes it needs no dropout."""
    objective, chance = new_objective(corpus), corpus.chance
    optimiser = torch.optim.AdamW(parameter_groups(objective), betas=(0.9, 0.98), fused=True)
    rates = [group["lr"] for group in optimiser.param_groups]
    tokenizer = load_tokenizer(corpus.spec.encoder)
    mask = tokenizer.token_to_id("[MASK]") or tokenizer.token_to_id("<mask>")
    for number in range(passes):
        examples = [each for each in corpus.one_pass() if each.text.strip()]
        objective.anchor([each.text for each in examples if is_anchored(each, corpus)])
        todo = batches([item for each in examples for item in objective.items(each)], chance)
        total = 0.0
        for done, batch in enumerate(todo, 1):
            loss = (
                objective([with_hidden_tokens(item, mask, chance) for item in batch]) / BATCH_TOKENS
            )
            loss.backward()
            total += loss.item()
            if done % BATCHES_A_STEP == 0:
                progress = (number + done / len(todo)) / passes
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
                torch.nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
                optimiser.step()
                optimiser.zero_grad()
            if done % BATCHES_A_REPORT == 0:
                click.echo(
                    f"Pass {number + 1} of {passes}, batch {done} of {len(todo)}: "
                    f"loss {total / BATCHES_A_REPORT:.3f}, {time.process_time():.0f} CPU seconds",
                    err=True,
                )
                total = 0.0
        yield objective.network


@click.command()
@click.option("--multilingual", is_flag=True, help="Train the tagger for the other languages.")
@click.option("--out", type=click.Path(path_type=Path), help="By default, the shipped weights.")
@click.option("--without", type=click.Choice(PACKS), multiple=True, help="Leave out a pack.")
@click.option("--share", default=1.0, help="Use only this share of the packs' data.")
@click.option("--passes", default=3, help="How often to go through the data.")
def main(
    multilingual: bool,
    out: Path | None,
    without: tuple[str, ...],
    share: float,
    passes: int,
) -> None:
    """Train a tagger, and print the name that a pack.toml gives the new weights."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    spec = MULTILINGUAL if multilingual else ENGLISH
    packs = [name for name in PACKS if name not in without]
    corpus = Corpus(spec, packs, share, random.Random(0))
    for network in fit(corpus, passes):
        weights = save({name: each.detach().half() for name, each in network.trained().items()})
        (out or spec.weights).write_bytes(weights)
        click.echo(weights_name(spec, weights))


if __name__ == "__main__":
    main()
