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
_MISSED = -1


def draw_tokens(
    logits: Tensor, streams: Sequence[Sequence[np.random.Generator]], sampling: Sampling
) -> list[int]:
    """One token for each stream, in order; `streams[i]` all draw from row i of `logits`."""
    budget = _CPU_CHUNK if logits.device.type == "cpu" else _ACCELERATOR_CHUNK
    rows = max(1, budget // logits.shape[1])
    # A GPU is still working out the logits. Nothing waits for it until this noise is drawn.
    size = sum(_block_shape(logits.shape[1]))
    waits = _waits([stream for group in streams for stream in group], size).to(logits.device)
    tokens: list[int] = []
    for start in range(0, len(logits), rows):
        chunk, groups = logits[start : start + rows].float(), streams[start : start + rows]
        if sampling.temperature != 1:
            chunk = chunk / sampling.temperature
        first_waits = waits[len(tokens) : len(tokens) + sum(map(len, groups))]
        tokens += _draw(chunk.softmax(-1), groups, first_waits, sampling.top_p)
    return tokens


def _waits(streams: Sequence[np.random.Generator], size: int) -> Tensor:
    """The noise of each stream's next attempt."""
    noise = np.empty((len(streams), size), dtype=np.float32)
    for row, stream in enumerate(streams):
        noise[row] = stream.standard_exponential(size)
    return torch.from_numpy(noise).clamp_min_(1e-30)


def _draw(
    probabilities: Tensor,
    streams: Sequence[Sequence[np.random.Generator]],
    waits: Tensor,
    top_p: float,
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
    drawn: dict[np.random.Generator, int] = {}
    while True:
        rows = torch.tensor([row for row, _ in pending], device=device)
        block = (block_mass[rows] / waits[:, width:]).argmax(-1)
        tokens = block * width + (blocks[rows, block] / waits[:, :width]).argmax(-1)
        kept = tokens.where(_in_nucleus(probabilities, rows, tokens, top_p), _MISSED).tolist()
        drawn.update(zip((stream for _, stream in pending), kept, strict=True))
        pending = [(row, stream) for row, stream in pending if drawn[stream] == _MISSED]
        if not pending:
            return list(drawn.values())
        waits = _waits([stream for _, stream in pending], waits.shape[1]).to(device)


def in_blocks(probabilities: Tensor) -> Tensor:
    """Rows by blocks by tokens. One attempt's noise is a block's width, then one for each block."""
    count, width = _block_shape(probabilities.shape[1])
    if spare := count * width - probabilities.shape[1]:
        probabilities = torch.nn.functional.pad(probabilities, (0, spare))
    return probabilities.view(-1, count, width)


def _block_shape(vocabulary: int) -> tuple[int, int]:
    width = 2 ** math.ceil(math.log2(vocabulary) / 2)
    return -(-vocabulary // width), width


def _in_nucleus(probabilities: Tensor, rows: Tensor, tokens: Tensor, top_p: float) -> Tensor:
    own = probabilities[rows, tokens]
    # A token heavier than the whole tail is inside, with no pass over the vocabulary.
    inside = own > 1 - top_p
    doubtful = (~inside).nonzero()[:, 0]
    rivals = probabilities.index_select(0, rows[doubtful])
    above = rivals * (rivals - own[doubtful, None]).clamp_min_(0).sign_()
    inside[doubtful] = above.sum(-1) < top_p
    return inside
