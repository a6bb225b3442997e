"""The fields that requests carry, and giving up those that a server refuses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from harness.core.messages import PromptText
from harness.endpoints.dialect import Body
from harness.endpoints.failures import FailedAttempt
from harness.endpoints.servers.server import Fields, ServedModel

_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")


@dataclass(frozen=True)
class RequestFields:
    served: ServedModel
    values: Body
    limit_field: str
    next_best: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """For some fields, the values to try before leaving them out."""
    spare: tuple[str, ...] = ()
    """The fields to give up, in order, when a refusal names none."""
    refused: tuple[str, ...] = ()
    limit_was_refused: bool = False

    @property
    def sent(self) -> Body:
        return {**self.values, **self.served.server.fixed_fields(self.served)}

    def write(self, prompt: PromptText, most_tokens: int, changes: Fields) -> tuple[str, Body]:
        settings = {**self.sent, self.limit_field: most_tokens, **changes}
        return self.served.server.dialect.write(self.served.model, prompt, settings)

    def conceded(self, failure: FailedAttempt) -> Self | None:
        """What to try after this failure, if other fields might avoid it."""
        named = _named(failure, [*self.values, *_LIMIT_FIELDS])
        if self._wants_other_limit_field(failure, named):
            other = _LIMIT_FIELDS[self.limit_field == _LIMIT_FIELDS[0]]
            return replace(self, limit_field=other, limit_was_refused=True)
        named = [name for name in named if name in self.values]
        if {"temperature", "top_p"} <= set(named) and "both" in failure.message:
            # A temperature of 1 is what leaving it out means.
            return self.without("temperature" if self.values["temperature"] == 1 else "top_p")
        if not named and self.served.server.refuses_a_field(failure):
            named = [name for name in self.spare if name in self.values]
        return self.without(named[0]) if named else None

    def without(self, name: str) -> Self:
        """These fields, with this one at its next best value or else left out."""
        if later := self.next_best.get(name):
            values, next_best = {name: later[0]}, {name: later[1:]}
            return replace(
                self, values=self.values | values, next_best={**self.next_best, **next_best}
            )
        values = {other: value for other, value in self.values.items() if other != name}
        return replace(self, values=values, refused=(*self.refused, name))

    def _wants_other_limit_field(self, failure: FailedAttempt, named: list[str]) -> bool:
        if self.limit_was_refused or self.limit_field not in _LIMIT_FIELDS:
            return False
        # A server also names the field when its value is too large. Renaming it then would leave
        # the request with no limit, as the server would ignore the other name.
        unknown = re.search(r"(?i)unsupported|unrecogni|unknown|not supported", failure.message)
        newer = _LIMIT_FIELDS[1]
        return newer in named and (self.limit_field != newer or bool(unknown))


def wished_fields(
    served: ServedModel,
    wishes: Fields,
    *,
    chat: bool,
    next_best: Mapping[str, tuple[Any, ...]] = {},
) -> RequestFields:
    """These fields and those against reasoning, less what the server is known not to take."""
    server = served.server
    quiet = server.quiet if chat else {}
    values = {**wishes, **quiet}
    lacking = [name for name in values if name not in (served.supported or values)]
    optional = [name for name in wishes if name not in ("temperature", "top_p", "seed")]
    return RequestFields(
        served,
        values={name: value for name, value in values.items() if name not in lacking},
        limit_field=server.limit_field if chat or server.self_hosted else _LIMIT_FIELDS[0],
        next_best={**dict.fromkeys(quiet, server.less_quiet), **next_best},
        spare=(*quiet, *reversed(optional), "seed"),
        refused=tuple(name for name in lacking if name not in server.switches),
    )


def _named(failure: FailedAttempt, fields: list[str]) -> list[str]:
    """Those of the fields that a refusal names, in its order."""
    words = re.findall(r"\w+", f"{failure.param or ''} {failure.message}".lower())
    # A Mistral tokenizer says "chat_template" for "chat_template_kwargs".
    meant = [name for word in words for name in (word, f"{word}_kwargs") if name in fields]
    return meant if failure.refused else []
