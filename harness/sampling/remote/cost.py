"""What requests cost, and stopping before a limit is passed."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from harness.core.errors import HarnessError
from harness.sampling.protocol import PromptText
from harness.sampling.remote.dialects import Reply

CHARACTERS_A_TOKEN = 4
_TOKENS_ROUND_A_MESSAGE = 8


@dataclass(frozen=True, slots=True)
class Prices:
    """In dollars."""

    token_in: float
    token_out: float
    request: float = 0.0

    def of(self, tokens_in: int, tokens_out: int, requests: int = 1) -> float:
        return tokens_in * self.token_in + tokens_out * self.token_out + requests * self.request


def published_prices(entry: Mapping[str, Any]) -> Prices | None:
    """From a model's listing. A router whose price depends on the model picked lists -1."""
    try:
        listed = entry["pricing"]
        prices = float(listed["prompt"]), float(listed["completion"])
        return Prices(*prices, float(listed.get("request") or 0)) if min(prices) >= 0 else None
    except (KeyError, TypeError, ValueError):
        return None


def rough_tokens(prompt: PromptText) -> int:
    texts = [prompt] if isinstance(prompt, str) else [message.content for message in prompt]
    return sum(math.ceil(len(t) / CHARACTERS_A_TOKEN) + _TOKENS_ROUND_A_MESSAGE for t in texts)


class Meter:
    """Sets aside the most that each request can cost, so those in flight can't pass the limit."""

    def __init__(self, prices: Prices | None, limit: float | None) -> None:
        self.spent = 0.0
        self._prices = prices
        self._limit = limit
        self._set_aside: list[float] = []
        self._dearest = 0.0
        self._settled = asyncio.Condition()

    async def pay(
        self, prompt: PromptText, most_tokens: int, ask: Callable[[], Awaitable[Reply]]
    ) -> Reply:
        prices, limit = self._prices, self._limit
        if prices is None or limit is None:
            return await ask()
        tokens_in = rough_tokens(prompt)
        # A template adds tokens, and a provider may charge more than the listed price.
        most = max(prices.of(2 * tokens_in, most_tokens), self._dearest)
        async with self._settled:
            while self.spent + sum(self._set_aside) + most > limit:
                if not self._set_aside:
                    raise HarnessError(
                        f"Stopped after ${self.spent:.4g}, as the next request could pass "
                        f"--max-cost {limit:g}. The same command resumes, with that much to spend."
                    )
                await self._settled.wait()
            self._set_aside.append(most)
        try:
            reply = await ask()
            counted = prices.of(reply.prompt_tokens or tokens_in, reply.tokens or most_tokens)
            cost = counted if reply.cost is None else reply.cost
            self.spent += cost
            self._dearest = max(self._dearest, cost)
            return reply
        finally:
            async with self._settled:
                self._set_aside.remove(most)
                self._settled.notify_all()
