"""A pack: a folder of plain files, each read when it is first needed."""

import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from harness.errors import HarnessError, suggestion
from harness.packs.locations import shipped
from harness.packs.prompts import Prompt
from harness.packs.settings import InstrumentSettings, PackSettings
from harness.packs.taxonomy import Reference, read_references, read_topics
from harness.runs.files import explain, read_record
from harness.runs.records import Record, content_hash
from harness.runs.run import Run, is_run, load_run

SETTINGS_FILE = "pack.toml"
LOCK_FILE = "pack.lock"
BASELINES_FOLDER = "baselines"


class Lock(Record):
    version: int
    prompt_hash: str
    instrument_hash: str
    pack_hash: str
    files: dict[str, str]
    """A hash of each file's content, to say which was edited."""


@dataclass(frozen=True)
class Pack:
    folder: Path
    settings: PackSettings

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
        return read_topics(self.folder)

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        return read_references(self.folder, self.topics)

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

    @cached_property
    def hash(self) -> str:
        """Scores are comparable only where this is the same."""
        baselines = sorted((run.record.model, run.answers_hash) for run in self.baselines)
        protocol = self.settings.protocol.model_dump()
        return content_hash([self.prompt_hash, protocol, self.instrument_hash, baselines])

    @cached_property
    def lock(self) -> Lock | None:
        """What was recorded at the last freeze; None in a draft."""
        path = self.folder / LOCK_FILE
        return read_record(Lock, path) if path.is_file() else None

    @property
    def version(self) -> int | None:
        """None unless the pack is exactly as it was frozen."""
        return self.lock.version if self.lock and self.lock.pack_hash == self.hash else None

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
    path = folder.expanduser() / SETTINGS_FILE
    if not path.is_file():
        name = str(name_or_folder)
        raise HarnessError(
            f"There is no pack {name!r}.{suggestion(name, names)} "
            f"Name one of {', '.join(names)}, or a folder that holds a {SETTINGS_FILE}."
        )
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Pack(path.parent, PackSettings.model_validate(content))
    except ValidationError as error:
        raise HarnessError(f"{path} is not valid: {explain(error)}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HarnessError(f"{path} is not TOML saved as UTF-8: {error}.") from error
