"""CSV as spreadsheets save it: finding its header, reading its rows, and guarding its cells."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rapidfuzz import fuzz

from harness.core.errors import HarnessError
from harness.core.files import MAX_FILE_BYTES
from harness.core.rows import (
    Damaged,
    Row,
    check_text,
    column_name,
    refuse_repeats,
)

# No file uses the first, so it reads a table of one column whole, with its commas as text.
_DELIMITERS = "\x1f,;\t|"
HEADER_WITHIN_LINES = 20
_ALIKE_PERCENT = 70
_FORMULA = re.compile(r"'*\s*[-=+@\uff0d\uff1d\uff0b\uff20]")


@dataclass(frozen=True, slots=True)
class Header:
    above: tuple[str, ...]
    """The lines before the header, such as a title, a note or a spreadsheet's "sep="."""
    delimiter: str
    typed: tuple[str, ...]

    @property
    def columns(self) -> list[str]:
        """The keys of each row's cells."""
        names = [column_name(cell) for cell in self.typed]
        named = max(place for place, name in enumerate(names, 1) if name)
        return [name or f"column_{place}" for place, name in enumerate(names[:named], 1)]


def guarded(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def find_header(lines: Sequence[str], headers: Sequence[Collection[str]]) -> Header | None:
    """The first of a CSV file's lines that has the columns of one of these `headers`."""
    for skipped, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for delimiter in _DELIMITERS:
            typed = _next_cells(_reader([line], delimiter)) or []
            if any(set(columns) <= set(map(column_name, typed)) for columns in headers):
                return Header(tuple(lines[:skipped]), delimiter, tuple(typed))
    return None


def _is_header(cells: list[str], header: list[str]) -> bool:
    spelt = map(column_name.__wrapped__, cells)  # Uncached, as most cells are long answers.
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


def csv_rows(path: Path, lines: Iterable[str], header: Header, damaged: Damaged) -> Iterator[Row]:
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
            check_text("".join(spanned), where)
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
