"""A row of a table, whatever kind of file it came from."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

from harness.core.errors import HarnessError

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_SAVE_AS_UTF8 = 'Save it as UTF-8; spreadsheets call that "CSV UTF-8".'


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    """The file and line, for messages."""
    cells: dict[str, Any]
    """Keyed by column names in lower case, with underscores for spaces, or else as column_3."""


Damaged = Callable[[HarnessError], None]
"""Is told of each row that can't be read. If it returns, reading goes on."""


def refuse(error: HarnessError) -> NoReturn:
    raise error


@lru_cache(maxsize=1024)
def column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def named_row(where: str, cells: dict[Any, Any]) -> Row:
    row = Row(where, {column_name(str(name)): cell for name, cell in cells.items()})
    if len(row.cells) < len(cells):
        refuse_repeats([column_name(str(name)) for name in cells], where)
    return row


def refuse_repeats(names: Iterable[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise HarnessError(f"{where} names the column {repeated[0]!r} twice. Remove one.")


def check_text(text: str, where: object) -> None:
    if _NOT_TEXT.search(text):
        raise HarnessError(f"{where} is not UTF-8 text. {_SAVE_AS_UTF8}")
