"""The seam between jobs and whatever produces text."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import JsonValue

from harness.core.records import content_hash
from harness.runs.records import Answer, AnswerKey, Origin, Sampling


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


PromptText = str | tuple[Message, ...]
"""Text for a base model to continue, or a conversation for a chat model."""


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


def answer_seed(run_seed: int, prompt: str, sample: int) -> int:
    """A seed below 2**31 that no other sample of this prompt has, as the stride is odd."""
    return (int(content_hash([run_seed, prompt]), 16) + sample * 0x9E3779B1) % 2**31


class Sampler(Protocol):
    def sample(self, requests: Sequence[Request]) -> Iterator[Answer]:
        """Yield one answer for each request, as each finishes."""
        ...


@dataclass(frozen=True, slots=True)
class Session:
    """A sampler that is ready, and the settings that it will really use."""

    sampler: Sampler
    sent: Mapping[str, JsonValue] = field(default_factory=dict)
    deviations: tuple[str, ...] = ()


class Source(Protocol):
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
