"""Paying for one model's requests out of the job's budget."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from harness.core.budget import Budget
from harness.core.errors import HarnessError
from harness.endpoints.address import Address
from harness.endpoints.failures import FailedAttempt
from harness.endpoints.prices import Prices
from harness.endpoints.servers.server import ServedModel

Result = TypeVar("Result")

POLL_SECONDS = 0.02


@dataclass
class Meter:
    prices: Prices | None
    budget: Budget
    surcharge: float = 1.0
    """The largest ratio so far of a bill to what the listed prices predict."""

    @property
    def has_cap(self) -> bool:
        """Whether a longer reply could pass a cap."""
        return bool(self.budget.is_capped and self.prices and self.prices.token_out)

    def most(self, tokens_in: int, tokens_out: int) -> float:
        """The most that a request can cost. The input is a rough count, so it is doubled."""
        return self.surcharge * self.prices.of(2 * tokens_in, tokens_out) if self.prices else 0.0

    def learn(self, billed: float, expected: float) -> None:
        """A bill above the most that was expected raises what later requests set aside."""
        if billed > expected > 0:
            self.surcharge *= billed / expected
        elif billed > expected:
            self.prices = Prices(0, 0, request=billed)


@dataclass(frozen=True)
class Charge(Generic[Result]):
    """What one request may cost. Each attempt at it is paid for."""

    meter: Meter
    tokens_in: int
    tokens_out: int
    cost: Callable[[Result, Prices], float]

    async def pay(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        meter = self.meter
        if meter.prices is None:
            return await attempt()
        # The budget is shared with other threads, so there is no event to wait for.
        while not meter.budget.set_aside(most := meter.most(self.tokens_in, self.tokens_out)):
            await asyncio.sleep(POLL_SECONDS)
        cost = 0.0
        try:
            result = await attempt()
            cost = self.cost(result, meter.prices)
            meter.learn(cost, meter.most(self.tokens_in, self.tokens_out))
            return result
        except (FailedAttempt, asyncio.CancelledError) as error:
            cost = 0.0 if isinstance(error, FailedAttempt) and not error.may_be_billed else most
            raise
        finally:
            meter.budget.settle(most, cost)


def metered(
    address: Address,
    served: ServedModel,
    given: tuple[float, float] | None,
    budget: Budget,
    flag: str,
) -> Meter:
    """`given` is the user's price for a million tokens in and out, and `flag` its option."""
    prices = Prices(given[0] / 1e6, given[1] / 1e6) if given else served.prices
    if budget.is_capped and prices is None:
        raise HarnessError(
            f"{address.public} publishes no price for {served.model}, so --max-cost can't be "
            f"enforced. Give the dollars for a million tokens with {flag}, or 0 if it is free."
        )
    return Meter(prices, budget)
