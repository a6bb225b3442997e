"""Differences between tables, cell by cell, so that sorting or saving a file again makes none."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten
from typing import NamedTuple

from harness.authoring.tables import COLUMNS, SheetRow, SheetRows
from harness.core.errors import HarnessError


class StaleError(HarnessError):
    """What an edit would change is no longer what its author saw."""


class Place(NamedTuple):
    table: str
    row: str
    """Its topic, keyword or answer."""
    repeat: int
    """Two labellers may each have a row for one keyword or answer."""
    column: str

    @property
    def naming_cell(self) -> "Place":
        """The cell without which the row doesn't exist."""
        return self._replace(column=COLUMNS[self.table][0])

    def __str__(self) -> str:
        column = "row" if self == self.naming_cell else self.column
        return f"the {column} of “{shorten(self.row, 50, placeholder='…')}” in {self.table}"


class Change(NamedTuple):
    place: Place
    old: str
    new: str


def filled_cells(tables: SheetRows) -> dict[Place, str]:
    return {
        Place(table, *name, column): text
        for table, rows in tables.items()
        for name, row in _named(table, rows)
        for column, text in row.items()
        if text
    }


def differences(before: SheetRows, after: SheetRows) -> list[Change]:
    old, new = filled_cells(before), filled_cells(after)
    both = (Change(place, old.get(place, ""), new.get(place, "")) for place in old | new)
    return [change for change in both if change.old != change.new]


def applied(tables: SheetRows, changes: Iterable[Change]) -> SheetRows:
    """A copy with these cells set. Emptying the cell that names a row removes the row."""
    named = {t: {name: dict(row) for name, row in _named(t, rows)} for t, rows in tables.items()}
    for place, _, new in changes:
        named[place.table].setdefault((place.row, place.repeat), {})[place.column] = new
    return {
        table: [row for row in rows.values() if row.get(COLUMNS[table][0])]
        for table, rows in named.items()
    }


def overwritten(tables: SheetRows, changes: Sequence[Change]) -> list[Change]:
    """The cells that hold something which applying these changes would lose unawares."""
    now, expected = filled_cells(tables), {change.place: change for change in changes}
    found = [
        Change(place, old, now.get(place, ""))
        for place, old, new in changes
        if now.get(place, "") not in (old, new)
    ]
    removed = {place for place, _, new in changes if not new and place == place.naming_cell}
    return found + [
        Change(place, "", text)
        for place, text in (now.items() if removed else ())
        if place not in expected and place.naming_cell in removed
    ]


def refuse_stale(found: Sequence[Change], refusal: str, remedy: str) -> None:
    if found:
        place, _, now = found[0]
        state = f"is now “{shorten(now, 200, placeholder='…')}”" if now else "was removed"
        more = f", and {len(found) - 1:,} more changed" if found[1:] else ""
        raise StaleError(f"{refusal}, as it was edited meanwhile: {place} {state}{more}. {remedy}")


def _named(table: str, rows: list[SheetRow]) -> Iterator[tuple[tuple[str, int], SheetRow]]:
    met: Counter[str] = Counter()
    for row in rows:
        name = " ".join(row[COLUMNS[table][0]].split())
        yield (name, met[name]), row
        met[name] += 1
