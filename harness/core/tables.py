"""Reading the tables that people make, a row at a time: CSV as spreadsheets save it, and JSON."""

import csv
import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn

from rapidfuzz import fuzz

from harness.core.errors import HarnessError
from harness.core.files import MAX_FILE_BYTES, read_bounded

MAX_ROWS = 1_000_000
"""In a table that is held whole."""

# The first is in no file: under a header of one column, a comma is just text.
_DELIMITERS = "\x1f,;\t|"
_HEADER_WITHIN_LINES = 20
_PIECE_CHARACTERS = 2**22
_ALIKE_PERCENT = 70
_FORMULA = re.compile(r"'*\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")
_SAVE_AS_UTF8 = 'Save it as UTF-8; spreadsheets call that "CSV UTF-8".'


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    """The file and line, for messages."""
    cells: dict[str, Any]
    """Keyed by column names in lower case, with underscores for spaces, or else as column_3."""


@dataclass(frozen=True, slots=True)
class Header:
    above: tuple[str, ...]
    """A title, a note or a spreadsheet's "sep=" may stand there."""
    delimiter: str
    typed: tuple[str, ...]

    @property
    def columns(self) -> list[str]:
        """The keys of each row's cells."""
        names = [column_name(cell) for cell in self.typed]
        named = max(place for place, name in enumerate(names, 1) if name)
        return [name or f"column_{place}" for place, name in enumerate(names[:named], 1)]


Damaged = Callable[[HarnessError], None]
"""Is told of each row that can't be read. If it returns, reading goes on."""


def refuse(error: HarnessError) -> NoReturn:
    raise error


def guarded(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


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


def file_kind(path: Path) -> str:
    """Its suffix, under any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with every kind of line end as \\n."""
    text = read_bounded(path).decode("utf-8-sig", "surrogateescape")
    _check_text(text, path)
    return re.sub(r"\r\n?", "\n", text)


def read_table(path: Path, columns: Collection[str]) -> list[Row]:
    """The rows of a JSON Lines file, or of a CSV file whose header has these columns."""
    rows = list(islice(stream_table(path, [columns]), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise HarnessError(f"{path} holds more than the limit of {MAX_ROWS:,} rows. Split it.")
    return rows


def stream_table(
    path: Path,
    headers: Sequence[Collection[str]],
    *,
    limit: int | None = MAX_FILE_BYTES,
    damaged: Damaged = refuse,
    plain: bool = False,
    remedy: str = "",
) -> Iterator[Row]:
    """The rows of JSON, or of CSV whose header has the columns of one of these `headers`.

    With `plain`, a file that starts as neither gives each line under the first of those columns.
    """
    lines = _lines(path, limit)
    head = list(islice(lines, _HEADER_WITHIN_LINES))
    start = "".join(head).lstrip()[:1000]
    _check_text(start.partition("\n")[0], path)
    if re.match(r'(\[\s*)?\{\s*"', start) or (file_kind(path) == ".jsonl" and start):
        # Only in JSON Lines is it known where the row after a damaged one starts.
        one_document = re.match(r"\[|\{\s*\n", start)
        return _json_rows(path, chain(head, lines), refuse if one_document else damaged)
    if header := find_header(head[:1], headers[:1]) if plain else find_header(head, headers):
        return _csv_rows(path, chain(head[len(header.above) + 1 :], lines), header, damaged)
    if plain:
        return _plain_rows(path, chain(head, lines), next(iter(headers[0])))
    first = start.partition("\n")[0][:80]
    raise HarnessError(
        f"{path} should be CSV or JSON Lines with {' and '.join(map(repr, headers[0]))}, but has "
        "no such header. " + (f"It starts with {first!r}.{remedy}" if first else "It is empty.")
    )


def find_header(lines: Sequence[str], headers: Sequence[Collection[str]]) -> Header | None:
    """The first of a CSV file's lines that has the columns of one of these `headers`."""
    for skipped, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in _DELIMITERS:
            typed = _next_cells(_reader([line], delimiter)) or []
            if any(set(columns) <= set(map(column_name, typed)) for columns in headers):
                return Header(tuple(lines[:skipped]), delimiter, tuple(typed))
    return None


def _lines(path: Path, limit: int | None) -> Iterator[str]:
    """A very long line comes in pieces. Bytes that aren't UTF-8 are left for `_check_text`."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        stored, read = path.stat().st_size, 0
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            for line in iter(partial(file.readline, _PIECE_CHARACTERS), ""):
                read += len(line)
                if limit and max(stored, read) > limit:
                    raise HarnessError(f"{path} holds more than the limit of {limit >> 20} MB.")
                yield line
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise HarnessError(f"Cannot read {path}: {cause}.") from error


def _check_text(text: str, where: object) -> None:
    if _NOT_TEXT.search(text):
        raise HarnessError(f"{where} is not UTF-8 text. {_SAVE_AS_UTF8}")


def _plain_rows(path: Path, lines: Iterable[str], column: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            _check_text(line, where := f"{path}, line {number}")
            yield Row(where, {column: line.removesuffix("\n")})


def _is_header(cells: list[str], header: list[str]) -> bool:
    spelt = map(column_name.__wrapped__, cells)  # Answers don't belong in its cache.
    return len(cells) == len(header) and all(map(str.__eq__, spelt, header))


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _next_cells(reader: Iterator[list[str]]) -> list[str] | None:
    """The limit on a cell's size is the whole process's, so it is lifted for one row at a time."""
    usual = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        return next(reader, None)
    finally:
        csv.field_size_limit(usual)


def _csv_rows(path: Path, lines: Iterable[str], header: Header, damaged: Damaged) -> Iterator[Row]:
    columns, delimiter, above = header.columns, header.delimiter, len(header.above) + 1
    named, headings = len(columns), [column_name(cell) for cell in header.typed]
    refuse_repeats(columns, f"{path}, line {above}")
    spanned: list[str] = []

    def noted(line: str) -> str:
        spanned.append(line)
        return line

    reader = _reader(map(noted, lines), delimiter, strict=True)
    while True:
        first = above + 1 + reader.line_num
        where = f"{path}, line {first}"
        spanned.clear()
        try:
            cells = _next_cells(reader)
        except csv.Error as error:
            # Where the next row starts is anyone's guess, so reading can't go on.
            raise HarnessError(
                f"{where}: a quotation mark is unclosed or out of place ({error}). "
                "Put the cell in quotation marks and double those inside it."
            ) from error
        if cells is None:
            return
        if not "".join(cells).strip() or _is_header(cells, headings):
            continue
        if len(spanned) > 1 and _swallows_rows(spanned, cells[:named], delimiter):
            raise HarnessError(
                f"{where}: a quotation mark opens a cell that runs on to line "
                f"{first + len(spanned) - 1}, over what look like other rows. If they are, put "
                "each cell that has a quotation mark in quotation marks, and double those inside "
                "it. If it is all one cell, save the table as JSON Lines."
            )
        try:
            _check_text("".join(spanned), where)
            if "".join(cells[named:]).strip() or len(cells) < named:
                raise HarnessError(
                    f"{where} has {len(cells)} cells, and the header has {named}. "
                    f"Give every column a cell, and quote any that holds {delimiter!r}."
                )
        except HarnessError as error:
            damaged(error)
        else:
            yield Row(where, dict(zip(columns, cells, strict=False)))


def _swallows_rows(lines: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether two stray quotation marks, in a file written with no quoting, have joined rows.

    The lines between them then have the other columns too, much as this row has them.
    """
    if "".join(lines).count('"') != 2 or len(cells) == 1:
        return False
    split = [line.removesuffix("\n").split(delimiter) for line in lines]
    place = next((place for place, cell in enumerate(cells) if "\n" in cell), 0)
    beside = slice(place) if place else slice(1 - len(cells), None)
    others = [row[beside] for row in (split[1:] if place else split[:-1]) if len(row) >= len(cells)]
    if delimiter == "\t" and len(others) == len(lines) - 1 and all(map(any, others)):
        return True
    own, *theirs = (re.sub(r"\d+", "0", "".join(row)) for row in (cells[beside], *others))
    return bool(own) and any(fuzz.ratio(own, other) >= _ALIKE_PERCENT for other in theirs)


def _json_rows(path: Path, lines: Iterator[str], damaged: Damaged) -> Iterator[Row]:
    """Objects one after another, or in one list, however they are laid out on lines."""
    text, place, line = "", 0, 1

    def go_to(new: int) -> None:
        nonlocal place, line
        place, line = new, line + text.count("\n", place, new)

    def read_on() -> bool:
        """Twice as much each time, or a long object would be parsed anew for each of its lines."""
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
    _check_text(text[start:end], where)
    return named_row(where, value), end


def _only_unfinished(text: str, error: HarnessError) -> bool:
    """No token of JSON spans a line end, so a fault that has one after it is a real fault."""
    cause = error.__cause__
    return isinstance(cause, json.JSONDecodeError) and text.find("\n", cause.pos) < 0
