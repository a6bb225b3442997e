"""The few requests before a run, which settle its fields or show that it can't be trusted."""

import asyncio
from dataclasses import replace

from harness.core.errors import HarnessError
from harness.endpoints.dialect import Reply
from harness.endpoints.errors import EndpointError
from harness.endpoints.servers import SERVERS
from harness.runs.records import Sampling, Style
from harness.sampling.protocol import Message, Request, answer_seed
from harness.sampling.reasoning import without_reasoning
from harness.sampling.remote.answers import shows_reasoning
from harness.sampling.remote.sampler import REASONING_TOKENS, RemoteSampler
from harness.sampling.remote.settings import EndpointSettings

CHECK_REQUESTS = 4
"""How many a healthy server is sent, if its top-k is known to be off."""
TOP_K_REQUESTS = 3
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


class EndpointCheck:
    def __init__(
        self, sampler: RemoteSampler, sampling: Sampling, style: Style, settings: EndpointSettings
    ) -> None:
        self._sampler = sampler
        self._caller = sampler.caller
        self._server = sampler.caller.fields.served.server
        self._sampling = sampling
        self._style = style
        self._settings = settings
        self._asked = 0

    async def run(self, *, style_is_guess: bool) -> None:
        chat = self._style == "chat"
        first = self._request(_SHORT_QUESTION, _SHORT_TOKENS) if chat else self._open_request()
        reply = await self._negotiate(first)
        for server in SERVERS:
            if server.joins_metric and (server.name == self._server.name or server.wrote(reply)):
                self._sampler.go_one_at_a_time(server)
        if chat:
            await self._allow_for_reasoning(first, reply, style_is_guess)
            self._sampler.request_id = "seed" not in self._caller.fields.values
        varies = False
        if min(self._sampling.temperature, self._sampling.top_p) >= _NEARLY_GREEDY:
            varies = await self._require_variety()
        known = self._server.top_k_is_off or "top_k" in self._caller.fields.refused
        if not (known or (varies and await self._obeys_top_k())):
            self._sampler.marks.append(
                "The server could not be shown to have its top-k off, so rare words may be missing."
            )
        self._sampler.marks[:0] = self._departures()

    def _departures(self) -> list[str]:
        refused, sampling = self._caller.fields.refused, self._sampling
        found = [
            f"The provider refused {name} {getattr(sampling, name):g}, so its own default was used."
            for name in ("temperature", "top_p")
            if name in refused
        ]
        if switches := sorted(set(refused) & set(self._server.switches)):
            found.append(f"The server refused {', '.join(switches)}, so its own defaults apply.")
        if self._sampler.reasoning_tokens:
            found.append(
                "Reasoning could not be switched off. It had a budget of its own, and answers "
                f"were cut at about {sampling.max_new_tokens} tokens."
            )
        if self._sampler.request_id:
            found.append("Each system prompt carried a request id, against cached answers.")
        return [*found, *self._server.marks]

    async def _negotiate(self, request: Request) -> Reply:
        try:
            return await self._caller.negotiate(
                request.prompt, request.max_new_tokens, request.seed
            )
        except EndpointError as error:
            if self._style == "chat" and "template" in error.failure.message.lower():
                raise HarnessError(f"{error} If it is a base model, pass --style base.") from None
            raise

    async def _allow_for_reasoning(self, asked: Request, reply: Reply, guessed: bool) -> None:
        budget, reasons = self._settings.reasoning_tokens, shows_reasoning(reply)
        if not (budget or reasons) and reply.finish == "length":
            reasons = await self._reasons_unseen(asked, reply, guessed)
        # A model on a low reasoning effort may skip it on this easy question, and not on ours.
        values = self._caller.fields.values
        turned_down = any(values.get(name, off) != off for name, off in self._server.quiet.items())
        if budget or turned_down or reasons:
            self._sampler.reasoning_tokens = budget or REASONING_TOKENS
            await self._sampler.answer(asked)

    async def _reasons_unseen(self, asked: Request, cut: Reply, guessed: bool) -> bool:
        """Ask again with a long limit, as a reply that was cut off may not show its reasoning."""
        try:
            whole = await self._sampler.ask(replace(asked, max_new_tokens=_LONG_TOKENS))
        except EndpointError as error:
            if not error.failure.refused:
                raise
            return False
        is_stub = cut.tokens is not None and 2 * cut.tokens < asked.max_new_tokens
        if shows_reasoning(whole) or (is_stub and whole.finish == "stop"):
            return True
        if guessed and (whole.tokens or 0) >= _LONG_TOKENS:
            raise HarnessError(
                f"Cannot tell whether {self._caller.fields.served.model} is a base or a chat "
                "model: asked in a chat, it never ends its turn. Pass --style base or --style chat."
            )
        return False

    async def _require_variety(self) -> bool:
        if await self._varies():
            return True
        sampler = self._sampler
        if self._style == "chat" and not (sampler.request_id or self._server.self_hosted):
            sampler.request_id = True
            if await self._varies():
                sampler.marks.append(
                    "Other seeds gave the same answer: the server has a cache, or doesn't sample."
                )
                return True
            sampler.request_id = False
        if self._settings.check:
            raise HarnessError(
                f"{self._caller.client.address.public} gave the same answer to every seed, on a "
                "prompt that invites variety. Likely causes: it decodes greedily, ignores "
                "temperature, has a fixed seed or a watermark, or serves cached answers. Put that "
                "right, or pass --no-check if the model really has only one answer."
            )
        sampler.marks.append("The server gave identical answers to different seeds before the run.")
        return False

    async def _varies(self) -> bool:
        """One request goes ahead of the others, to fill a cache if there is one."""
        texts: set[str] = set()
        for count in (1, 2, 8):
            texts |= await self._open_texts(count)
            if len(texts) > 1:
                return True
        return False

    async def _obeys_top_k(self) -> bool:
        """If a top-k of 1 ends the variety, the field is obeyed, and so can turn top-k off."""
        # With request ids, prompts differ, and so would the answers.
        if "top_k" not in self._caller.fields.values or self._sampler.request_id:
            return False
        try:
            return len(await self._open_texts(TOP_K_REQUESTS, top_k=1)) == 1
        except EndpointError as error:
            if not self._server.refuses_a_field(error.failure):
                raise
            return False

    async def _open_texts(self, count: int, **changes: object) -> set[str]:
        asking = [self._sampler.ask(self._open_request(), **changes) for _ in range(count)]
        return {without_reasoning(reply.text) for reply in await asyncio.gather(*asking)}

    def _open_request(self) -> Request:
        return self._request(_OPEN_PROMPTS[self._style], _OPEN_TOKENS)

    def _request(self, text: str, tokens: int) -> Request:
        self._asked += 1
        prompt = (Message("user", text),) if self._style == "chat" else text
        return Request("check", self._asked, prompt, answer_seed(0, text, self._asked), tokens)
