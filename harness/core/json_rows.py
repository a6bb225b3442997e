"""The rows of a JSON or JSON Lines file, read without holding all of it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import MAX_FILE_BYTES
from harness.core.rows import Damaged, Row, check_text, named_row, refuse_repeats

_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")


def json_rows(path: Path, lines: Iterator[str], damaged: Damaged) -> Iterator[Row]:
    """Objects one after another, or in one list, however they are laid out on lines."""
    text, place, line = "", 0, 1

    def go_to(new: int) -> None:
        nonlocal place, line
        place, line = new, line + text.count("\n", place, new)

    def read_on() -> bool:
        """Double the text in hand, or a long object would be parsed anew for each line."""
        nonlocal text, place
        pieces, wanted = [text[place:]], len(text) - place
        for piece in lines:
            pieces.append(piece)
            if (wanted := wanted - len(piece)) <= 0:
                break
        if len(pieces) > 1:
            text, place = "".join(pieces), 0
        return len(pieces) > 1

    while place < len(text) or read_on():
        go_to(_BETWEEN_OBJECTS.match(text, place).end())  # type: ignore[union-attr]
        if place == len(text):
            continue
        where = f"{path}, line {line}"
        try:
            row, end = _json_row(text, place, where)
        except HarnessError as error:
            may_go_on = _only_unfinished(text, error) and len(text) - place < MAX_FILE_BYTES
            if may_go_on and read_on():
                continue
            damaged(error)
            while (end := text.find("\n", place)) < 0:
                go_to(len(text))
                if not read_on():
                    return
        else:
            yield row
        go_to(end)


def _json_row(text: str, start: int, where: str) -> tuple[Row, int]:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(cells := dict(pairs)) < len(pairs):
            refuse_repeats([name for name, _ in pairs], where)
        return cells

    try:
        value, end = json.JSONDecoder(object_pairs_hook=once_each).raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or too long").removesuffix(" at")
        raise HarnessError(f"{where} is not valid JSON ({cause}).") from error
    if not isinstance(value, dict):
        raise HarnessError(f'{where} is not a JSON object such as {{"text": "..."}}.')
    check_text(text[start:end], where)
    return named_row(where, value), end


def _only_unfinished(text: str, error: HarnessError) -> bool:
    """Whether more text could cure the error. No JSON token spans lines, so a newline says no."""
    cause = error.__cause__
    return isinstance(cause, json.JSONDecodeError) and text.find("\n", cause.pos) < 0
