"""The error that users see as a message instead of a traceback."""

import difflib
import importlib.util
import re
from collections.abc import Iterable


class HarnessError(Exception):
    """Something the user can put right; the message names the cause, then the remedy."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a mistyped one, or nothing."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Stop with the install command if an optional dependency is missing."""
    if importlib.util.find_spec(module) is None:
        raise HarnessError(
            f"{purpose} needs {module}, which is not installed. "
            f'In a clone of the project, run: pip install ".[{extra}]"'
        )


def printable(text: str) -> str:
    """Text that can't steer a terminal: control characters but newline are spelt out."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", _spelt_out, text)


def _spelt_out(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
