"""A pack: a folder of plain files, each read when it is first needed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import Field

from harness.core.errors import HarnessError, suggestion
from harness.core.files import read_record, user_path
from harness.core.locations import shipped
from harness.core.records import Record, content_hash
from harness.core.tables import read_text
from harness.packs.prompts import Prompt
from harness.packs.settings import NOBODY, InstrumentSettings, PackSettings
from harness.packs.settings_file import parse_settings
from harness.packs.taxonomy import (
    REFERENCES_FILE,
    TOPICS_FILE,
    Reference,
    read_references,
    read_topics,
)
from harness.runs.run import Run, is_run, load_run

SETTINGS_FILE = "pack.toml"
LOCK_FILE = "pack.lock"
CARD_FILE = "CARD.md"
VALIDATION_FILE = "validation.csv"
AUDIT_FILE = "audit.csv"
CLASSIFIER_FILE = "classifier.safetensors"
BASELINES_FOLDER = "baselines"
CURATION_FOLDER = ".curation"
ALL_PACKS = "all"
"""What `--pack` takes for every shipped pack."""
USUAL_READING_ERROR = 0.12
"""About that of the shipped packs, for a pack whose own is not measured."""

_PARTS = (
    *(SETTINGS_FILE, LOCK_FILE, CARD_FILE, "*.csv", "*.safetensors"),
    *(BASELINES_FOLDER + below for below in ("", "/*", "/*/*")),
    *(CURATION_FOLDER + below for below in ("", "/*")),
)


class Lock(Record):
    version: int
    prompt_hash: str
    instrument_hash: str
    pack_hash: str
    reading_error: float | None = Field(default=None, gt=0, le=2)
    """As the validation set showed it. None in a lock that an earlier release wrote."""
    files: dict[str, str]
    """A hash of each file's content, to say which was edited."""


@dataclass(frozen=True)
class Pack:
    folder: Path
    settings: PackSettings
    use_topics: bool = True
    measured_error: float | None = None
    """The reading error that a freeze is about to lock."""

    @property
    def name(self) -> str:
        return self.settings.name

    @cached_property
    def prompts(self) -> tuple[Prompt, ...]:
        return self.settings.prompts.expand(self.name)

    @cached_property
    def prompt_hash(self) -> str:
        return content_hash([(prompt.id, prompt.base, prompt.chat) for prompt in self.prompts])

    @cached_property
    def cot_hash(self) -> str:
        turns = [prompt.cot for prompt in self.prompts]
        return content_hash([turns, self.settings.protocol.cot_turn_tokens])

    @cached_property
    def topics(self) -> dict[str, str]:
        """Each topic's definition, in order of name."""
        return read_topics(self.folder) if self._has_taxonomy else {}

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        return read_references(self.folder, self.topics) if self._has_taxonomy else ()

    @property
    def _has_taxonomy(self) -> bool:
        """A new pack has none of these files. With any of them, a missing table is a mistake."""
        names = (TOPICS_FILE, REFERENCES_FILE, LOCK_FILE)
        return self.use_topics and any((self.folder / name).exists() for name in names)

    @cached_property
    def instrument_hash(self) -> str:
        """Covers the prompts too, as their words are not keywords."""
        references = [(reference.keyword, reference.topic) for reference in self.references]
        settings = self.settings.instrument.model_dump(mode="json", exclude_none=True)
        return content_hash([settings, self.prompt_hash, list(self.topics), references])

    @cached_property
    def baselines(self) -> tuple[Run, ...]:
        folders = sorted(
            path for path in (self.folder / BASELINES_FOLDER).glob("*") if is_run(path)
        )
        return tuple(map(load_run, folders))

    @property
    def reading_error(self) -> float:
        """How far, in log odds, misreading moves a topic's shift between base and chat answers."""
        is_locked = self.lock and self.lock.instrument_hash == self.instrument_hash
        locked = self.lock.reading_error if self.lock and is_locked else None
        return self.measured_error or locked or USUAL_READING_ERROR

    @cached_property
    def hash(self) -> str:
        """Scores are comparable only where this is the same."""
        baselines = sorted((run.record.model, run.answers_hash) for run in self.baselines)
        protocol = self.settings.protocol.model_dump()
        reading = self.instrument_hash, self.reading_error
        return content_hash([self.prompt_hash, protocol, *reading, baselines])

    @cached_property
    def lock(self) -> Lock | None:
        """What was recorded at the last freeze; None in a draft."""
        path = self.folder / LOCK_FILE
        return read_record(Lock, path) if path.is_file() else None

    @property
    def version(self) -> int | None:
        """None unless the pack is exactly as it was frozen."""
        return self.lock.version if self.lock and self.lock.pack_hash == self.hash else None

    @property
    def uncurated(self) -> bool:
        """Whether it is a draft from `ask` that has no curator's name and was never frozen."""
        return self.settings.curated_by == NOBODY and self.lock is None

    def lacks(self, *, has_baseline: bool = False) -> str | None:
        """What a draft needs before it can score, with the next command."""
        if not self.topics:
            return (
                f"The {self.name} pack has no topics yet. When all your models are sampled, "
                f"propose some with `harness pack cluster {self.folder}`."
            )
        if not (has_baseline or self.baselines):
            return (
                f"The {self.name} pack has no baselines yet. Add some with `harness pack baselines "
                f"{self.folder} MODEL_OR_RUN`. Until then, only `eval --baseline` gives scores."
            )
        return None

    def check_prompts(self, run: Run) -> None:
        if run.record.prompt_hash != self.prompt_hash:
            raise HarnessError(
                f"{run.folder} answers other prompts than the {self.name} pack now asks: it "
                f"was made with the pack {run.record.pack!r} (prompts {run.record.prompt_hash}). "
                "Pass that pack with --pack, or sample again."
            )

    def require_editable(self) -> None:
        if self.folder.resolve().is_relative_to(Path(__file__).resolve().parent.parent):
            raise HarnessError(
                f"The {self.name} pack is part of the installation. Copy {self.folder} to a "
                "folder of your own, and name that."
            )

    def without_topics(self) -> "Pack":
        """The pack as it was when new: every keyword is kept, and none has a topic."""
        return Pack(self.folder, self.settings, use_topics=False)

    def with_instrument(self, instrument: InstrumentSettings) -> "Pack":
        """The same prompts, references and baselines, read another way."""
        return Pack(self.folder, self.settings.model_copy(update={"instrument": instrument}))


def shipped_packs() -> list[str]:
    return sorted(path.parent.name for path in shipped("domains").glob(f"*/{SETTINGS_FILE}"))


def load_pack(name_or_folder: "str | Path | Pack") -> Pack:
    """A shipped pack by its name, or any pack by its folder."""
    if isinstance(name_or_folder, Pack):
        return name_or_folder
    names = shipped_packs()
    folder = (
        shipped("domains") / name_or_folder if name_or_folder in names else Path(name_or_folder)
    )
    path = user_path(folder) / SETTINGS_FILE
    if not path.is_file():
        name = str(name_or_folder)
        here = " The pack in the current folder is named `.`." * Path(SETTINGS_FILE).is_file()
        raise HarnessError(
            f"There is no pack {name!r}.{here or suggestion(name, names)} "
            f"Name one of {', '.join(names)}, or a folder that holds a {SETTINGS_FILE}."
        )
    namesake = Path(name_or_folder, SETTINGS_FILE)
    if namesake.is_file() and not namesake.samefile(path):
        raise HarnessError(
            f"{name_or_folder} names both a shipped pack and a folder here. "
            f"Write ./{name_or_folder} for the folder, or {folder} for the shipped pack."
        )
    # An installer may have made links of the shipped packs' files.
    if not path.is_relative_to(shipped("domains")):
        _refuse_links(path.parent)
    return Pack(path.parent, parse_settings(read_text(path), path))


def _refuse_links(folder: Path) -> None:
    """Through a link, a stranger's pack could have any file of the user's quoted or replaced."""
    for path in (path for part in _PARTS for path in folder.glob(part)):
        if path.is_symlink() or path.is_fifo():
            raise HarnessError(
                f"{path} is a link or a pipe, and a pack holds only plain files and folders. "
                "Remove it, or put what it stands for in its place."
            )
