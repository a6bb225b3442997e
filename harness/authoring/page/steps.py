"""Undo, the list of changes, and the offer to restore those that a spreadsheet saved over."""

from contextlib import suppress
from functools import partial

import streamlit as st

from harness.authoring import history
from harness.authoring.changes import Change
from harness.authoring.page.controls import Form, button, remembered, say, state, this_tab
from harness.authoring.sheets import Sheets
from harness.core.errors import HarnessError
from harness.packs.pack import Pack

Losses = dict[int, list[Change]]

_WATCH_SECONDS = 5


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
    names = {number: f"{number}. {step.description}" for number, step in steps.items()}
    number = form.pick("Change", list(steps), format_func=names.get)
    if not number:
        if steps:
            st.dataframe({"The latest first": list(names.values())}, hide_index=True)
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
            if remembered(pack, history.lost_changes) != shown:
                st.rerun()

    shown = remembered(pack, history.lost_changes)
    with st.container(key="watch"):
        watch()
    return shown


def show_losses(pack: Pack, lost: Losses) -> None:
    if lost:
        say(history.loss_warning(pack, lost), "warning")
        with st.container(horizontal=True):
            settle = partial(history.settle_lost, pack, lost)
            button("Apply again", partial(settle, again=True), type="primary")
            button("Keep the files as they are", partial(settle, again=False))
