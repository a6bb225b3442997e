"""The settings that requests really carry, and how they fall short of the protocol."""

from dataclasses import dataclass, replace
from typing import Any, Self

from harness.core.records import content_hash
from harness.runs.records import Sampling, Style
from harness.sampling.protocol import Message, PromptText, Request
from harness.sampling.remote.dialects import Body
from harness.sampling.remote.recognise import Served
from harness.sampling.remote.servers import OPENROUTER, Server

REASONING_TOKENS = 4096
_PROTOCOL_FIELDS = ("temperature", "top_p")


@dataclass(frozen=True)
class Terms:
    server: Server
    model: str
    fields: Body
    """Sent with every request, but for the seed, which each request fills in."""
    limit_field: str
    refused: tuple[str, ...] = ()
    reasoning_tokens: int = 0
    request_id: bool = False
    marks: tuple[str, ...] = ()

    def write(self, request: Request) -> tuple[str, Body]:
        settings = self.fields | {self.limit_field: self.most_tokens(request)}
        if "seed" in settings:
            settings["seed"] = request.seed
        prompt = with_request_id(request) if self.request_id else request.prompt
        return self.server.dialect.write(self.model, prompt, settings)

    def most_tokens(self, request: Request) -> int:
        return request.max_new_tokens + self.reasoning_tokens

    def without(self, name: str) -> Self:
        """After a refusal: the field's next best value, or none."""
        if name in self.server.quiet:
            values = [self.server.quiet[name], *self.server.less_quiet]
            if later := values[values.index(self.fields[name]) + 1 :]:
                return replace(self, fields=self.fields | {name: later[0]})
        fields = {other: value for other, value in self.fields.items() if other != name}
        return replace(self, fields=fields, refused=(*self.refused, name))

    def sent(self, sampling: Sampling) -> dict[str, Any]:
        """A larger reasoning budget changes no answer, so its size is no part of a run."""
        limit: int | str = sampling.max_new_tokens
        if self.reasoning_tokens:
            limit = f"{limit} and a budget for reasoning"
        return self.fields | {self.limit_field: limit, "request_id": self.request_id}

    def deviations(self, sampling: Sampling) -> tuple[str, ...]:
        found = [
            f"The provider refused {name} {getattr(sampling, name):g}, so its own default was used."
            for name in _PROTOCOL_FIELDS
            if name in self.refused
        ]
        if switches := sorted(set(self.refused) & set(self.server.switches)):
            found.append(f"The server refused {', '.join(switches)}, so its own defaults apply.")
        if self.reasoning_tokens:
            found.append(
                "Reasoning could not be switched off. It had a budget of its own, and answers "
                f"were cut at about {sampling.max_new_tokens} tokens."
            )
        if self.request_id:
            found.append("Each system prompt carried a request id, against cached answers.")
        return (*found, *self.marks)


def first_terms(served: Served, sampling: Sampling, style: Style, provider: str | None) -> Terms:
    """The protocol in this server's words, less what it is known not to take."""
    server = served.server
    fields: Body = {name: getattr(sampling, name) for name in _PROTOCOL_FIELDS}
    fields |= {"seed": "one for each answer", **server.switches}
    if style == "chat":
        fields |= server.quiet
    lacking = [name for name in fields if name not in (served.supported or fields)]
    fields = {name: value for name, value in fields.items() if name not in lacking}
    if server is OPENROUTER:
        pinned = {"only": [provider], "allow_fallbacks": False} if provider else {}
        fields["provider"] = {**pinned, "require_parameters": True}
    limit_field = server.limit_field if style == "chat" or server.self_hosted else "max_tokens"
    refused = tuple(name for name in lacking if name not in server.switches)
    return Terms(server, served.model, fields, limit_field, refused)


def with_request_id(request: Request) -> PromptText:
    """The paper's guard against caches: an id at the head of the system prompt."""
    if isinstance(request.prompt, str):
        return request.prompt
    header = f"request_id: {content_hash([*request.key, request.seed])}"
    first, *rest = request.prompt
    if first.role == "system":
        return (Message("system", f"{header}\n\n{first.content}"), *rest)
    return (Message("system", header), first, *rest)
