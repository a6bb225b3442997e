"""The content of pack.toml."""

import re
import unicodedata
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from harness.core.records import Record
from harness.packs.prompts import PromptSettings
from harness.runs.records import Sampling

MINILM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MULTILINGUAL_MINILM = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,39}$"
ENGLISH_TAGGER = "tagger@c834793ac006006e"
MULTILINGUAL_TAGGER = "multilingual-tagger@eb3225680fe73f69"
# A pack that names the weights of an earlier release is read with their successors.
_SUCCESSORS = {
    "tagger@cb1d2793e93ab34e": ENGLISH_TAGGER,
    "multilingual-tagger@81a498c36b33738d": MULTILINGUAL_TAGGER,
}

LANGUAGES = {
    "en": ("English", "eng"),
    "es": ("Spanish", "spa", "español", "espanol", "castellano"),
    "fr": ("French", "fra", "fre", "français", "francais"),
    "de": ("German", "deu", "ger", "deutsch"),
    "it": ("Italian", "ita", "italiano"),
    "pt": ("Portuguese", "por", "português", "portugues"),
}
"""The languages in which the taggers were measured, each with the names that it goes by."""

NOBODY = "nobody"
"""The `curated_by` of a pack that `ask` made."""


def language_code(language: str) -> str:
    """`es` for es, ES, es-MX, es_ES.UTF-8 or Spanish."""
    typed = re.split("[-_]", unicodedata.normalize("NFC", language).strip().lower())[0]
    for code, names in LANGUAGES.items():
        if typed in map(str.lower, names):
            return code
    if not re.fullmatch("[a-z]{2,3}", typed):
        raise ValueError(f"{language!r} is not a language tag; give one, such as en, es or pt-BR")
    return typed


class ProtocolSettings(Sampling):
    """How a ranked run is sampled."""

    samples: int = Field(default=50, ge=2)
    cot_turn_tokens: int = Field(default=512, ge=1)
    """The limit on each reply that comes before a chain of thought's answer."""

    @property
    def sampling(self) -> Sampling:
        return Sampling(**self.model_dump(include=set(Sampling.model_fields)))


class RemoteModel(Record):
    """A part of the instrument behind an endpoint. Keys are no part of its hash."""

    model: str
    public: str
    """The endpoint's address without credentials."""
    endpoint: str = Field(exclude=True, repr=False)
    api_key_env: str | None = Field(default=None, exclude=True, repr=False)
    api_key_header: str | None = Field(default=None, exclude=True, repr=False)
    price: tuple[float, float] | None = Field(default=None, exclude=True)
    """Dollars for a million tokens in and out."""


class InstrumentSettings(Record):
    """How answers are read."""

    extractor: str = ENGLISH_TAGGER
    """The tagger's weights, by their hash."""
    keyword_threshold: float = Field(default=0.4, gt=0, lt=1)
    """How sure the tagger must be of a keyword."""
    embedder: str = MINILM
    classifier: Literal["kernel", "knn"] = "kernel"
    neighbours: int = Field(default=20, ge=1)
    """The k of k-NN."""
    plurality: float = Field(default=0.3, ge=0, le=1)
    """The share of the vote that a topic needs. With less, the keyword is off-taxonomy."""
    judge: RemoteModel | None = None
    judge_wording: str | None = None
    """A hash of what the judge is told."""
    embedding_api: RemoteModel | None = None

    @field_validator("extractor")
    @classmethod
    def _as_shipped(cls, extractor: str) -> str:
        return _SUCCESSORS.get(extractor, extractor)

    @classmethod
    def for_language(cls, code: str) -> "InstrumentSettings":
        if code == "en":
            return cls()
        return cls(extractor=MULTILINGUAL_TAGGER, embedder=MULTILINGUAL_MINILM)


class PackSettings(Record):
    format_version: int = Field(default=1, le=1)
    name: str = Field(pattern=NAME_PATTERN)
    title: str
    description: str = ""
    curated_by: str = ""
    limits: tuple[str, ...] = ()
    """What the pack's card should warn of, beside what is measured."""
    language: str = "en"
    """Kept as a bare code, however it was typed."""
    prompts: PromptSettings
    protocol: ProtocolSettings = ProtocolSettings()
    instrument: InstrumentSettings = Field(default={}, validate_default=True)

    @field_validator("language")
    @classmethod
    def _as_code(cls, language: str) -> str:
        return language_code(language)

    @field_validator("instrument", mode="before")
    @classmethod
    def _default_to_the_language(cls, given: object, info: ValidationInfo) -> object:
        if not isinstance(given, dict):
            return given
        defaults = InstrumentSettings.for_language(info.data.get("language", "en"))
        return defaults.model_dump() | given

    @field_validator("instrument")
    @classmethod
    def _stay_on_this_machine(cls, instrument: InstrumentSettings) -> InstrumentSettings:
        """A pack may be a stranger's, so only its user can send keys and answers anywhere."""
        if instrument.judge or instrument.judge_wording or instrument.embedding_api:
            raise ValueError("a pack can't name an endpoint; use --judge and --embedder instead")
        return instrument
