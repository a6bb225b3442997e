"""A pack's four CSV files, read as rows and written as their curator laid them out."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.authoring.labels import read_audit, read_validation
from harness.core.csv_rows import Header, find_header, guarded, unguarded
from harness.core.errors import HarnessError
from harness.core.files import naming, read_bounded
from harness.core.rows import Row
from harness.core.tables import read_table, read_text
from harness.packs.pack import AUDIT_FILE, VALIDATION_FILE, Pack
from harness.packs.taxonomy import REFERENCES_FILE, TOPICS_FILE, LabelLookup, cell, normal_form

SheetRow = dict[str, str]
SheetRows = dict[str, list[SheetRow]]
Texts = Mapping[str, str | None]
"""Files by name, with None for one that doesn't exist."""

COLUMNS = {
    TOPICS_FILE: ("topic", "definition"),
    REFERENCES_FILE: ("keyword", "topic"),
    AUDIT_FILE: ("keyword", "topic", "labeller"),
    VALIDATION_FILE: ("text", "keywords", "labeller"),
}
"""The first of each names the row."""
# Without it, Excel reads UTF-8 as another encoding and saves the damage.
_BYTE_ORDER_MARK = "\ufeff"


def read_tables(folder: Path, names: Iterable[str] = COLUMNS) -> SheetRows:
    """Keywords and topics get one spelling. The tables needn't agree with each other."""
    known = LabelLookup([row["topic"] for row in _rows(folder / TOPICS_FILE)]).spellings
    tables = {name: _rows(folder / name) for name in names}
    for row in tables.get(REFERENCES_FILE, []) + tables.get(AUDIT_FILE, []):
        row["keyword"] = normal_form(row["keyword"])
        row["topic"] = known.get(normal_form(row["topic"]), row["topic"])
    return tables


def saved_text(path: Path) -> str | None:
    # One that isn't UTF-8 is refused when its rows are read.
    return read_bounded(path).decode(errors="surrogateescape") if path.exists() else None


def table_text(path: Path, rows: list[SheetRow]) -> str:
    """These rows in place of the file's, under its own notes, headings and delimiter."""
    needed = COLUMNS[path.name]
    saved = io.StringIO(read_text(path) if path.exists() else "").readlines()
    header = find_header(saved, [needed]) or Header((), ",", needed)
    typed = map(unguarded, header.typed)
    headings = dict(zip(map(unguarded, header.columns), typed, strict=False))
    columns = dict.fromkeys([*headings, *(column for row in rows for column in row)])
    lines = [[headings.get(column, column) for column in columns]]
    lines += [[row.get(column, "") for column in columns] for row in rows]
    file = io.StringIO()
    # Quoted, so that a semicolon starts no new cell where that is the spreadsheet's delimiter.
    writer = csv.writer(
        file, delimiter=header.delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL
    )
    writer.writerows(map(guarded, line) for line in lines)
    return _BYTE_ORDER_MARK + "".join(header.above) + file.getvalue()


def check_tables(pack: Pack) -> None:
    """Name the line of any mistake in the tables as they are on disk now."""
    pack = Pack(pack.folder, pack.settings)
    _ = pack.references, read_audit(pack), read_validation(pack)


@contextmanager
def trial(pack: Pack, changed: Texts) -> Iterator[Pack]:
    """A copy of the pack's tables, with these in place of its own."""
    texts = {name: saved_text(pack.folder / name) for name in COLUMNS} | dict(changed)
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            if text is not None:
                with naming(path := Path(folder, name)):
                    path.write_bytes(text.encode(errors="surrogateescape"))
        try:
            yield Pack(Path(folder), pack.settings)
        except HarnessError as error:
            raise HarnessError(str(error).replace(f"{folder}{os.sep}", "")) from error


def _rows(path: Path) -> list[SheetRow]:
    rows = read_table(path, COLUMNS[path.name]) if path.exists() else []
    return [{unguarded(name): _text(row, name) for name in row.cells} for row in rows]


def _text(row: Row, column: str) -> str:
    one_line = column in ("topic", "keyword", "keywords")
    return cell(row, column) if one_line else unguarded(str(row.cells[column]))
