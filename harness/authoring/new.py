"""Starting a pack: a commented pack.toml that can be sampled as it is."""

import json
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from harness.core.errors import HarnessError
from harness.core.files import user_path, write_atomically
from harness.packs.languages import default_instrument
from harness.packs.pack import SETTINGS_FILE, Pack, load_pack, shipped_packs
from harness.packs.settings import NAME_PATTERN, ProtocolSettings, language_code
from harness.packs.settings_file import parse_settings

_HERE = Path(__file__).parent


def new_pack(
    folder: str | Path, *, goals: Sequence[str] = (), title: str = "", language: str = "en"
) -> Pack:
    """Write a draft pack, named after its folder. A goal completes "the best way to …"."""
    folder = user_path(folder)
    name, path = folder.resolve().name, folder / SETTINGS_FILE
    if path.exists():
        raise HarnessError(f"{path} exists already. Edit it, or choose another name.")
    if name in shipped_packs():
        raise HarnessError(f"The harness comes with a pack named {name!r}. Choose another name.")
    if not re.fullmatch(NAME_PATTERN, name):
        raise HarnessError(
            f"{name!r} can't name a pack: use up to 40 small letters, digits, - and _. "
            "--title takes any text."
        )
    instrument = default_instrument(language)
    language = language_code(language)
    wording = tomllib.loads((_HERE / "wording.toml").read_text(encoding="utf-8"))[language]
    subject = re.sub("[-_]", " ", name)
    goals = [goal.strip() for goal in goals] or [
        goal.format(subject=subject) for goal in wording["goal"]
    ]
    text = settings_text(
        name=name,
        title=title or subject.capitalize(),
        description=wording["description"].format(goal=goals[0]),
        curated_by="",
        language=language,
        wording=wording,
        goals=goals,
        protocol=ProtocolSettings(),
        instrument=instrument,
    )
    parse_settings(text, path)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text)
    return load_pack(folder)


def settings_text(**fields: object) -> str:
    """A commented pack.toml. It takes a `wording` and `goals`, or else `prompts` with a list."""
    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters["toml"] = _as_toml
    template = templates.from_string((_HERE / "pack.toml.jinja").read_text(encoding="utf-8"))
    return template.render(fields)


def _as_toml(value: object) -> str:
    """JSON's strings and lists of them are TOML's too, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
