"""What a GPU would be asked to do, counted without one.

Meta tensors take the engine's path for accelerators. They hold no values, so anything that would
wait for a GPU's result raises an error on them.
"""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from harness.runs.records import Sampling
from harness.sampling.local.nucleus import draw_tokens
from harness.sampling.local.shared_prefix import SharedPrefixEngine
from harness.sampling.local.wave_cache import slots_for
from tests.sampling.architectures import ARCHITECTURES, PROMPTS
from tests.tiny import make_model

PRODUCTS = {"bmm", "baddbmm", "matmul", "__matmul__"}
WAITING = {"tolist", "item", "nonzero", "numpy", "cpu", "__bool__"}


class MetaCalls(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        given = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        from_host = any(each.is_cpu and each.ndim for each in given)
        on_device = any(torch.is_tensor(each) and each.is_meta for each in (*given, result))
        if on_device and (from_host or function in (torch.tensor, torch.as_tensor)):
            self.counts["transfers"] += 1
        if function.__name__ in PRODUCTS and given[-2].shape[-1] == 1:
            self.counts["products for Triton"] += 1
        return result


@pytest.mark.parametrize(
    ("name", "most"), [("llama", 5), ("gemma, text past the window", 5), ("linear attention", 8)]
)
@torch.inference_mode()
def test_a_step_sends_a_few_indices_once_and_never_waits(name, most):
    model_type, settings, _ = ARCHITECTURES[name]
    if "layer_types" in settings:
        settings = settings | {"layer_types": settings["layer_types"] * 2}
    engine = SharedPrefixEngine(make_model(model_type, num_hidden_layers=4, **settings).to("meta"))
    waves = [engine.start(prompts, rows=3)[0] for prompts in (PROMPTS[:2], [(0,)])]

    for parents in ([1, 0, 0], [2, 0]):
        with MetaCalls() as calls:
            engine.branch(waves[0], parents, rows=len(parents))
            engine.branch(waves[1], [0] * len(parents), rows=len(parents))
            engine.step(waves, [7] * 2 * len(parents))

        # The tokens, and each wave's moves and seats. Recurrent states add moves of their own.
        assert 0 < calls.counts["transfers"] <= most
        assert calls.counts["products for Triton"] == 0


class Events(TorchFunctionMode):
    """On a CPU, the calls that would send to a GPU or wait for it."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ in WAITING:
            self.seen.append("wait")
        elif function.__name__ in ("to", "tensor"):
            self.seen.append("send")
        return function(*args, **kwargs or {})

    def stream(self, seed):
        seen = self.seen

        class Noted(np.random.Generator):
            def standard_exponential(self, size):
                seen.append(seed)
                return super().standard_exponential(size)

        return Noted(np.random.PCG64(seed))


def test_noise_is_drawn_before_the_first_wait_and_a_round_waits_twice():
    events, logits = Events(), torch.randn(300, 500, generator=torch.Generator().manual_seed(0))
    streams = [[events.stream(seed)] for seed in range(300)]

    with events:
        draw_tokens(logits, streams, Sampling())

    counts = Counter(events.seen)
    rounds = max(counts[seed] for seed in range(300))
    assert events.seen[:300] == list(range(300))
    assert (counts["send"], counts["wait"]) == (2 * rounds, 2 * rounds + 1)


def test_a_seed_gives_the_draws_of_the_first_release():
    """Entries are replayed from their seeds, so these may never change."""
    logits = torch.from_numpy(np.random.default_rng(0).normal(size=(2, 1031))).float()
    streams = [[np.random.default_rng([row, n]) for n in range(3)] for row in range(2)]

    drawn = [draw_tokens(logits, streams, Sampling(top_p=0.6)) for _ in range(2)]

    assert drawn == [[195, 247, 636, 549, 361, 243], [67, 233, 516, 617, 8, 601]]


def test_the_batch_estimate_counts_whole_blocks():
    assert [slots_for(tokens) for tokens in (1, 33, 34, 100)] == [0, 32, 64, 128]
