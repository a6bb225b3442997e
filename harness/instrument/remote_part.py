"""A judge or an embedding API: where it is, and what it costs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from harness.core.budget import Budget, current_budget
from harness.endpoints.address import Address, find_address
from harness.endpoints.caller import Caller
from harness.endpoints.client import connect
from harness.endpoints.dialect import OPENAI_API
from harness.endpoints.errors import EndpointError
from harness.endpoints.fields import wished_fields
from harness.endpoints.meter import Meter, metered
from harness.endpoints.recognise import recognise
from harness.endpoints.servers.server import ServedModel, Server
from harness.instrument.judge_prompt import RESPONSE_FORMAT
from harness.packs.settings import RemoteModel

_CONCURRENCY = 16
_WISHES = {"temperature": 0, "response_format": RESPONSE_FORMAT}
_NEXT_BEST = {"response_format": ({"type": "json_object"},)}


@dataclass(frozen=True, slots=True)
class Workload:
    requests: int
    tokens_in: int
    most_tokens_out: int = 0


@contextmanager
def refusal_is_fine() -> Iterator[None]:
    """To find fault with a field, the server had to accept the key."""
    try:
        yield
    except EndpointError as error:
        if not error.failure.refused:
            raise


@dataclass(frozen=True)
class RemotePart:
    """The server is first contacted when a reply is needed."""

    role: Literal["judge", "embedder"]
    remote: RemoteModel
    budget: Budget = field(default_factory=current_budget)

    @cached_property
    def _recognised(self) -> tuple[Address, ServedModel]:
        remote = self.remote
        address = find_address(remote.endpoint, remote.api_key_env, remote.api_key_header)
        address, served = recognise(address, remote.model, check=False)
        # A server's own dialect is for sampling, and has no place for a JSON schema.
        speaks_openai = served.server.dialect.write is OPENAI_API.write
        return address, served if speaks_openai else replace(served, server=Server())

    @cached_property
    def meter(self) -> Meter:
        return metered(*self._recognised, self.remote.price, self.budget, f"--{self.role}-price")

    @contextmanager
    def connected(self) -> Iterator[Caller]:
        address, served = self._recognised
        fields = wished_fields(served, _WISHES, chat=True, next_best=_NEXT_BEST)
        with connect(address, _CONCURRENCY, served.server.headers) as client:
            yield Caller(client, self.meter, fields)
