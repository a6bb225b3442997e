"""A pack: a folder of plain files, each read when it is first needed."""

import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from harness.errors import HarnessError, suggestion
from harness.packs.locations import shipped
from harness.packs.prompts import Prompt
from harness.packs.settings import PackSettings
from harness.runs.files import explain
from harness.runs.records import content_hash

SETTINGS_FILE = "pack.toml"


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
