"""Going through the rows that are to be labelled, one at a time, with Skip and Back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from textwrap import shorten

import streamlit as st

from harness.authoring.page.controls import Form, button, fresh, say, state
from harness.authoring.sheets import Sheets
from harness.authoring.tables import SheetRow
from harness.core.errors import HarnessError

SaveSheets = Callable[[Sheets | None], None]
"""Saves the row's label, given the tables as the labeller saw them."""


@dataclass
class _Position:
    at: str | None = None
    left: list[str] = field(default_factory=list)
    """The rows that were saved or skipped, the latest last."""
    shown: str = ""


class Walk:
    """It stays on its row until the labeller leaves it, whatever happens in other tabs."""

    def __init__(self, sheets: Sheets, rows: list[SheetRow], name: str, label: str) -> None:
        # Where a second labeller has a row of their own, the first one's label stays hidden.
        self._rows = {row[name]: row for row in rows} | {r[name]: r for r in rows if not r[label]}
        self._waiting = [key for key, row in self._rows.items() if not row[label]]
        self._position = position = state.setdefault(f"position in {name}", _Position())
        position.left = [key for key in position.left if key in self._rows]
        if position.at not in self._rows:
            turn = {key: number for number, key in enumerate(position.left)}
            position.at = min(self._waiting, key=lambda key: turn.get(key, -1), default=None)
        self.row = self._rows.get(position.at)
        self._saving = Form(f"label {name}")
        shown = fresh(str(position.at))
        self._saving.shows(sheets, begun=position.shown == shown)
        position.shown = shown
        if rows:
            done = sum(bool(row[label]) for row in rows)
            st.progress(done / len(rows), f"{done} of {len(rows)} labelled")
        with st.container():
            if self.row and self.row[label]:
                said = shorten(self.row[label], 80, placeholder=" …")
                say(f"Labelled by {self.row['labeller']}: {said}", "aside")

    def form(self) -> Form:
        """Named after the row, so that what was typed never passes to another."""
        return Form(f"{self._saving.name} {hash(self._position.at)}")

    def buttons(self, save: SaveSheets | None, draw_more: Callable[[], int]) -> None:
        position, form, earlier = self._position, self.form(), self._earlier()

        def go_on() -> None:
            position.left.append(position.at)
            position.at = None

        def go_back() -> None:
            position.at = earlier
            del position.left[-1:]

        def save_and_go_on(save: SaveSheets) -> None:
            save(self._saving.seen)
            form.clear()
            go_on()

        def drawn() -> None:
            with st.spinner("Reading the runs"):
                if not draw_more():
                    raise HarnessError("The runs have nothing more to draw.")
            position.at = None

        with st.container(horizontal=True):
            if save:
                self._saving.button("Save and go on", lambda: save_and_go_on(save), type="primary")
                button("Skip", go_on, edits=False)
            if self._rows:
                button("Back", go_back, edits=False, disabled=earlier is None)
            if set(self._waiting) <= set(position.left):
                look = "secondary" if save else "primary"
                button("Draw more" if self._rows else "Draw a sample", drawn, type=look)

    def _earlier(self) -> str | None:
        """The row that was left last, or else the one above in the file."""
        keys, at = list(self._rows), self._position.at
        earlier = self._position.left or (keys[: keys.index(at)] if at in keys else keys)
        return earlier[-1] if earlier else None
