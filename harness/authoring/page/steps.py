"""Undo, the list of changes, and the offer to restore those that a spreadsheet saved over."""

from contextlib import suppress
from functools import partial

import streamlit as st

from harness.authoring import history
from harness.authoring.changes import Change
from harness.authoring.page.controls import Form, button, say, state, this_tab
from harness.authoring.sheets import Sheets
from harness.authoring.tables import COLUMNS
from harness.core.errors import HarnessError
from harness.packs.pack import CURATION_FOLDER, Pack

Losses = dict[int, list[Change]]

_WATCH_SECONDS = 2


def show_undo(pack: Pack, *, saved: bool) -> None:
    last = history.last_step(pack, this_tab())
    button("Undo", partial(_undo, pack, last or 0), disabled=not last)
    if not saved:
        say("Some changes are no longer in the files.", "aside")
    elif last:
        say(f"Saved. Last change: {history.steps(pack)[last].description}.", "aside")
    elif not state["read only"]:
        say("Changes save at once.", "aside")


def _undo(pack: Pack, number: int) -> str:
    return f"Undone: {history.undo(pack, number)}."


def show(pack: Pack, _sheets: Sheets) -> None:
    st.write(
        "The Undo button takes back only what you did in this tab. Here you can take back any "
        "recent change, whether it was made earlier, in another tab or by a command."
    )
    steps = dict(reversed(history.standing(pack).items()))
    form = Form("history")
    number = form.pick("Change", list(steps), format_func=lambda n: f"{n}. {steps[n].description}")
    if not number:
        rows = [{"number": n, "change": step.description} for n, step in steps.items()]
        st.dataframe(rows, hide_index=True)
        return
    if created := steps[number].created:
        say(f"It made {' and '.join(created)}. Undoing it removes all that it wrote.", "warning")
    if changes := steps[number].changes:
        cells = [
            {"row": place.row, "before": old, "after": new, "column": place.column}
            for place, old, new in changes
        ]
        st.dataframe(cells, hide_index=True)
    form.button("Undo this change", partial(_undo, pack, number), type="primary")


def watched_losses(pack: Pack) -> Losses:
    """The page is drawn again as soon as these change, without waiting for a click."""

    @st.fragment(run_every=_WATCH_SECONDS)
    def watch() -> None:
        with suppress(HarnessError, OSError):  # A spreadsheet may be halfway through saving.
            if _losses(pack) != shown:
                st.rerun()

    shown = _losses(pack)
    with st.container(key="watch"):
        watch()
    return shown


def _losses(pack: Pack) -> Losses:
    paths = [pack.folder / name for name in (*COLUMNS, CURATION_FOLDER)]
    files = [(path.stat().st_mtime_ns, path.stat().st_size) for path in paths if path.exists()]
    if state.get("files") != files:
        state["losses"], state["files"] = history.lost_changes(pack), files
    losses: Losses = state["losses"]
    return losses


def show_losses(pack: Pack, lost: Losses) -> None:
    if lost:
        say(history.loss_warning(pack, lost), "warning")
        with st.container(horizontal=True):
            settle = partial(history.settle_lost, pack, lost)
            button("Apply again", partial(settle, again=True), type="primary")
            button("Keep the files as they are", partial(settle, again=False))
