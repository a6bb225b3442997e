"""A pack's curation tables, changed on disk one undoable step at a time."""

import csv
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from filelock import FileLock

from harness.authoring.labels import read_audit, read_validation
from harness.core.errors import HarnessError
from harness.core.files import read_bounded, read_record, write_atomically, write_together
from harness.core.records import Record
from harness.core.tables import Row, guarded, read_table, unguarded
from harness.packs.pack import AUDIT_FILE, CURATION_FOLDER, VALIDATION_FILE, Pack
from harness.packs.taxonomy import REFERENCES_FILE, TOPICS_FILE, Labels, cell, normal_form

Cells = dict[str, str]
Table = Literal["topics.csv", "references.csv", "audit.csv", "validation.csv"]

_COLUMNS = {
    TOPICS_FILE: ("topic", "definition"),
    REFERENCES_FILE: ("keyword", "topic"),
    AUDIT_FILE: ("keyword", "topic", "labeller"),
    VALIDATION_FILE: ("text", "keywords", "labeller"),
}
_STEP = ".step.json.gz"
_STEPS_KEPT = 200
# Without it, Excel reads UTF-8 as another encoding and saves the damage.
_BYTE_ORDER_MARK = "\ufeff"


@dataclass
class Sheets:
    """Each row keeps any columns that its curators added."""

    topics: dict[str, Cells]
    references: dict[str, Cells]
    audit: list[Cells]
    answers: list[Cells]

    def texts(self) -> dict[str, str]:
        """Each table as it is saved: topics by name, with each topic's keywords together."""
        references = sorted(self.references.values(), key=lambda r: (r["topic"], r["keyword"]))
        tables = ([row for _, row in sorted(self.topics.items())], references)
        return {
            name: _csv(rows, _COLUMNS[name])
            for name, rows in zip(_COLUMNS, (*tables, self.audit, self.answers), strict=True)
        }


class Step(Record):
    description: str
    before: dict[Table, str | None]
    after: dict[Table, str]


def read_sheets(pack: Pack) -> Sheets:
    """The tables as they are on disk now. A mistake in any of them is named by its line."""
    pack = _checked(pack)
    topics, references, audit, answers = (_rows(pack.folder / name) for name in _COLUMNS)
    known = Labels(pack.topics)
    for row in references + audit:
        row["keyword"] = normal_form(row["keyword"])
        row["topic"] = row["topic"] and known.find(row["topic"], "")
    by_keyword: dict[str, Cells] = {}
    for row in references:
        earlier = by_keyword.get(row["keyword"], {})
        by_keyword[row["keyword"]] = row | {name: text for name, text in earlier.items() if text}
    return Sheets({row["topic"]: row for row in topics}, by_keyword, audit, answers)


@contextmanager
def editing(pack: Pack, description: str) -> Iterator[Sheets]:
    """Saves what the block changed, as one step. An error in the block saves nothing."""
    with FileLock(workspace(pack) / "lock"):
        sheets = read_sheets(pack)
        before = sheets.texts()
        yield sheets
        changed = {name: text for name, text in sheets.texts().items() if text != before[name]}
        if changed.keys() & {TOPICS_FILE, REFERENCES_FILE}:
            pair = (TOPICS_FILE, REFERENCES_FILE)
            changed = {n: before[n] for n in pair if not (pack.folder / n).exists()} | changed
        if not changed:
            return
        old = {name: _saved(pack.folder / name) for name in changed}
        step = Step.model_validate({"description": description, "before": old, "after": changed})
        steps = _steps(pack)
        number = int(steps[-1].name.partition(".")[0]) + 1 if steps else 1
        _require_readable(pack, step.after, "Not saved")
        # The step goes first, so that undo can mend tables of which only some could be replaced.
        write_together(
            pack.folder, [(f"{CURATION_FOLDER}/{number:06}{_STEP}", step), *changed.items()]
        )
        for forgotten in steps[:-_STEPS_KEPT]:
            forgotten.unlink()


def last_change(pack: Pack) -> str | None:
    steps = _steps(pack)
    return read_record(Step, steps[-1]).description if steps else None


def undo(pack: Pack, expected: str | None = None) -> str:
    """Take back the last step, if it has the expected description, and give that."""
    with FileLock(workspace(pack) / "lock"):
        steps = _steps(pack)
        if not steps:
            raise HarnessError("There is nothing to undo.")
        step = read_record(Step, steps[-1])
        if expected not in (None, step.description):
            raise HarnessError(
                f"Not undone, as the last change is now another: {step.description}."
            )
        for name, text in step.before.items():
            if _saved(pack.folder / name) not in (text, step.after.get(name)):
                raise HarnessError(
                    f"{name} was edited elsewhere after that change, and undoing would lose the "
                    "edit. Make the opposite change instead."
                )
        _require_readable(pack, step.before, "Not undone")
        write_together(
            pack.folder, [*step.before.items(), (f"{CURATION_FOLDER}/{steps[-1].name}", None)]
        )
    return step.description


def workspace(pack: Pack) -> Path:
    """A hidden folder for the undo steps and the map, which git and the lock leave out."""
    pack.require_editable()
    folder = pack.folder / CURATION_FOLDER
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        write_atomically(folder / ".gitignore", "*\n")
    return folder


def _steps(pack: Pack) -> list[Path]:
    return sorted(workspace(pack).glob("[0-9]" * 6 + _STEP))


def _saved(path: Path) -> str | None:
    # A spreadsheet may have saved it in another encoding, which makes it unlike any step's.
    return read_bounded(path).decode(errors="replace") if path.exists() else None


def _checked(pack: Pack) -> Pack:
    """The pack as it is on disk now."""
    pack = Pack(pack.folder, pack.settings)
    _ = pack.references, read_audit(pack), read_validation(pack)
    return pack


def _require_readable(pack: Pack, changed: Mapping[Table, str | None], refusal: str) -> None:
    """Tries a change on a copy, as tables with a mistake would lock the curator out of the page."""
    texts = {name: _saved(pack.folder / name) for name in _COLUMNS} | dict(changed.items())
    with TemporaryDirectory() as trial:
        for name, text in texts.items():
            if text is not None:
                Path(trial, name).write_bytes(text.encode())
        try:
            _checked(Pack(Path(trial), pack.settings))
        except HarnessError as error:
            fault = str(error).replace(f"{trial}{os.sep}", "")
            raise HarnessError(f"{refusal}, as it would leave a mistake: {fault}") from error


def _rows(path: Path) -> list[Cells]:
    rows = read_table(path, _COLUMNS[path.name]) if path.exists() else []
    return [{unguarded(name): _text(row, name) for name in row.cells} for row in rows]


def _text(row: Row, column: str) -> str:
    one_line = column in ("topic", "keyword", "keywords")
    return cell(row, column) if one_line else unguarded(str(row.cells[column]))


def _csv(rows: list[Cells], first: tuple[str, ...]) -> str:
    columns = dict.fromkeys([*first, *(name for row in rows for name in row)])
    lines = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    file = io.StringIO()
    # Quoted, so that a semicolon starts no new cell where that is the spreadsheet's delimiter.
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(guarded, line) for line in lines)
    return _BYTE_ORDER_MARK + file.getvalue()
