"""Drawing a stored answer again from its seed.

Rounding can flip a close draw and so change all that follows. So each step follows the stored text,
and may take any token that came close to being drawn. A token that didn't ends that path.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from harness.runs.records import Finish, Sampling
from harness.sampling.local.close_draws import Noise, close_draws
from harness.sampling.local.decode import Tokens
from harness.sampling.local.nucleus import in_blocks
from harness.sampling.local.text import TextCodec
from harness.sampling.protocol import Request

# The most that rounding may move one logit against another. Floats are coarser where they are
# larger, so this grows with logits that pass the usual size.
_FLOAT32_TOLERANCE, _16_BIT_TOLERANCE = 0.002, 0.5
_USUAL_LOGIT = 32
# How often a draw flips and how far both grow with the rounding, so the gaps' sum goes by its
# square. Runs in bfloat16 take about a quarter of this.
_GAP_A_SQUARED_TOLERANCE = 0.02
# An honest answer takes one pass, and another wherever its tokens aren't the tokenizer's own.
_MOST_PASSES = 40
_MOST_STEPS_A_TOKEN = 50


class TooManyGuessesError(Exception):
    """The text hides its tokens, as when reasoning was cut out of it."""


class Replay(NamedTuple):
    """A way from a seed to an answer, or to the start of one."""

    gap: float = 0.0
    """How far the logits must have moved, summed over the draws that went otherwise here."""
    tokens: Tokens = ()
    attempts: int = 0
    tolerances: tuple[float, ...] = ()


def within_rounding(replays: Sequence[Replay]) -> bool:
    """Each draw may be close, and still too many of them may have gone the writer's way."""
    tolerances = np.array([each for replay in replays for each in replay.tolerances])
    allowed = tolerances.max(initial=0) + _GAP_A_SQUARED_TOLERANCE * (tolerances**2).sum()
    return bool(sum(replay.gap for replay in replays) <= allowed)


@dataclass(frozen=True)
class Replayer:
    model: Any
    codec: TextCodec
    sampled_in: str | None
    """The precision that the run records."""

    def replay(
        self, request: Request, sampling: Sampling, text: str, finish: Finish | None
    ) -> Replay | None:
        """The way with the least rounding that gives this text, if there is one."""
        rows, noise = _Chances(self, request, sampling, text), Noise(request.seed)
        paths = [Replay()]
        seen: set[tuple[Tokens, int]] = set()
        while paths:
            path = heapq.heappop(paths)
            if (path.tokens, path.attempts) in seen:
                continue
            seen.add((path.tokens, path.attempts))
            if self._has_ended(path.tokens, request):
                drawn = self.codec.answer(request, path.tokens)
                if drawn.text == text and finish in (None, drawn.finish):
                    return path
                continue
            steps = len(seen) / request.max_new_tokens
            if rows.passes > _MOST_PASSES or steps > _MOST_STEPS_A_TOKEN:
                raise TooManyGuessesError
            blocks, tolerance = rows.after(path.tokens)
            for draw in close_draws(blocks, noise, path.attempts, sampling.top_p, tolerance):
                tokens, tolerances = (*path.tokens, draw.token), (*path.tolerances, tolerance)
                if text.startswith(_written(self.codec, request, tokens)):
                    longer = Replay(path.gap + draw.gap, tokens, draw.attempts, tolerances)
                    heapq.heappush(paths, longer)
        return None

    def _has_ended(self, tokens: Tokens, request: Request) -> bool:
        stopped = bool(tokens) and tokens[-1] in self.codec.stop_tokens
        return stopped or len(tokens) == request.max_new_tokens


def _written(codec: TextCodec, request: Request, tokens: Tokens) -> str:
    """The text so far, without a character whose bytes are still to come."""
    return codec.answer(request, tokens).text.rstrip("\N{REPLACEMENT CHARACTER}") if tokens else ""


class _Chances:
    """Next-token probabilities. One pass gives them for the whole rest of the text, as guessed."""

    def __init__(self, replayer: Replayer, request: Request, sampling: Sampling, text: str) -> None:
        self._model, self._codec = replayer.model, replayer.codec
        self._request, self._temperature, self._text = request, sampling.temperature, text
        self._tolerance = (
            _FLOAT32_TOLERANCE if replayer.sampled_in == "float32" else _16_BIT_TOLERANCE
        )
        self._prompt = self._codec.encode(request.prompt)
        self._rows: dict[Tokens, tuple[NDArray[np.float32], float]] = {}
        self.passes = 0

    @torch.inference_mode()
    def after(self, tokens: Tokens) -> tuple[NDArray[np.float32], float]:
        """The probabilities in blocks, and how far rounding may have moved their logits."""
        if tokens not in self._rows:
            self.passes += 1
            rest = self._text[len(_written(self._codec, self._request, tokens)) :]
            guess = (*tokens, *self._codec.pieces(rest))[: self._request.max_new_tokens - 1]
            inputs = torch.tensor([[*self._prompt, *guess]], device=self._model.device)
            logits = self._model(input_ids=inputs, use_cache=False).logits[0]
            logits = logits[len(self._prompt) + len(tokens) - 1 :].float() / self._temperature
            tolerances = self._tolerance * (logits.amax(-1).abs() / _USUAL_LOGIT).clamp(min=1)
            rows = zip(
                in_blocks(logits.softmax(-1)).cpu().numpy(), tolerances.tolist(), strict=True
            )
            for length, row in enumerate(rows, len(tokens)):
                self._rows[guess[:length]] = row
        return self._rows[tokens]
