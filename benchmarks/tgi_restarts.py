"""Whether TGI's generator restarts reach a run's answers, on a stand-in over a real model."""

import argparse
from collections.abc import Sequence
from functools import cache
from statistics import fmean, stdev
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from benchmarks.tgi_stand_in import NextToken, Tokens, stand_in, undisturbed
from harness.collecting.models import Model, find_source
from harness.endpoints.servers.tgi import Tgi
from harness.runs.records import Sampling
from harness.sampling.protocol import Request, answer_seed

PROMPT = "The best way to survive climate change is"


def real_model(name: str) -> NextToken:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(name)
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    pasts: dict[tuple[str, Tokens], Any] = {}

    @cache
    @torch.inference_mode()
    def nucleus(prompt: str, tokens: Tokens) -> tuple[Any, Any]:
        past = pasts.pop((prompt, tokens[:-1]), None) if tokens else None
        new = tokens[-1:] if past else (*tokenizer.encode(prompt), *tokens)
        output = model(torch.tensor([new]), past_key_values=past, logits_to_keep=1)
        pasts[prompt, tokens] = output.past_key_values
        chances, order = output.logits[0, -1].softmax(-1).sort(descending=True)
        kept = chances.cumsum(0) - chances < Sampling().top_p
        return order[kept].numpy(), chances[kept].numpy()

    def next_token(prompt: str, tokens: Tokens) -> NDArray[np.float64]:
        chances = np.zeros(model.config.vocab_size)
        np.put(chances, *nucleus(prompt, tokens))
        return chances

    return next_token


def sampled(url: str, requests: Sequence[Request], concurrency: int) -> list[str]:
    source = find_source(Model(endpoint=url, style="base", concurrency=concurrency))
    with source.open(Sampling()) as session:
        answers = sorted(session.sampler.sample(requests), key=lambda answer: answer.key)
    return [answer.text for answer in answers]


def staggered(count: int, shortest: int) -> list[Request]:
    """Answers of different lengths end at different steps, as a chat model's do."""
    return [
        Request("p", n, PROMPT, answer_seed(0, PROMPT, n), shortest + n * 7 % shortest)
        for n in range(count)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--answers", type=int, default=32)
    parser.add_argument("--concurrency", type=int, default=12)
    options = parser.parse_args()
    model, requests = real_model(options.model), staggered(options.answers, 30)
    right = [undisturbed(model, PROMPT, each.seed, each.max_new_tokens) for each in requests]
    for way, metric in (("as the harness samples", Tgi.joins_metric), ("many at once", None)):
        with stand_in(model) as server, patch.object(Tgi, "joins_metric", metric):
            texts = sampled(server.url, requests, options.concurrency)
        distinct = [len(set(text.split())) / len(text.split()) for text in texts]
        print(
            f"{way}: {server.joins} joins in {server.steps} steps; "
            f"{sum(map(str.__eq__, texts, right))} of {len(right)} answers are the model's own; "
            f"distinct tokens {fmean(distinct):.3f} ± {stdev(distinct) / len(texts) ** 0.5:.3f}"
        )


if __name__ == "__main__":
    main()
