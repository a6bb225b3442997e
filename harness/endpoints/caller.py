"""Asking one served model for text, within the budget and in the fields that it takes."""

from dataclasses import dataclass

from harness.core.errors import HarnessError
from harness.core.messages import PromptText
from harness.endpoints.client import Client
from harness.endpoints.dialect import Reply
from harness.endpoints.errors import EndpointError
from harness.endpoints.fields import RequestFields
from harness.endpoints.meter import Charge, Meter
from harness.endpoints.prices import Prices, rough_tokens

COUNTING_SLACK = 4
"""Servers differ on whether they count the tokens that open and close a turn."""
# Some servers round a very short limit up.
_SHORTEST_LIMIT = 100


@dataclass
class Caller:
    client: Client
    meter: Meter
    fields: RequestFields

    async def ask(
        self, prompt: PromptText, most_tokens: int, seed: int = 0, **changes: object
    ) -> Reply:
        fields, tokens_in = self.fields, rough_tokens(prompt)
        seeded = {"seed": seed} if "seed" in fields.values else {}
        route, body = fields.write(prompt, most_tokens, {**seeded, **changes})

        def cost(reply: Reply, prices: Prices) -> float:
            uncounted = max(most_tokens, rough_tokens(reply.trace + reply.text))
            tokens_out = uncounted if reply.tokens is None else reply.tokens
            counted = prices.of(reply.prompt_tokens or 2 * tokens_in, tokens_out)
            return counted if reply.cost is None else reply.cost

        self.client.throttle.expect(most_tokens)
        charge = Charge(self.meter, tokens_in, most_tokens, cost)
        reply = await self.client.post(route, body, fields.served.server.dialect.read, charge)
        allowed = max(most_tokens, _SHORTEST_LIMIT) + COUNTING_SLACK
        written = reply.tokens or len(reply.text.split())
        if self.meter.has_cap and written > allowed:
            raise HarnessError(
                f"{self.client.address.public} wrote {written:,} tokens when asked for "
                f"{most_tokens:,} at most, so --max-cost can't be enforced. Have it obey "
                f"{fields.limit_field}, or set a spending limit there and leave out --max-cost."
            )
        return reply

    async def negotiate(self, prompt: PromptText, most_tokens: int, seed: int = 0) -> Reply:
        """Ask, and give up what the server refuses, one field at a time."""
        while True:
            tried = self.fields
            try:
                return await self.ask(prompt, most_tokens, seed)
            except EndpointError as error:
                if not (conceded := tried.conceded(error.failure)):
                    raise
                if self.fields is tried:  # Another request may have changed them meanwhile.
                    self.fields = conceded
