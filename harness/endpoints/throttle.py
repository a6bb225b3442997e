"""How many requests may be in flight, and how long one may take."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

FIRST_REPLY_SECONDS = 120.0
"""A server may have to load the model first."""
LEAST_PATIENCE_SECONDS = 10.0
TIMES_THE_SLOWEST = 10
_SHORTEST_ROUND = 8
# Below this share, refusals are noise that fewer requests wouldn't cure.
_TOLERATED_OVERLOAD = 0.25


class Throttle:
    """Halves the limit after a round with many signs of overload, and else lets it grow back."""

    def __init__(self, ceiling: int) -> None:
        self.ceiling = self.limit = ceiling
        self.successes = 0
        self._slowest: float | None = None
        self._most_tokens = 1
        self._in_flight = 0
        self._round: list[bool] = []
        self._freed = asyncio.Condition()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._freed:
            await self._freed.wait_for(lambda: self._in_flight < self.limit)
            self._in_flight += 1
        try:
            yield
        finally:
            async with self._freed:
                self._in_flight -= 1
                self._freed.notify(max(0, self.limit - self._in_flight))

    @property
    def patience(self) -> float:
        """Seconds after which a request has stalled. It grows with a slow server's queue."""
        if self._slowest is None:
            return FIRST_REPLY_SECONDS
        return max(LEAST_PATIENCE_SECONDS, TIMES_THE_SLOWEST * self._slowest)

    def expect(self, tokens: int) -> None:
        """Replies longer than any so far take longer in proportion."""
        if self._slowest and tokens > self._most_tokens:
            self._slowest *= tokens / self._most_tokens
        self._most_tokens = max(self._most_tokens, tokens)

    def succeeded(self, seconds: float) -> None:
        self.successes += 1
        self._slowest = max(self._slowest or 0.0, seconds)
        self.count(overloaded=False)

    def count(self, *, overloaded: bool) -> None:
        self._round.append(overloaded)
        if len(self._round) < max(self.limit, _SHORTEST_ROUND):
            return
        if sum(self._round) > _TOLERATED_OVERLOAD * len(self._round):
            self.limit = max(1, self.limit // 2)
        else:
            self.limit = min(self.ceiling, self.limit + 1 + self.limit // 8)
        self._round.clear()
