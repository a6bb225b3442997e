"""How often a replay catches each forgery, and whether the text's likelihood alone would.

python -m benchmarks.replay
"""

import math
import random
from dataclasses import dataclass, field
from typing import Any

import click
import numpy as np
import torch

from benchmarks.forgeries import ENTRY, Forger
from harness.collecting.plan import Plan
from harness.entries.replay import ANSWERS, replay_answers
from harness.runs.records import Answer
from harness.sampling.local.published import published_source
from harness.sampling.local.replay import Replay, Replayer


@dataclass(frozen=True)
class Remembering(Replayer):
    """An answer's replay is the same each time that it is chosen."""

    known: dict[tuple[Any, ...], Replay | None] = field(default_factory=dict)

    def replay(self, *arguments: Any) -> Replay | None:
        if arguments not in self.known:
            self.known[arguments] = super().replay(*arguments)
        return self.known[arguments]


@torch.inference_mode()
def likelihood(answer: Answer, plan: Plan, replayer: Replayer) -> tuple[int, int, float, float]:
    """Its tokens, those outside the nucleus, and the others' excess surprise with its variance."""
    prompt = replayer.codec.encode(plan.request(answer.key).prompt)
    tokens = torch.tensor(replayer.codec.pieces(answer.text), dtype=torch.long)
    inputs = torch.tensor([[*prompt, *tokens]], device=replayer.model.device)
    chances = replayer.model(inputs).logits[0, len(prompt) - 1 : -1].softmax(-1).cpu()
    own = chances.gather(1, tokens[:, None])
    inside = (chances * (chances > own)).sum(-1) < plan.sampling.top_p
    top = chances.topk(4096).values
    top *= top.cumsum(-1) - top < plan.sampling.top_p
    weights, surprises = top / top.sum(-1, keepdim=True), -top.clamp(min=1e-30).log()
    mean = (weights * surprises).sum(-1)
    variance = (weights * surprises**2).sum(-1) - mean**2
    excess = -own[:, 0].log() - mean
    return len(tokens), int((~inside).sum()), excess[inside].sum(), variance[inside].sum()


@click.command()
@click.option("--prompts", default=16)
@click.option("--samples", default=8, type=click.IntRange(1, 21))
@click.option("--trials", default=200)
def main(prompts: int, samples: int, trials: int) -> None:
    forger, source = Forger(prompts, samples), published_source(ENTRY.record.origin)
    # A cheat would claim the precision that is allowed the most rounding.
    replayer = Remembering(source.load(), source.codec, "bfloat16")
    known: dict[Answer, tuple[int, int, float, float]] = {}
    print(
        f"{len(forger.keys)} answers | rejected by replay | outside the nucleus | surprise, in SD"
    )
    for kind, answers in forger.all().items():
        draws = (random.Random(trial).sample(answers, ANSWERS) for trial in range(trials))
        caught = sum(not replay_answers(each, forger.plan, replayer).reproduced for each in draws)
        known |= {a: likelihood(a, forger.plan, replayer) for a in answers if a not in known}
        tokens, outside, excess, variance = np.array([known[each] for each in answers]).sum(axis=0)
        surprise = excess / math.sqrt(variance)
        print(
            f"{kind} | {caught} of {trials} | {outside / tokens:.2%} | {surprise:+.1f}", flush=True
        )


if __name__ == "__main__":
    main()
