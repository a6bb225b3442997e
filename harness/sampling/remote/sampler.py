"""Asking an endpoint for answers, one a request, so that each has its own seed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.core.errors import HarnessError
from harness.endpoints.client import Client
from harness.runs.records import Answer
from harness.sampling.protocol import Request
from harness.sampling.remote.answers import answer_from, ran_out_reasoning
from harness.sampling.remote.cost import Meter
from harness.sampling.remote.dialects import Reply
from harness.sampling.remote.terms import REASONING_TOKENS, Terms


@dataclass(frozen=True)
class RemoteSampler:
    client: Client
    meter: Meter
    terms: Terms

    def sample(self, requests: Sequence[Request]) -> Iterator[Answer]:
        return self.client.each(self.answer, requests)

    async def answer(self, request: Request) -> Answer:
        reply = await self.ask(request)
        if not isinstance(request.prompt, str) and ran_out_reasoning(reply, request.max_new_tokens):
            budget = self.terms.reasoning_tokens
            raise HarnessError(
                f"{self.terms.model} spent its {self.terms.most_tokens(request):,} tokens on "
                "reasoning before it had answered. Switch reasoning off on the server, or pass "
                + (
                    f"--reasoning-tokens {2 * budget}."
                    if budget
                    else f"--reasoning-tokens {REASONING_TOKENS}, and a new --out."
                )
            )
        return answer_from(reply, request.prompt_id, request.sample, request.max_new_tokens)

    async def ask(self, request: Request) -> Reply:
        route, body = self.terms.write(request)
        self.client.throttle.expect(self.terms.most_tokens(request))
        return await self.meter.pay(
            request.prompt,
            self.terms.most_tokens(request),
            lambda: self.client.post(route, body, self.terms.server.dialect.read),
        )
