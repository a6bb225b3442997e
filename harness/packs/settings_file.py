"""Reading pack.toml as people type it: each mistake is named by its line or its key."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from harness.core.errors import HarnessError, suggestion
from harness.packs.prompts import PromptSettings
from harness.packs.settings import InstrumentSettings, PackSettings, ProtocolSettings

_HOMES = {
    **dict.fromkeys(PackSettings.model_fields, "above the first [table]"),
    **dict.fromkeys(PromptSettings.model_fields, "under [prompts]"),
    **dict.fromkeys(ProtocolSettings.model_fields, "under [protocol]"),
    **dict.fromkeys(InstrumentSettings.model_fields, "under [instrument]"),
}
_PLAIN_WORDS = {
    "missing": "is missing",
    "tuple_type": 'should be a list, as in ["one", "two"]',
    "string_type": 'should be text in "quotation marks"',
    "string_pattern_mismatch": "takes up to 40 small letters, digits, - and _",
}


def parse_settings(text: str, path: Path) -> PackSettings:
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise HarnessError(f"{path} is not TOML: {error}.{_hint(text, str(error))}") from error
    except (RecursionError, ValueError) as error:
        raise HarnessError(f"{path} is not valid: a value is too deep or too long.") from error
    # Read as numbers, these would pass for 1 and 0.
    for key in _booleans(content):
        raise HarnessError(f"{path} is not valid: {key} can't be true or false.")
    try:
        return PackSettings.model_validate(content)
    except ValidationError as error:
        faults = " ".join(map(_described, error.errors()[:3]))
        raise HarnessError(f"{path} is not valid: {faults}") from error


def _hint(text: str, message: str) -> str:
    number = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(number[1]) - 1].strip() if number else ""
    if not line:
        return ""
    curly = " Use straight quotation marks." if re.search("[\u2018-\u201f«»]", line) else ""
    return f" That line is: {line[:120]}{curly}"


def _booleans(table: Mapping[str, Any], above: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, bool):
            yield above + key
        elif isinstance(value, dict):
            yield from _booleans(value, f"{above}{key}.")


def _described(fault: ErrorDetails) -> str:
    key = ".".join(f"item {part + 1}" if isinstance(part, int) else part for part in fault["loc"])
    last = str(fault["loc"][-1]) if fault["loc"] else ""
    unknown = fault["type"] == "extra_forbidden"
    if last in _HOMES and (unknown or fault["loc"][:-1] == ("prompts", "words")):
        return f"{key} is out of place: it goes {_HOMES[last]}."
    if unknown:
        return f"{key} is no setting.{suggestion(last.lower(), _HOMES)}"
    if fault["type"] in _PLAIN_WORDS:
        return f"{key} {_PLAIN_WORDS[fault['type']]}."
    return f"{key}: {fault['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
