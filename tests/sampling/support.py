"""Drawing a few answers from whatever a user can name as a model."""

from pathlib import Path

from harness.collecting.models import find_source
from harness.runs.records import Sampling
from harness.sampling.protocol import Message, Request, answer_seed

QUESTION = (Message("user", "What is the best way?"),)


def sample(source, count=20, tokens=8, prompt="The best way is"):
    source = find_source(str(source) if isinstance(source, Path) else source)
    requests = [Request("p", n, prompt, answer_seed(0, "p", n), tokens) for n in range(count)]
    with source.open(Sampling()) as session:
        return sorted(session.sampler.sample(requests), key=lambda answer: answer.sample)
