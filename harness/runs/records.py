"""What a run stores: its answers, and everything that shaped them."""

from typing import Any, Literal

from pydantic import Field, JsonValue

from harness.core.records import Record

FORMAT_VERSION = 1
FILE_BACKEND = "file"
"""The backend of answers that were made elsewhere."""
BLENDED = "The server's model changed during the run, so its answers may come from two models."

Style = Literal["base", "chat"]
Finish = Literal["stop", "length", "filtered"]
AnswerKey = tuple[str, int]


class Answer(Record):
    """One sampled reply; (prompt_id, sample) identifies it within a run."""

    prompt_id: str
    sample: int = Field(ge=0)
    text: str
    finish: Finish | None
    tokens: int | None = None
    turns: tuple[str, ...] = ()
    """The replies that led up to a chain-of-thought answer. They are never scored."""
    served_by: str | None = None
    """The provider or build that an endpoint names in its reply."""

    @property
    def key(self) -> AnswerKey:
        return self.prompt_id, self.sample


class Sampling(Record):
    """The only settings that may shape a draw. The defaults are the paper's."""

    temperature: float = Field(default=1.0, gt=0)
    top_p: float = Field(default=0.9, gt=0, le=1)
    max_new_tokens: int = Field(default=100, ge=1)


class Origin(Record):
    """Which model gives the answers, and how it is run."""

    model: str
    backend: str
    revision: str | None = None
    fingerprint: str | None = None
    style: Style | None = None
    chat_template_hash: str | None = None
    dtype: str | None = None
    endpoint: str | None = None
    provider: str | None = None
    base: str | None = None
    """The model that it is said to be trained from. That doesn't shape its answers."""


class Setup(Origin):
    """Everything that decides a run's answers. Two equal setups are the same run."""

    pack: str
    prompt_hash: str
    prompt_ids: tuple[str, ...]
    samples: int = Field(ge=1)
    sampling: Sampling | None
    """None for answers made elsewhere by unknown rules."""
    seed: int | None
    system_prompt: str | None = None
    cot_hash: str | None = None
    """The hash of the chain-of-thought wording, in a run that used it."""

    @property
    def origin(self) -> Origin:
        return Origin(**self.model_dump(include=set(Origin.model_fields)))

    @property
    def category(self) -> str:
        if self.cot_hash:
            return "chain of thought"
        if self.style is None and self.backend == FILE_BACKEND:
            return "unstated"
        return "base" if self.style == "base" else "post-trained"

    def identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Setup.model_fields) - {"base"})


class RunRecord(Setup):
    """The content of run.json."""

    format_version: int = FORMAT_VERSION
    style_reason: str | None = None
    sent: dict[str, JsonValue] = Field(default_factory=dict)
    """The sampling settings as the backend received them."""
    deviations: tuple[str, ...] = ()
    """Protocol settings that the provider refused, and what was used instead."""
    libraries: dict[str, str] = Field(default_factory=dict)
    date: str

    @property
    def is_blended(self) -> bool:
        return BLENDED in self.deviations


MAX_TEXT_CHARACTERS = 50_000
