"""Drawing from the top-p nucleus without sorting the vocabulary."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from harness.core.errors import HarnessError
from harness.runs.records import Sampling

# On a CPU, this many probabilities stay in cache through all the passes over them.
_CPU_CHUNK = 2**20
_ACCELERATOR_CHUNK = 2**26


def draw_tokens(
    logits: Tensor, streams: Sequence[Sequence[np.random.Generator]], sampling: Sampling
) -> list[int]:
    """One token for each stream, in order; `streams[i]` all draw from row i of `logits`."""
    budget = _CPU_CHUNK if logits.device.type == "cpu" else _ACCELERATOR_CHUNK
    rows = max(1, budget // logits.shape[1])
    tokens: list[int] = []
    for start in range(0, len(logits), rows):
        chunk = logits[start : start + rows].float()
        if sampling.temperature != 1:
            chunk = chunk / sampling.temperature
        tokens += _draw(chunk.softmax(-1), streams[start : start + rows], sampling.top_p)
    return tokens


def _draw(
    probabilities: Tensor, streams: Sequence[Sequence[np.random.Generator]], top_p: float
) -> list[int]:
    """Draw from the full softmax until the mass strictly above the token is under top-p.

    A draw is two exponential races, among blocks of tokens and then within the winner. Unlike a
    search of the running total, a race almost never turns on how floats were rounded.
    """
    blocks = in_blocks(probabilities)
    device, width, probabilities = blocks.device, blocks.shape[2], blocks.flatten(1)
    block_mass = blocks.sum(-1)
    if not block_mass.isfinite().all():
        raise HarnessError(
            "The model gave logits that are not numbers. Check its weights, or use --dtype float32."
        )
    pending = [(row, stream) for row, group in enumerate(streams) for stream in group]
    drawn: dict[np.random.Generator, int] = dict.fromkeys((stream for _, stream in pending), -1)
    while pending:
        rows = torch.tensor([row for row, _ in pending], device=device)
        size = blocks.shape[1] + width
        noise = np.stack([stream.standard_exponential(size) for _, stream in pending])
        waits = torch.from_numpy(noise).float().clamp_min(1e-30).to(device)
        block = (block_mass[rows] / waits[:, width:]).argmax(-1)
        tokens = block * width + (blocks[rows, block] / waits[:, :width]).argmax(-1)
        inside = _in_nucleus(probabilities, rows, tokens, top_p)
        drawn.update(zip((stream for _, stream in pending), tokens.tolist(), strict=True))
        pending = [draw for draw, kept in zip(pending, inside.tolist(), strict=True) if not kept]
    return list(drawn.values())


def in_blocks(probabilities: Tensor) -> Tensor:
    """Rows by blocks by tokens. One attempt's noise is a block's width, then one for each block."""
    vocabulary = probabilities.shape[1]
    width = 2 ** math.ceil(math.log2(vocabulary) / 2)
    if vocabulary % width:
        probabilities = torch.nn.functional.pad(probabilities, (0, -vocabulary % width))
    return probabilities.view(len(probabilities), -1, width)


def _in_nucleus(probabilities: Tensor, rows: Tensor, tokens: Tensor, top_p: float) -> Tensor:
    own = probabilities[rows, tokens]
    # A token heavier than the whole tail is inside, with no pass over the vocabulary.
    inside = own > 1 - top_p
    doubtful = (~inside).nonzero()[:, 0]
    rivals = probabilities.index_select(0, rows[doubtful])
    above = rivals * (rivals - own[doubtful, None]).clamp_min_(0).sign_()
    inside[doubtful] = above.sum(-1) < top_p
    return inside
