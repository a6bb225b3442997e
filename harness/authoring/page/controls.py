"""What the page's views share."""

from collections.abc import Callable
from html import escape
from typing import Any

import streamlit as st

from harness.authoring.sheets import Sheets
from harness.core.errors import HarnessError
from harness.packs.taxonomy import SPECIAL_LABELS

state = st.session_state


def act(change: Callable[[], object]) -> Callable[[], None]:
    """A button's callback. A refusal is shown, and leaves what was typed in place."""
    shown = fresh("page")

    def run() -> None:
        if fresh("page") != shown:  # A double click's second half.
            return
        try:
            said = change()
        except (HarnessError, OSError) as error:
            state["refusal"] = str(error)
        else:
            state["changes"] = state.get("changes", 0) + 1
            state["done"] = said if isinstance(said, str) else None

    return run


def fresh(name: str) -> str:
    """A widget's key that changes with the tables, so that no selection outlives its rows."""
    return f"{name}-{state.get('changes', 0)}"


def button(label: str, change: Callable[[], object], **more: Any) -> None:
    """A click counts only for the state in which it was shown, and never for the next."""
    st.button(label, on_click=act(change), key=fresh(f"button {label}"), **more)


def value(name: str) -> Any:
    """For callbacks, which must see what was typed just before the click."""
    return state[fresh(name)]


def say(text: str, look: str) -> None:
    """Streamlit's own headings and notices would read a topic's name as Markdown."""
    st.html(f'<div class="{look}">{escape(text)}</div>', width="content")


def show_notice() -> None:
    # Always there, so that what follows keeps its place and its state.
    with st.container():
        if refusal := state.pop("refusal", None):
            say(refusal, "refusal")
        if done := state.pop("done", None):
            say(done, "aside")


def all_labels(sheets: Sheets) -> list[str]:
    return [*SPECIAL_LABELS, *sorted(sheets.topics, key=str.lower)]


def pick(label: str, options: list[str], name: str, **more: Any) -> Any:
    return st.selectbox(label, options, index=None, key=fresh(name), **more)


def needed(name: str, what: str) -> Any:
    if not value(name):
        raise HarnessError(f"Choose {what} first.")
    return value(name)
