"""How far bfloat16 moves a model's next-token distribution from float32, on its own answers.

python benchmarks/precision.py RUN_FOLDER [ANSWERS]
"""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from harness import Choices, load_pack
from harness.jobs.plan import make_plan
from harness.prepack import prepacked
from harness.runs.records import Origin
from harness.runs.run import load_run
from harness.sampling.local.text import TextCodec


@torch.inference_mode()
def log_probabilities(
    model_id: str, dtype: str, texts: list[tuple[list[int], int]]
) -> torch.Tensor:
    model = AutoModelForCausalLM.from_pretrained(model_id, dtype=dtype)
    with prepacked(model):
        logits = [model(torch.tensor([tokens])).logits[0, start:-1] for tokens, start in texts]
    return torch.cat(logits).float().log_softmax(-1)


def main(folder: str, count: str = "12") -> None:
    run = load_run(Path(folder))
    record = run.record
    tokenizer = AutoTokenizer.from_pretrained(record.model)
    origin = Origin(**record.model_dump(include=set(Origin.model_fields)))
    plan = make_plan(origin, load_pack(record.pack), Choices())
    texts = []
    for answer in run.answers[:: len(run.answers) // int(count)]:
        prompt = TextCodec(tokenizer, []).encode(plan.request(answer.key).prompt)
        reply = tokenizer.encode(answer.text, add_special_tokens=False)
        texts.append(([*prompt, *reply], len(prompt) - 1))
    full, half = (
        log_probabilities(record.model, dtype, texts) for dtype in ("float32", "bfloat16")
    )
    distance = (full.exp() - half.exp()).abs().sum(-1).mean() / 2
    entropies = [-(each.exp() * each).sum(-1).mean() for each in (full, half)]
    print(
        f"{record.model}: {len(full)} tokens, mean total variation {distance:.4f}, "
        f"entropy {entropies[0]:.4f} in float32 and {entropies[1]:.4f} in bfloat16"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
