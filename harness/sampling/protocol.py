"""The seam between jobs and whatever produces text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Protocol, Self, runtime_checkable

from pydantic import Field, JsonValue

from harness.core.budget import Budget
from harness.core.messages import Message as Message
from harness.core.messages import PromptText as PromptText
from harness.core.records import Record, content_hash
from harness.runs.records import Answer, AnswerKey, Origin, Sampling


@dataclass(frozen=True, slots=True)
class Request:
    prompt_id: str
    sample: int
    prompt: PromptText
    seed: int
    max_new_tokens: int

    @property
    def key(self) -> AnswerKey:
        return self.prompt_id, self.sample


@dataclass(frozen=True, slots=True)
class Conversation:
    """The way to one answer. Without a chain of thought it has one turn."""

    key: AnswerKey
    turns: int
    replies: tuple[str, ...]
    request_after: Callable[[Sequence[str]], Request]

    @property
    def request(self) -> Request:
        return self.request_after(self.replies)

    @property
    def is_over(self) -> bool:
        return len(self.replies) == self.turns

    def after(self, reply: str) -> Self:
        return replace(self, replies=(*self.replies, reply))


def answer_seed(run_seed: int, prompt: str, sample: int) -> int:
    """A seed below 2**31 that no other sample of this prompt has, as the stride is odd."""
    return (int(content_hash([run_seed, prompt]), 16) + sample * 0x9E3779B1) % 2**31


class Sampler(Protocol):
    def sample(self, requests: Sequence[Request]) -> Iterator[Answer]:
        """Yield one answer for each request, as each finishes."""
        ...


TokenWatcher = Callable[[int, int], None]
"""Takes how many more tokens were written, and how many more an early ending left unused."""


@runtime_checkable
class CountsTokens(Protocol):
    """A Sampler that can tell how far its unfinished answers are."""

    watcher: TokenWatcher


class ProbeReply(Record):
    text: str
    logprobs: tuple[tuple[str, float], ...] = ()
    model: str | None = None
    served_by: str | None = None


class Probe(Record):
    """A request, and what a server replied to it when a run began."""

    request: Request
    greedy: bool = False
    replies: tuple[ProbeReply, ...] = Field(min_length=1)
    repeats: bool = True
    """Whether the server gave the same reply when asked again."""


class Prober(Protocol):
    def take(self, requests: Sequence[Request]) -> tuple[Probe, ...]:
        """What to keep beside the answers to these requests."""
        ...

    def change(
        self, probes: Sequence[Probe] | None, answered: Sequence[tuple[Request, Answer]]
    ) -> str | None:
        """What shows that another model is served now than gave these answers, if any are given."""
        ...


@dataclass(frozen=True, slots=True)
class Session:
    """A sampler that is ready, and the settings that it will really use."""

    sampler: Sampler
    sent: Mapping[str, JsonValue] = field(default_factory=dict)
    deviations: Sequence[str] = ()
    """The sampler may add to them while it samples."""
    converse: Callable[[Sequence[Conversation]], Iterator[Answer]] | None = None
    """Yields every turn, with the replies before it. By default, turns are sampled in batches."""
    prober: Prober | None = None


class ModelSource(Protocol):
    """A model that has been found and identified, but not yet loaded or charged for."""

    @property
    def origin(self) -> Origin: ...

    @property
    def style_reason(self) -> str: ...

    def render(self, prompt: PromptText) -> str:
        """Exactly what the model is given."""
        ...

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        """What a dry run can say of the job beyond its size, such as the device or the price."""
        ...

    def open(self, sampling: Sampling) -> AbstractContextManager[Session]: ...


@runtime_checkable
class OnEndpoint(Protocol):
    """A ModelSource on a server that others run, which may charge, and may change its weights."""

    @property
    def budget(self) -> Budget: ...

    @property
    def needs_probes(self) -> bool:
        """Whether stored answers count only once a session's prober has found no change."""
        ...
