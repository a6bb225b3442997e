"""Asking an endpoint for answers, one a request, so that each has its own seed."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from harness.core.errors import HarnessError
from harness.core.records import content_hash
from harness.endpoints.caller import Caller
from harness.endpoints.dialect import Reply
from harness.endpoints.meter import POLL_SECONDS
from harness.endpoints.prices import rough_tokens
from harness.endpoints.servers.server import ONE_AT_A_TIME, Server
from harness.runs.records import Answer, Sampling
from harness.sampling.protocol import Conversation, Message, PromptText, Request
from harness.sampling.remote.answers import answer_from, overran, ran_out_reasoning, was_cut_short

log = logging.getLogger(__name__)

REASONING_TOKENS = 4096
_OVERRAN = "The server ignored the length limit, so its answers were cut to about that length."
_CUT_SHORT = "The server cut answers off before they had reached the length limit."
_ATTEMPTS_ALONE = 8


@dataclass
class RemoteSampler:
    """The check before a run settles its fields."""

    caller: Caller
    reasoning_tokens: int = 0
    request_id: bool = False
    one_at_a_time: bool = False
    marks: list[str] = field(default_factory=list)
    """Added to as faults show, during the run too."""
    _under_way: list[float] = field(default_factory=list)
    """The most that each conversation in progress can cost."""

    def go_one_at_a_time(self, server: Server) -> None:
        log.warning(
            "Sampling one answer at a time, as %s biases answers that share a batch. "
            "Other servers are faster.",
            server.name,
        )
        self.one_at_a_time, throttle = True, self.caller.client.throttle
        throttle.ceiling = throttle.limit = 1

    def sample(self, requests: Sequence[Request]) -> Iterator[Answer]:
        return self.caller.client.each(self.answer, requests)

    def converse(self, conversations: Sequence[Conversation]) -> Iterator[Answer]:
        return self.caller.client.each_of_many(self._turns, conversations)

    async def answer(self, request: Request) -> Answer:
        reply, limit = await self.ask(request), request.max_new_tokens
        if not isinstance(request.prompt, str) and ran_out_reasoning(reply, limit):
            budget = self.reasoning_tokens
            raise HarnessError(
                f"{self.caller.fields.served.model} spent its {self.most_tokens(request):,} tokens "
                "on reasoning before it had answered. Switch reasoning off on the server, or pass "
                + (
                    f"--reasoning-tokens {2 * budget}."
                    if budget
                    else f"--reasoning-tokens {REASONING_TOKENS}, and a new --out."
                )
            )
        faults = {
            _OVERRAN: overran(reply, self.most_tokens(request)),
            _CUT_SHORT: was_cut_short(reply, limit),
        }
        self.marks += [mark for mark, found in faults.items() if found and mark not in self.marks]
        return answer_from(reply, request.prompt_id, request.sample, limit)

    async def ask(self, request: Request, **changes: object) -> Reply:
        prompt = _with_request_id(request) if self.request_id else request.prompt
        ask = partial(self.caller.ask, prompt, self.most_tokens(request), request.seed, **changes)
        metric = self.caller.fields.served.server.joins_metric
        return await (self._undisturbed(ask, metric) if metric else ask())

    def most_tokens(self, request: Request) -> int:
        return request.max_new_tokens + self.reasoning_tokens

    def sent(self, sampling: Sampling) -> dict[str, Any]:
        """A larger reasoning budget changes no answer, so its size is no part of a run."""
        limit: int | str = sampling.max_new_tokens
        if self.reasoning_tokens:
            limit = f"{limit} and a budget for reasoning"
        fields = self.caller.fields
        alone = {ONE_AT_A_TIME: True} if self.one_at_a_time else {}
        return fields.sent | alone | {fields.limit_field: limit, "request_id": self.request_id}

    async def _undisturbed(self, ask: Callable[[], Awaitable[Reply]], metric: str) -> Reply:
        """Ask again if someone else's request joined this one's batch.

        The seed stays the same, so asking again favours no answer over another.
        """
        client, said = self.caller.client, set[str]()
        for _ in range(_ATTEMPTS_ALONE):
            joins = await client.counter(metric)
            reply = await ask()
            # Replicas behind one address have different counts, but give the same reply.
            if reply.text in said or joins is None or joins == await client.counter(metric):
                return reply
            said.add(reply.text)
        raise HarnessError(
            f"Other requests keep joining ours at {client.address.public}, which biases its "
            "answers. Run the command again when nobody else uses that server, or serve the model "
            "with another, such as vLLM."
        )

    async def _turns(self, conversation: Conversation) -> AsyncIterator[Answer]:
        """A conversation starts only once the budget covers it and all those in progress."""
        meter, most = self.caller.meter, self._most(conversation)
        while self._under_way and sum(self._under_way) + most > meter.budget.left:
            await asyncio.sleep(POLL_SECONDS)
        self._under_way.append(most)
        try:
            while not conversation.is_over:
                answer = await self.answer(conversation.request)
                yield answer.model_copy(update={"turns": conversation.replies})
                conversation = conversation.after(answer.text)
        finally:
            self._under_way.remove(most)

    def _most(self, conversation: Conversation) -> float:
        most, unwritten = 0.0, 0
        while not conversation.is_over:
            request = conversation.request
            tokens_in = rough_tokens(request.prompt) + unwritten
            most += self.caller.meter.most(tokens_in, self.most_tokens(request))
            conversation, unwritten = conversation.after(""), unwritten + request.max_new_tokens
        return most


def _with_request_id(request: Request) -> PromptText:
    """The paper's guard against caches: an id at the head of the system prompt."""
    if isinstance(request.prompt, str):
        return request.prompt
    header = f"request_id: {content_hash([*request.key, request.seed])}"
    first, *rest = request.prompt
    if first.role == "system":
        return (Message("system", f"{header}\n\n{first.content}"), *rest)
    return (Message("system", header), first, *rest)
