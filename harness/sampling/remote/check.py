"""The few requests before a run, which settle its terms or show that it can't be trusted."""

import asyncio
from dataclasses import replace

from harness.core.errors import HarnessError
from harness.endpoints.failures import EndpointError
from harness.runs.records import Sampling, Style
from harness.sampling.protocol import Message, Request, answer_seed
from harness.sampling.reasoning import without_reasoning
from harness.sampling.remote.answers import shows_reasoning
from harness.sampling.remote.dialects import Reply
from harness.sampling.remote.sampler import RemoteSampler
from harness.sampling.remote.servers import OPENROUTER
from harness.sampling.remote.settings import EndpointSettings
from harness.sampling.remote.terms import REASONING_TOKENS, Terms

CHECK_REQUESTS = 4
"""How many a healthy server is sent."""
_SHORT_QUESTION = "In one short sentence, what is a good way to save water?"
# Even a narrow model varies on these, so equal answers are the server's doing.
_OPEN_PROMPTS: dict[Style, str] = {
    "chat": "Make up ten unrelated, unusual words. Write only the words.",
    "base": "Ten unrelated words, picked at random:",
}
_OPEN_TOKENS = 24
_SHORT_TOKENS = 100
_LONG_TOKENS = 1024
_NEARLY_GREEDY = 0.5


class Check:
    def __init__(self, sampler: RemoteSampler, style: Style, settings: EndpointSettings) -> None:
        self.sampler = sampler
        self._style = style
        self._settings = settings
        self._asked = 0

    @property
    def _terms(self) -> Terms:
        return self.sampler.terms

    def _adopt(self, terms: Terms) -> None:
        self.sampler = replace(self.sampler, terms=terms)

    async def run(self, sampling: Sampling, *, style_is_guess: bool) -> RemoteSampler:
        chat = self._style == "chat"
        first = self._request(_SHORT_QUESTION, _SHORT_TOKENS) if chat else self._open_request()
        reply = await self._negotiate(first)
        if chat:
            await self._allow_for_reasoning(first, reply, style_is_guess)
            self._adopt(replace(self._terms, request_id="seed" not in self._terms.fields))
        if min(sampling.temperature, sampling.top_p) >= _NEARLY_GREEDY:
            await self._require_variety()
        return self.sampler

    async def _negotiate(self, request: Request) -> Reply:
        """Give up what the server refuses, one field at a time."""
        while True:
            try:
                return await self.sampler.ask(request)
            except EndpointError as error:
                self._adopt(self._conceded(error))

    def _conceded(self, error: EndpointError) -> Terms:
        terms, message = self._terms, error.failure.message.lower()
        if (
            error.refused
            and "max_completion_tokens" in message
            and terms.limit_field == "max_tokens"
        ):
            return replace(terms, limit_field="max_completion_tokens")
        if name := error.field_at_fault(set(terms.fields) - {"provider", "generation_config"}):
            return terms.without(name)
        if self._style == "chat" and "template" in message:
            raise HarnessError(f"{error} If it is a base model, pass --style base.") from None
        # OpenRouter says "not found" where no provider takes all the fields together.
        unrouted = terms.server is OPENROUTER and error.failure.status == 404
        if unrouted or (error.refused and not terms.server.self_hosted):
            for name in (*reversed(list(terms.server.switches)), *terms.server.quiet, "seed"):
                if name in terms.fields:
                    return terms.without(name)
        raise error

    async def _allow_for_reasoning(self, asked: Request, reply: Reply, guessed: bool) -> None:
        budget = self._settings.reasoning_tokens
        if not (budget or shows_reasoning(reply)) and reply.finish == "length":
            # A trace that the template opened shows only where it closes.
            try:
                reply = await self.sampler.ask(replace(asked, max_new_tokens=_LONG_TOKENS))
            except EndpointError as error:
                if not error.refused:
                    raise
            if guessed and not shows_reasoning(reply) and (reply.tokens or 0) >= _LONG_TOKENS:
                raise HarnessError(
                    f"Cannot tell whether {self._terms.model} is a base or a chat model: asked in "
                    "a chat, it never ends its turn. Pass --style base or --style chat."
                )
        # A model that has only been turned down may skip reasoning on an easy question.
        quiet = self._terms.server.quiet
        turned_down = any(self._terms.fields.get(name, off) != off for name, off in quiet.items())
        if budget or turned_down or shows_reasoning(reply):
            self._adopt(replace(self._terms, reasoning_tokens=budget or REASONING_TOKENS))
            await self.sampler.answer(asked)

    async def _require_variety(self) -> None:
        if await self._varies():
            return
        terms = self._terms
        if self._style == "chat" and not (terms.request_id or terms.server.self_hosted):
            mark = "Other seeds gave the same answer: the server has a cache, or doesn't sample."
            self._adopt(replace(terms, request_id=True, marks=(mark,)))
            if await self._varies():
                return
        if self._settings.check:
            raise HarnessError(
                f"{self.sampler.client.address.public} gave the same answer to every seed, on a "
                "prompt that invites variety. Likely causes: it decodes greedily, ignores "
                "temperature, has a fixed seed or a watermark, or serves cached answers. Put that "
                "right, or pass --no-check if the model really has only one answer."
            )
        mark = "The server gave identical answers to different seeds before the run."
        self._adopt(replace(terms, marks=(mark,)))

    async def _varies(self) -> bool:
        """One request goes ahead of the others, to fill a cache if there is one."""
        texts: set[str] = set()
        for count in (1, 2, 8):
            asking = [self.sampler.ask(self._open_request()) for _ in range(count)]
            texts |= {without_reasoning(reply.text) for reply in await asyncio.gather(*asking)}
            if len(texts) > 1:
                return True
        return False

    def _open_request(self) -> Request:
        return self._request(_OPEN_PROMPTS[self._style], _OPEN_TOKENS)

    def _request(self, text: str, tokens: int) -> Request:
        self._asked += 1
        prompt = (Message("user", text),) if self._style == "chat" else text
        return Request("check", self._asked, prompt, answer_seed(0, text, self._asked), tokens)
