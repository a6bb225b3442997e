"""A model behind an endpoint as a ModelSource."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from pydantic import JsonValue

from harness.core.budget import Budget
from harness.core.errors import HarnessError
from harness.core.records import content_hash
from harness.endpoints.address import Address, find_address
from harness.endpoints.caller import Caller
from harness.endpoints.client import Client, connect
from harness.endpoints.fields import wished_fields
from harness.endpoints.meter import Meter, metered
from harness.endpoints.prices import rough_tokens
from harness.endpoints.recognise import recognise
from harness.endpoints.servers.server import ServedModel
from harness.runs.records import Origin, Sampling, Style
from harness.sampling.protocol import PromptText, Request, Session
from harness.sampling.remote.check import CHECK_REQUESTS, TOP_K_REQUESTS, EndpointCheck
from harness.sampling.remote.probes import PROBES, RemoteProber
from harness.sampling.remote.sampler import REASONING_TOKENS, RemoteSampler
from harness.sampling.remote.settings import EndpointSettings
from harness.sampling.style import StyleChoice, style_in_name

_GUESS = StyleChoice("chat", "neither its name nor the server says that it is a base model")


@dataclass(frozen=True)
class RemoteSource:
    address: Address
    settings: EndpointSettings
    served: ServedModel
    choice: StyleChoice
    meter: Meter

    @property
    def origin(self) -> Origin:
        served, path = self.served, self.address.api_path
        # What is hidden in a path may be a checkpoint's name, and not a key.
        hidden = not self.address.public.endswith(path)
        return Origin(
            model=served.model,
            backend=served.server.name,
            revision=served.revision,
            fingerprint=content_hash([served.fingerprint, path]) if hidden else served.fingerprint,
            style=self.choice.style,
            chat_template_hash=served.template_hash if self.choice.style == "chat" else None,
            dtype=served.dtype,
            endpoint=self.address.distinct,
            provider=self.settings.provider,
        )

    @property
    def style_reason(self) -> str:
        return self.choice.reason

    @property
    def budget(self) -> Budget:
        return self.meter.budget

    @property
    def needs_probes(self) -> bool:
        return not (self.served.has_digest or self.settings.same_model)

    @property
    def concurrency(self) -> int:
        if self.served.server.joins_metric:
            return 1
        return self.settings.concurrency or self.served.slots or self.served.server.concurrency

    def render(self, prompt: PromptText) -> str:
        return as_sent(prompt)

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        # A chain of thought's earlier replies aren't written yet, and may fill their limit.
        turn = max((request.max_new_tokens for request in requests), default=0)
        chats = [request.prompt for request in requests if not isinstance(request.prompt, str)]
        replies = sum(message.role == "assistant" for chat in chats for message in chat)
        tokens_in = sum(rough_tokens(request.prompt) for request in requests) + replies * turn
        tokens_out = sum(request.max_new_tokens for request in requests)
        extra = CHECK_REQUESTS + (0 if self.served.server.top_k_is_off else TOP_K_REQUESTS)
        extra += 0 if self.served.has_digest else 3 * PROBES
        found: dict[str, JsonValue] = {
            "requests": len(requests) + extra if requests else 0,
            "concurrency": self.concurrency,
            "prompt_tokens": tokens_in,
        }
        if prices := self.meter.prices:
            found["most_dollars"] = round(prices.of(tokens_in, tokens_out, len(requests)), 4)
            if "reasoning" in (self.served.supported or ()) or self.settings.reasoning_tokens:
                budget = len(requests) * (self.settings.reasoning_tokens or REASONING_TOKENS)
                found["more_if_reasoning"] = round(prices.of(0, budget, 0), 4)
        return found

    @contextmanager
    def open(self, sampling: Sampling) -> Iterator[Session]:
        with self.connected() as client:
            yield self.session(client, sampling)

    def connected(self) -> AbstractContextManager[Client]:
        return connect(self.address, self.concurrency, self.served.server.headers)

    def session(self, client: Client, sampling: Sampling) -> Session:
        style, server = self.choice.style, self.served.server
        wishes = sampling.model_dump(include={"temperature", "top_p"})
        wishes |= {"seed": "one for each answer", **server.switches}
        fields = wished_fields(self.served, wishes, chat=style == "chat")
        sampler = RemoteSampler(Caller(client, self.meter, fields))
        check = EndpointCheck(sampler, sampling, style, self.settings)
        client.run(check.run(style_is_guess=self.choice is _GUESS))
        prober = None if self.served.has_digest else RemoteProber(sampler, server.gives_logprobs)
        return Session(sampler, sampler.sent(sampling), sampler.marks, sampler.converse, prober)


def as_sent(prompt: PromptText) -> str:
    """The server applies the chat template."""
    if isinstance(prompt, str):
        return prompt
    return "\n".join(f"{message.role}: {message.content}" for message in prompt)


def endpoint_source(
    settings: EndpointSettings,
    model: str | None,
    style: Style | None,
    revision: str | None,
    budget: Budget | None = None,
) -> RemoteSource:
    """Asks the server about itself, which is free."""
    address = find_address(settings.endpoint or "", settings.api_key_env, settings.api_key_header)
    address, served = recognise(address, model, settings.provider, check=settings.check)
    if revision and not (served.revision or "").startswith(revision):
        raise HarnessError(
            f"{address.public} serves {served.revision or 'an unnamed revision'}, and can't be "
            f"asked for {revision}. Leave out --revision."
        )
    meter = metered(
        address,
        served,
        settings.price,
        budget or Budget(),
        "--price IN OUT (for a baseline, --baseline-price)",
    )
    return RemoteSource(address, settings, served, _choose_style(served, style), meter)


def _choose_style(served: ServedModel, asked: Style | None) -> StyleChoice:
    named = style_in_name(served.model) or ("base" if served.named_as_base else None)
    if served.has_template is False and (asked or named) == "chat":
        raise HarnessError(
            f"{served.model} has no chat template on this server. Give it one there, "
            "or pass --style base to have it continue text."
        )
    if asked:
        return StyleChoice(asked, "as you asked")
    if served.has_template is False:
        return StyleChoice("base", "it has no chat template")
    return StyleChoice(named, "its name says so") if named else _GUESS
