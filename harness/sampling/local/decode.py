"""The decode loop. Answers that agree so far share one row, so nothing is computed twice."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import numpy as np
from torch import Tensor

from harness.runs.records import Sampling
from harness.sampling.local.nucleus import draw_tokens
from harness.sampling.protocol import Request

Tokens = tuple[int, ...]
State = TypeVar("State")

# A new wave starts when the stragglers of earlier ones fill no more than this of the batch.
_REFILL_BELOW = 0.2


class Engine(Protocol[State]):
    """Runs the model for waves of rows, and keeps what each wave has seen in a `State`."""

    mixes_lengths: bool
    """Whether one forward pass can take rows at different positions."""

    def start(self, prompts: Sequence[Tokens], rows: int) -> tuple[State, Tensor]:
        """Read each prompt once, as one row. The wave may later branch into `rows` rows."""
        ...

    def branch(self, state: State, parents: Sequence[int], rows: int) -> None:
        """Make row i continue from row `parents[i]`. At most `rows` are needed from now on."""
        ...

    def step(self, states: Sequence[State], tokens: Sequence[int]) -> Tensor:
        """Feed one token to every row of every wave, and give the logits of the next."""
        ...


@dataclass(slots=True)
class PartialAnswer:
    """An answer being written."""

    request: Request
    prompt: Tokens
    stream: np.random.Generator
    tokens: list[int] = field(default_factory=list)


@dataclass(slots=True)
class _Wave(Generic[State]):
    """Answers that started together; each row lists those that are the same so far."""

    state: State
    rows: list[list[PartialAnswer]]

    @property
    def size(self) -> int:
        return sum(map(len, self.rows))


def decode(
    engine: Engine[State],
    requests: Sequence[tuple[Request, Tokens]],
    sampling: Sampling,
    stop_tokens: Set[int],
    batch_size: int,
    on_draw: Callable[[int], None] = lambda tokens: None,
) -> Iterator[PartialAnswer]:
    """Yield each answer as it ends, with at most `batch_size` in flight."""
    waiting = deque(sorted(requests, key=lambda pair: (len(pair[1]), pair[1])))
    waves: list[_Wave[State]] = []
    while waiting or waves:
        live = sum(wave.size for wave in waves)
        if waiting and live <= batch_size * _REFILL_BELOW * engine.mixes_lengths:
            wave, logits = _start_wave(engine, waiting, batch_size - live)
            waves.append(wave)
            moving = [wave]
        else:
            tokens = [row[0].tokens[-1] for wave in waves for row in wave.rows]
            logits = engine.step([wave.state for wave in waves], tokens)
            moving = waves
        rows = [row for wave in moving for row in wave.rows]
        drawn = draw_tokens(logits, [[draft.stream for draft in row] for row in rows], sampling)
        del logits
        on_draw(len(drawn))
        for draft, token in zip((draft for row in rows for draft in row), drawn, strict=True):
            draft.tokens.append(token)
        for wave in moving:
            yield from _regroup(engine, wave, stop_tokens)
        waves = [wave for wave in waves if wave.rows]


def _start_wave(
    engine: Engine[State], waiting: deque[tuple[Request, Tokens]], room: int
) -> tuple[_Wave[State], Tensor]:
    # Equal waves, so that the last is not a handful of rows.
    size = -(-len(waiting) // -(-len(waiting) // room))
    length = len(waiting[0][1])
    rows: dict[Tokens, list[PartialAnswer]] = {}
    for _ in range(size):
        if not engine.mixes_lengths and len(waiting[0][1]) != length:
            break
        request, prompt = waiting.popleft()
        draft = PartialAnswer(request, prompt, np.random.default_rng(request.seed))
        rows.setdefault(prompt, []).append(draft)
    state, logits = engine.start(list(rows), sum(map(len, rows.values())))
    return _Wave(state, list(rows.values())), logits


def _regroup(
    engine: Engine[State], wave: _Wave[State], stop_tokens: Set[int]
) -> Iterator[PartialAnswer]:
    """Yield the answers that ended, and split each row by the tokens that its answers drew."""
    branches: dict[tuple[int, int], list[PartialAnswer]] = {}
    for parent, row in enumerate(wave.rows):
        for draft in row:
            token = draft.tokens[-1]
            if token in stop_tokens or len(draft.tokens) == draft.request.max_new_tokens:
                yield draft
            else:
                branches.setdefault((parent, token), []).append(draft)
    # A branch stays in its parent's place where it can, so that little state is copied.
    staying = {branch[0]: branch for branch in branches if branch[0] < len(branches)}
    moving = (branch for branch in branches if staying.get(branch[0]) != branch)
    order = [staying.get(place) or next(moving) for place in range(len(branches))]
    wave.rows = [branches[branch] for branch in order]
    if order:
        engine.branch(wave.state, [parent for parent, _ in order], wave.size)
