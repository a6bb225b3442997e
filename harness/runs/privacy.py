"""Finding keys, addresses and local paths in what is about to be published."""

import re
from collections.abc import Iterator

from pydantic import JsonValue

_REMOVED = "(removed)"
_KEY = "a key"
_KEY_FIELD = re.compile(
    r"(?i)api[-_]?key|authori[sz]ation|password|secret|^((access|auth|hf)[-_])?token$"
)
_PATTERNS = {
    _KEY: re.compile(
        r"(?<![\w-])(sk-[\w-]{10,}|(hf|gsk|xai|ghp|nvapi)[-_][A-Za-z0-9]{20,}"
        r"|AIza[\w-]{30,}|AKIA[A-Z0-9]{16}|Bearer \S{8,})"
    ),
    "an address": re.compile(
        r"(?i)(?<![\w.+-])([a-z][\w.+-]*://|localhost\b|\d{1,3}(\.\d{1,3}){3}[:/]"
        r"|(10|127|172|192)(\.\d{1,3}){3}\b|[\w.-]+\.(internal|local|lan|corp)(?![\w-])"
        r"|[\w.-]+\.[a-z]{2,}:\d{2,5}(?![\w.-]))\S*"
    ),
    "a local path": re.compile(
        r"(?<![^\s\"'=(,:])((~\w*|\.{0,2})/\.*\w|([A-Za-z]:)?\\|[A-Z]:/)\S*"
    ),
}
# A folder's name may hold one space between words, and a sentence may follow the path.
_PARENTS = re.compile(r"(?<![^\s\"'=(`])([A-Za-z]:)?[/\\]([^\s/\\]+( [^\s/\\]+)?[/\\])+")


def private_parts(content: JsonValue, field: str = "") -> Iterator[tuple[str, str]]:
    """Each field that holds something private, and what kind of thing. Never the thing itself."""
    if isinstance(content, str):
        kind = next((kind for kind, found in _PATTERNS.items() if found.search(content)), None)
        if kind:
            yield field, kind
    elif isinstance(content, list):
        for item in content:
            yield from private_parts(item, field)
    elif isinstance(content, dict):
        for name, value in content.items():
            if _KEY_FIELD.search(name):
                yield field, _KEY
            yield from private_parts([name, value], field or name)


def without_parents(message: str) -> str:
    """A message in which each absolute path is cut to its last part."""
    return _PARENTS.sub("", message)


def redacted_text(text: str) -> str:
    for pattern in _PATTERNS.values():
        text = pattern.sub(_REMOVED, text)
    return text


def redacted(content: JsonValue) -> JsonValue:
    """The same with nothing left for `private_parts` to find."""
    if isinstance(content, str):
        return redacted_text(content)
    if isinstance(content, list):
        return list(map(redacted, content))
    if isinstance(content, dict):
        return {
            name: redacted(value)
            for name, value in content.items()
            if redacted(name) == name and not _KEY_FIELD.search(name)
        }
    return content
