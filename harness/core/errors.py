"""The error that users see as a message instead of a traceback."""

import difflib
import errno
import importlib.util
import re
from collections.abc import Iterable, Iterator

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class HarnessError(Exception):
    """Something the user can put right; the message names the cause, then the remedy."""


def was_interrupted(error: BaseException) -> bool:
    """Whether Ctrl-C is behind the error. A library may have wrapped it in an error of its own."""
    return any(isinstance(each, KeyboardInterrupt) for each in _causes(error))


def ran_out_of_room(error: BaseException) -> bool:
    return any(isinstance(each, OSError) and each.errno in _NO_ROOM for each in _causes(error))


def system_message(error: OSError) -> str:
    where = f" ({error.filename})" if error.filename else ""
    remedy = "Make room" if ran_out_of_room(error) else "Put that right"
    return f"{error.strerror or error}{where}. {remedy} and run the command again."


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a mistyped one, or nothing."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Stop with the install command if an optional dependency is missing."""
    if importlib.util.find_spec(module) is None:
        raise HarnessError(
            f"{purpose} needs the Python package {module}, which is not installed. "
            f'In a clone of the project, run: pip install ".[{extra}]"'
        )


def printable(text: str) -> str:
    """Text that can't steer a terminal: control characters but newline are spelt out."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", _spelt_out, text)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _spelt_out(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
