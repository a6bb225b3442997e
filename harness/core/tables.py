"""Reading the tables that people make: CSV as spreadsheets save it, and JSON Lines."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import MAX_FILE_BYTES, read_bounded

# The first is in no file: under a header of one column, a comma is just text.
_DELIMITERS = "\x1f,;\t|"
_HEADER_WITHIN_LINES = 20
_FORMULA = re.compile(r"'*\s*[-=+@\uff0d\uff1d\uff0b\uff20]")

csv.field_size_limit(MAX_FILE_BYTES)


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    """The file and line, for messages."""
    cells: dict[str, Any]
    """Keyed by column names in lower case, with underscores for spaces, or else as column_3."""


def guarded(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with every kind of line end as \\n."""
    try:
        text = read_bounded(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise HarnessError(
            f"{path} is not UTF-8 text (byte {error.start + 1} isn't). "
            'Save it as UTF-8; spreadsheets call that "CSV UTF-8".'
        ) from error
    if "\0" in text:
        raise HarnessError(f"{path} is not UTF-8 text: it holds zero bytes. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text)


def read_table(path: Path, columns: Collection[str]) -> list[Row]:
    """The rows of a JSON Lines file, or of a CSV file whose header has these columns."""
    text = read_text(path)
    rows = parse_table(path, text, columns, _HEADER_WITHIN_LINES)
    if rows is None:
        first = text.strip().partition("\n")[0][:80]
        raise HarnessError(
            f"{path} should be CSV or JSON Lines with {' and '.join(map(repr, columns))}, "
            "but has no such header. " + (f"It starts with {first!r}." if first else "It is empty.")
        )
    return rows


def parse_table(
    path: Path, text: str, columns: Collection[str], header_within: int = 1
) -> list[Row] | None:
    """As `read_table`, but None for text that is neither."""
    if re.match(r'\s*(\[\s*)?\{\s*"', text) or (path.suffix.lower() == ".jsonl" and text.strip()):
        return list(_json_rows(path, text))
    lines = io.StringIO(text).readlines()
    # A title, a note or a spreadsheet's "sep=" may stand above the header.
    for skipped, line in enumerate(lines[:header_within]):
        for delimiter in _DELIMITERS:
            header = [_column_name(cell) for cell in next(_reader([line], delimiter), [])]
            if set(columns) <= set(header):
                return list(_csv_rows(path, lines, skipped, delimiter, header))
    return None


def _column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _is_header(cells: list[str], header: list[str]) -> bool:
    return len(cells) == len(header) and all(map(str.__eq__, map(_column_name, cells), header))


def _reader(lines: Sequence[str], delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _csv_rows(
    path: Path, lines: list[str], skipped: int, delimiter: str, header: list[str]
) -> Iterator[Row]:
    named = max(place for place, name in enumerate(header, 1) if name)
    columns = [name or f"column_{place}" for place, name in enumerate(header[:named], 1)]
    _refuse_repeats(columns, f"{path}, line {skipped + 1}")
    reader = _reader(lines[skipped + 1 :], delimiter, strict=True)
    while True:
        where = f"{path}, line {skipped + 2 + reader.line_num}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise HarnessError(
                f"{where}: a quotation mark is unclosed or out of place ({error}). "
                "Put the cell in quotation marks and double those inside it."
            ) from error
        if cells is None:
            return
        if not "".join(cells).strip() or _is_header(cells, header):
            continue
        if "".join(cells[named:]).strip() or len(cells) < named:
            raise HarnessError(
                f"{where} has {len(cells)} cells, and the header has {named}. "
                f"Give every column a cell, and quote any that holds {delimiter!r}."
            )
        yield Row(where, dict(zip(columns, cells, strict=False)))


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    """Objects one after another, or in one list, however they are laid out on lines."""
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,\[\]\ufeff]*")
    position, line = 0, 1
    while (skip := gap.match(text, position)) and (start := skip.end()) < len(text):
        line += text.count("\n", position, start)
        where = f"{path}, line {line}"
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too deep or too long")
            raise HarnessError(f"{where} is not valid JSON ({cause}).") from error
        if not isinstance(value, dict):
            raise HarnessError(f'{where} is not a JSON object such as {{"text": "..."}}.')
        line += text.count("\n", start, position)
        _refuse_repeats([_column_name(name) for name in value], where)
        yield Row(where, {_column_name(name): cell for name, cell in value.items()})


def _refuse_repeats(names: list[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise HarnessError(f"{where} names the column {repeated[0]!r} twice. Remove one.")
