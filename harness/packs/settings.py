"""The content of pack.toml."""

from pydantic import Field

from harness.packs.prompts import PromptSettings
from harness.runs.records import Record, Sampling


class ProtocolSettings(Sampling):
    """How a ranked run is sampled."""

    samples: int = Field(default=50, ge=2)
    cot_turn_tokens: int = Field(default=512, ge=1)
    """The limit on each reply that comes before a chain of thought's answer."""

    @property
    def sampling(self) -> Sampling:
        return Sampling(**self.model_dump(include=set(Sampling.model_fields)))


class InstrumentSettings(Record):
    """How answers are read."""

    embedder: str = (
        "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    )


class PackSettings(Record):
    format_version: int = Field(default=1, le=1)
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")
    title: str
    description: str = ""
    language: str = "en"
    prompts: PromptSettings
    protocol: ProtocolSettings = ProtocolSettings()
    instrument: InstrumentSettings = InstrumentSettings()
