"""How far the sampler in bfloat16 is from plain float32, token by token along a run's own answers.

python -m benchmarks.precision RUN [ANSWERS]
"""

import sys
from pathlib import Path

import torch

from benchmarks.sampling_setup import planned_again
from harness.core.prepack import prepacked
from harness.runs.run import load_run
from harness.sampling.local.shared_prefix import SharedPrefixEngine

STEPS = 60


@torch.inference_mode()
def main(folder: str, count: str = "16") -> None:
    run = load_run(Path(folder))
    full, plan = planned_again(run.record, dtype="float32")
    half, _ = planned_again(run.record, dtype="bfloat16")
    long = [answer for answer in run.answers if answer.tokens > STEPS + 10]
    answers = long[:: len(long) // int(count)]
    prompts = [full.codec.encode(plan.request(answer.key).prompt) for answer in answers]
    replies = [full.codec.encode(answer.text)[:STEPS] for answer in answers]

    with prepacked(model := full.load()):
        texts = [torch.tensor([p + r]) for p, r in zip(prompts, replies, strict=True)]
        plain = torch.stack([model(text).logits[0, -STEPS:] for text in texts], dim=1)
    with prepacked(model := half.load()):
        engine = SharedPrefixEngine(model)
        state, _ = engine.start(prompts, len(prompts))
        ours = torch.stack([engine.step([state], tokens) for tokens in zip(*replies, strict=True)])

    plain, ours = plain.softmax(-1), ours.float().softmax(-1)
    distance = (plain - ours).abs().sum(-1).mean() / 2
    entropies = [torch.special.entr(each).sum(-1).mean() for each in (plain, ours)]
    print(
        f"{run.record.model}: {len(prompts) * STEPS} tokens, mean total variation {distance:.4f}, "
        f"entropy {entropies[0]:.3f} in float32 and {entropies[1]:.3f} in bfloat16"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
