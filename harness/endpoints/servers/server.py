"""What a server's file can say. The defaults describe any OpenAI-compatible server."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from harness.endpoints.dialect import OPENAI_API, Dialect, Reply
from harness.endpoints.failures import FailedAttempt
from harness.endpoints.prices import Prices, listed_prices
from harness.runs.run import short_name

ServerFacts = dict[str, Any]
Fields = Mapping[str, Any]

NO_PENALTIES = {"presence_penalty": 0, "frequency_penalty": 0}
NO_CUTS = {"top_k": -1, "min_p": 0, "repetition_penalty": 1}
NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}
ONE_AT_A_TIME = "one_at_a_time"
"""Among a run's settings, where its server has a `joins_metric`."""


@dataclass(frozen=True)
class Survey:
    """Questions to a server about itself. They generate nothing, and so are free."""

    look_up: Callable[[str, object], Awaitable[ServerFacts | FailedAttempt]]
    api_path: str
    models: list[ServerFacts]
    """The entries of /v1/models."""

    def owned_by(self, owner: str) -> bool:
        return any(entry.get("owned_by") == owner for entry in self.models)

    def lists(self, *keys: str) -> bool:
        return any(set(keys) <= set(entry) for entry in self.models)

    async def facts(self, route: str, body: object = None) -> ServerFacts:
        """Empty if the server lacks the route."""
        found = await self.look_up(route, body)
        return found if isinstance(found, dict) else {}

    async def failure(self, route: str, body: object = None) -> FailedAttempt | None:
        found = await self.look_up(route, body)
        return found if isinstance(found, FailedAttempt) else None


@dataclass(frozen=True)
class ServedModel:
    """A model on a server. None is what the server doesn't say."""

    server: "Server"
    model: str
    provider: str | None = None
    """The one that the user pinned."""
    revision: str | None = None
    fingerprint: str | None = None
    has_digest: bool = False
    """Whether the revision or the fingerprint changes with any change to the weights."""
    dtype: str | None = None
    template_hash: str | None = None
    has_template: bool | None = None
    named_as_base: bool = False
    """By a convention of this server's own."""
    slots: int | None = None
    prices: Prices | None = None
    supported: frozenset[str] | None = None
    """The request fields that the provider takes."""


class Server:
    name: ClassVar[str] = "openai-compatible"
    dialect: ClassVar[Dialect] = OPENAI_API
    switches: ClassVar[Fields] = NO_CUTS
    """What turns off everything but temperature and top-p. A gateway may hide TGI, so the
    default leaves out the penalties."""
    top_k_is_off: ClassVar[bool] = False
    """Whether the switches are known to do it. Elsewhere that is tried before each run."""
    marks: ClassVar[tuple[str, ...]] = ()
    """What can never be switched off."""
    quiet: ClassVar[Fields] = {**NO_THINKING, "reasoning_effort": "none"}
    """What turns off reasoning in a chat."""
    less_quiet: ClassVar[tuple[Any, ...]] = ()
    """The next best values of the one field in `quiet`, for a model that must reason."""
    limit_field: ClassVar[str] = "max_tokens"
    gives_logprobs: ClassVar[bool] = True
    """Whether to try asking for them with the field `logprobs`."""
    headers: ClassVar[Mapping[str, str]] = {}
    concurrency: ClassVar[int] = 64
    joins_metric: ClassVar[str | None] = None
    """Set where a request that joins a batch disturbs the sampling of the others, so that requests
    must go one at a time. It names the counter of such joins in the server's /metrics."""
    self_hosted: ClassVar[bool] = False
    template_route: ClassVar[str | None] = None
    """A route that applies the chat template without generating."""
    has_providers: ClassVar[bool] = False

    hosts: ClassVar[tuple[str, ...]] = ()
    """A hosted API's own, as patterns for `fnmatch`."""
    api_path: ClassVar[str | None] = None
    """Where the routes are on those hosts."""
    key_variable: ClassVar[str | None] = None
    """Holds the key that goes to those hosts unasked."""
    key_headers: ClassVar[Mapping[str, str]] = {"Authorization": "Bearer {key}"}

    async def detect(self, survey: Survey) -> bool:
        """Whether this is the server at an address that is on none of the `hosts`."""
        return False

    async def listed(self, survey: Survey) -> dict[str, ServerFacts]:
        """The models by name."""
        return {str(entry["id"]): entry for entry in survey.models if "id" in entry}

    def is_other_name(self, model: str, name: str, entry: ServerFacts) -> bool:
        """Whether `model` means the one that is listed as `name`."""
        return name in (f"{model}:latest", f"models/{model}", model.partition(":")[0])

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        """Add what this server says of the model."""
        return replace(served, prices=published_prices(entry))

    def fixed_fields(self, served: ServedModel) -> Fields:
        """Sent with every request, and never given up."""
        return {}

    def refuses_a_field(self, failure: FailedAttempt) -> bool:
        """Whether a failure that names no field may yet be about one."""
        return failure.refused and not self.self_hosted

    def wrote(self, reply: Reply) -> bool:
        """Whether a reply gives this server away, even through a gateway."""
        return False

    def is_cached(self, headers: Mapping[str, str]) -> bool:
        """Whether these headers show that a reply came from a response cache."""
        return False


class SelfHosted(Server):
    """Known software: no response cache, and no field that it refuses without naming it."""

    self_hosted = True
    top_k_is_off = True
    quiet: ClassVar[Fields] = NO_THINKING

    def is_other_name(self, model: str, name: str, entry: ServerFacts) -> bool:
        return name == f"{model}:latest"


def entries(facts: ServerFacts, key: str) -> list[ServerFacts]:
    found = facts.get(key)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def published_prices(entry: ServerFacts) -> Prices | None:
    listed = entry.get("pricing")
    if not isinstance(listed, dict):
        return None
    return listed_prices(listed.get("prompt"), listed.get("completion"), listed.get("request") or 0)


def is_same_file(model: str, name: str) -> bool:
    """Whether `name` is the path of a checkpoint that `model` names by its last part."""
    stems = {short_name(each).lower().removesuffix(".gguf") for each in (model, name)}
    return (name.startswith("/") or name.endswith(".gguf")) and len(stems) == 1


def precision(stated: object) -> str | None:
    """A server's word for a precision or a quantisation, in the words of a local run."""
    word = str(stated or "").removeprefix("torch.")
    if word.lower() in ("", "auto", "unknown"):
        return None
    return next((name for name, words in _PRECISIONS.items() if word.lower() in words), word)


_PRECISIONS = {
    "float32": ("f32", "fp32", "all f32", "float"),
    "float16": ("f16", "fp16", "half"),
    "bfloat16": ("bf16",),
}
