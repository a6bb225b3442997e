"""A pack's curation tables, changed on disk one undoable step at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.authoring import history
from harness.authoring.changes import Change, differences, filled_cells, refuse_stale
from harness.authoring.tables import (
    COLUMNS,
    SheetRow,
    SheetRows,
    check_tables,
    read_tables,
    table_text,
)
from harness.packs.pack import Pack
from harness.packs.taxonomy import REFERENCES_FILE, TOPICS_FILE


@dataclass
class Sheets:
    """Each row keeps any columns that its curators added."""

    topics: dict[str, SheetRow]
    references: dict[str, SheetRow]
    audit: list[SheetRow]
    answers: list[SheetRow]

    def tables(self) -> SheetRows:
        """A copy in the order that is saved: topics by name, each topic's keywords together."""
        topics = [row for _, row in sorted(self.topics.items())]
        references = sorted(self.references.values(), key=lambda r: (r["topic"], r["keyword"]))
        tables = zip(COLUMNS, (topics, references, self.audit, self.answers), strict=True)
        return {name: [dict(row) for row in rows] for name, rows in tables}


def read_sheets(pack: Pack) -> Sheets:
    """The tables as they are on disk now. A mistake in any of them is named by its line."""
    check_tables(pack)
    topics, references, audit, answers = read_tables(pack.folder).values()
    by_keyword: dict[str, SheetRow] = {}
    for row in references:
        earlier = by_keyword.get(row["keyword"], {})
        by_keyword[row["keyword"]] = row | {name: text for name, text in earlier.items() if text}
    return Sheets({row["topic"]: row for row in topics}, by_keyword, audit, answers)


@contextmanager
def editing(pack: Pack, description: str, seen: Sheets | None = None) -> Iterator[Sheets]:
    """Saves what the block changed, as one step. An error in the block saves nothing.

    With the tables as the author saw them, it refuses to change a cell that has changed since.
    """
    with history.locked(pack):
        sheets = read_sheets(pack)
        before = sheets.tables()
        yield sheets
        after = sheets.tables()
        changes = differences(before, after)
        if seen:
            shown = filled_cells(seen.tables())
            since = (Change(place, shown.get(place, ""), now) for place, now, _ in changes)
            refuse_unseen([change for change in since if change.old != change.new])
        changed = {change.place.table for change in changes}
        if changed & (pair := {TOPICS_FILE, REFERENCES_FILE}):
            changed |= {name for name in pair if not (pack.folder / name).exists()}
        if changed:
            texts = {name: table_text(pack.folder / name, after[name]) for name in sorted(changed)}
            history.save(pack, description, texts)


def refuse_unseen(changes: list[Change]) -> None:
    refuse_stale(changes, "Not saved", "To replace that, press the button again.")
