"""The tokens that one draw could have given, had the logits been rounded a little otherwise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

_MOST_ATTEMPTS = 64
# Shares of the tolerance, at which a token's place in the nucleus is tried.
_STEPS = np.array([0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1])


class CloseDraw(NamedTuple):
    gap: float
    """How far the logits must move for it. The draw that this machine makes has 0."""
    token: int
    attempts: int
    """How many of the answer's attempts are used up after it."""


class Noise:
    """An answer's noise, attempt by attempt, as `nucleus.draw_tokens` takes it from the seed."""

    def __init__(self, seed: int) -> None:
        self._stream = np.random.default_rng(seed)
        self._log_waits: list[_Floats] = []

    def log_waits(self, attempt: int, size: int) -> _Floats:
        while len(self._log_waits) <= attempt:
            waits = self._stream.standard_exponential(size).astype(np.float32)
            self._log_waits.append(np.log(waits.clip(min=1e-30)))
        return self._log_waits[attempt]


def close_draws(
    blocks: _Floats, noise: Noise, attempts: int, top_p: float, tolerance: float
) -> Iterator[CloseDraw]:
    """`blocks` holds one row's probabilities. An attempt that misses the nucleus is made again."""
    spent = 0.0
    for attempt in range(attempts, attempts + _MOST_ATTEMPTS):
        retry = np.inf
        for gap, token in _near_winners(
            blocks, noise.log_waits(attempt, sum(blocks.shape)), tolerance
        ):
            inside, outside = _nucleus_gaps(blocks.ravel(), token, top_p, tolerance)
            if inside <= tolerance:
                yield CloseDraw(spent + max(gap, inside), token, attempt + 1)
            retry = min(retry, max(gap, outside))
        if (spent := spent + retry) > tolerance:
            return


def _near_winners(
    blocks: _Floats, log_waits: _Floats, tolerance: float
) -> Iterator[tuple[float, int]]:
    """The tokens that win both races or nearly, each with how far behind it is."""
    width = blocks.shape[1]
    for block_gap, block in _near_first(blocks.sum(axis=1), log_waits[width:], tolerance):
        for gap, place in _near_first(blocks[block], log_waits[:width], tolerance):
            yield max(block_gap, gap), block * width + place


def _near_first(masses: _Floats, log_waits: _Floats, tolerance: float) -> list[tuple[float, int]]:
    with np.errstate(divide="ignore"):
        speeds = np.log(masses) - log_waits
    gaps = speeds.max() - speeds
    return [(float(gaps[at]), int(at)) for at in np.flatnonzero(gaps <= tolerance)]


def _nucleus_gaps(
    probabilities: _Floats, token: int, top_p: float, tolerance: float
) -> tuple[float, float]:
    """How far the logits must move for the token to be inside the nucleus, and to be outside."""
    own, gaps = probabilities[token], _STEPS * tolerance
    rivals = np.delete(probabilities, token)
    rivals = rivals[rivals > own * np.exp(-tolerance)]
    # Moving logits changes which tokens are likelier, and also the odds of the mass that they hold.
    slack = gaps * top_p * (1 - top_p)
    least, most = ((rivals > own * np.exp(by)[:, None]) @ rivals for by in (gaps, -gaps))
    inside, outside = gaps[least < top_p + slack], gaps[most >= top_p - slack]
    return inside.min(initial=np.inf), outside.min(initial=np.inf)
