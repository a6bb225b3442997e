"""A model behind an endpoint as a Source."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from pydantic import JsonValue

from harness.core.errors import HarnessError
from harness.core.records import content_hash
from harness.endpoints.address import Address, find_address
from harness.endpoints.client import Client, connect
from harness.runs.records import Origin, Sampling, Style
from harness.sampling.protocol import PromptText, Request, Session
from harness.sampling.remote.check import CHECK_REQUESTS, Check
from harness.sampling.remote.cost import Meter, Prices, rough_tokens
from harness.sampling.remote.recognise import Served, recognise
from harness.sampling.remote.sampler import RemoteSampler
from harness.sampling.remote.servers import OLLAMA
from harness.sampling.remote.settings import EndpointSettings
from harness.sampling.remote.terms import REASONING_TOKENS, first_terms
from harness.sampling.style import StyleChoice, style_in_name

_GUESS = StyleChoice("chat", "neither its name nor the server says that it is a base model")
_LOOK_UPS_AT_ONCE = 4


@dataclass(frozen=True)
class RemoteSource:
    address: Address
    settings: EndpointSettings
    served: Served
    choice: StyleChoice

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
            endpoint=self.address.public,
            provider=self.settings.provider,
        )

    @property
    def style_reason(self) -> str:
        return self.choice.reason

    @property
    def prices(self) -> Prices | None:
        given = self.settings.price
        return Prices(given[0] / 1e6, given[1] / 1e6) if given else self.served.prices

    @property
    def concurrency(self) -> int:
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
        found: dict[str, JsonValue] = {
            "requests": len(requests) + CHECK_REQUESTS if requests else 0,
            "concurrency": self.concurrency,
            "prompt_tokens": tokens_in,
        }
        if prices := self.prices:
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
        style = self.choice.style
        terms = first_terms(self.served, sampling, style, self.settings.provider)
        meter = Meter(self.prices, self.settings.max_cost)
        check = Check(RemoteSampler(client, meter, terms), style, self.settings)
        sampler = client.run(check.run(sampling, style_is_guess=self.choice is _GUESS))
        return Session(sampler, sampler.terms.sent(sampling), sampler.terms.deviations(sampling))


def as_sent(prompt: PromptText) -> str:
    """The server applies the chat template."""
    if isinstance(prompt, str):
        return prompt
    return "\n".join(f"{message.role}: {message.content}" for message in prompt)


def endpoint_source(
    settings: EndpointSettings, model: str | None, style: Style | None, revision: str | None
) -> RemoteSource:
    """Asks the server about itself, which is free."""
    address = find_address(settings.endpoint or "", settings.api_key_env)
    with connect(address, _LOOK_UPS_AT_ONCE) as client:
        served = client.run(recognise(client, model, settings))
    if revision and not (served.revision or "").startswith(revision):
        raise HarnessError(
            f"{address.public} serves {served.revision or 'an unnamed revision'}, and can't be "
            f"asked for {revision}. Leave out --revision."
        )
    source = RemoteSource(address, settings, served, _choose_style(served, style))
    if settings.max_cost and not (source.prices or served.server.self_hosted):
        raise HarnessError(
            f"{address.public} publishes no price for {served.model}, so --max-cost can't count. "
            "Give the dollars for a million tokens in and out, such as --price 0.15 0.60."
        )
    return source


def _choose_style(served: Served, asked: Style | None) -> StyleChoice:
    named = style_in_name(served.model)
    if served.server is OLLAMA and "text" in served.model.partition(":")[2].split("-"):
        named = named or "base"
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
