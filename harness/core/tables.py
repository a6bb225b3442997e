"""Reading the tables that people make, a row at a time: CSV as spreadsheets save it, and JSON."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

from harness.core.csv_rows import HEADER_WITHIN_LINES, csv_rows, find_header
from harness.core.errors import HarnessError
from harness.core.files import MAX_FILE_BYTES, read_bounded
from harness.core.json_rows import json_rows
from harness.core.rows import Damaged, Row, check_text, refuse

MAX_ROWS = 1_000_000
"""In a table that is held whole."""

_PIECE_CHARACTERS = 2**22


def file_kind(path: Path) -> str:
    """Its suffix, under any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with every kind of line end as \\n."""
    text = read_bounded(path).decode("utf-8-sig", "surrogateescape")
    check_text(text, path)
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
    head = list(islice(lines, HEADER_WITHIN_LINES))
    start = "".join(head).lstrip()[:1000]
    check_text(start.partition("\n")[0], path)
    if re.match(r'(\[\s*)?\{\s*"', start) or (file_kind(path) == ".jsonl" and start):
        # Only in JSON Lines is it known where the row after a damaged one starts.
        one_document = re.match(r"\[|\{\s*\n", start)
        return json_rows(path, chain(head, lines), refuse if one_document else damaged)
    if header := find_header(head[:1], headers[:1]) if plain else find_header(head, headers):
        return csv_rows(path, chain(head[len(header.above) + 1 :], lines), header, damaged)
    if plain:
        return _plain_rows(path, chain(head, lines), next(iter(headers[0])))
    first = start.partition("\n")[0][:80]
    raise HarnessError(
        f"{path} should be CSV or JSON Lines with {' and '.join(map(repr, headers[0]))}, but has "
        "no such header. " + (f"It starts with {first!r}.{remedy}" if first else "It is empty.")
    )


def _lines(path: Path, limit: int | None) -> Iterator[str]:
    """A very long line comes in pieces. Bytes that aren't UTF-8 are left for `check_text`."""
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


def _plain_rows(path: Path, lines: Iterable[str], column: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            check_text(line, where := f"{path}, line {number}")
            yield Row(where, {column: line.removesuffix("\n")})
