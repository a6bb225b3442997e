"""What the page's views share."""

import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from harness.authoring import history
from harness.authoring.changes import StaleError
from harness.authoring.sheets import Sheets, read_sheets
from harness.core.errors import HarnessError
from harness.packs.pack import BASELINES_FOLDER, LOCK_FILE, Pack, load_pack
from harness.packs.taxonomy import SPECIAL_LABELS

TOO_QUICK = "Not saved, as your choice had just changed. Check the button's count, and press again."

Found = TypeVar("Found")

state = st.session_state


def served_pack() -> Pack:
    """As it is on disk now."""
    return load_pack(Path(sys.argv[1]))


def remembered(pack: Pack, work_out: Callable[[Pack], Found]) -> Found:
    """Worked out again only when a file of the pack has changed, as every click draws the page."""
    paths = [*pack.folder.iterdir(), *pack.folder.glob(f"{BASELINES_FOLDER}/*/*")]
    files = {}
    for path in paths:
        with suppress(FileNotFoundError):  # A spreadsheet's own files come and go.
            found = path.stat()
            files[path] = found.st_ino, found.st_ctime_ns, found.st_mtime_ns, found.st_size
    key = f"remembered {work_out.__name__}"
    if key not in state or state[key][0] != files:
        state[key] = files, work_out(pack)
    known: Found = state[key][1]
    return known


def this_tab() -> str:
    return str(state.setdefault("tab", uuid.uuid4().hex))


def is_read_only(pack: Pack) -> bool:
    """A frozen pack is read-only, unless this tab has started a new version since the freeze."""
    if not pack.lock or state.get("unlocked") == _frozen_at(pack):
        return False
    return remembered(pack, _is_as_frozen)


def _is_as_frozen(pack: Pack) -> bool:
    try:
        return pack.version is not None
    except HarnessError:  # A table with a mistake is not as it was frozen.
        return False


def unlock(pack: Pack) -> None:
    state["unlocked"] = _frozen_at(pack)


def _frozen_at(pack: Pack) -> int:
    return (pack.folder / LOCK_FILE).stat().st_mtime_ns


def button(label: str, action: Callable[[], object], *, edits: bool = True, **more: Any) -> None:
    """A button that ignores a click if another has been handled since it was drawn.

    A refusal is shown, and leaves what was typed in place. So is any text that the action gives.
    """
    shown = state.get("clicks", 0)

    def run() -> None:
        # A double click's second half must not act twice, nor overrule a refusal that is unread.
        if state.get("clicks", 0) != shown:
            return
        state["clicks"] = shown + 1
        history.TAB.set(this_tab())
        try:
            if edits and is_read_only(served_pack()):
                raise HarnessError("Not saved, as the pack has been frozen meanwhile.")
            said = action()
        except (HarnessError, OSError) as error:
            state["notice"] = str(error), "refusal"
        else:
            state["actions"] = state.get("actions", 0) + 1
            state["notice"] = (said, "done") if isinstance(said, str) else None

    more["disabled"] = more.get("disabled") or (edits and state["read only"])
    st.button(label, on_click=run, key=f"button {more.pop('key', label)} {shown}", **more)


def fresh(name: str) -> str:
    """A widget's key that changes with each action, so that no selection outlives its rows."""
    return f"{name}-{state.get('actions', 0)}"


class Form:
    """Fields that keep what was typed, in any view, until one of their own buttons succeeds."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.round = state.get(f"round of {name}", 0)

    def key(self, label: str) -> str:
        return f"{label} of {self.name}, round {self.round}"

    def field(self, widget: Callable[..., Any], label: str, *given: Any, **more: Any) -> Any:
        return widget(label, *given, key=self.key(label), persist_state="session", **more)

    def pick(self, label: str, options: list[Any], **more: Any) -> Any:
        return self.field(st.selectbox, label, options, index=None, **more)

    def __getitem__(self, label: str) -> Any:
        """For buttons, which must see what was typed just before the click."""
        return state.get(self.key(label))

    def __setitem__(self, label: str, value: object) -> None:
        state[self.key(label)] = value

    def needed(self, label: str, what: str) -> Any:
        if not self[label]:
            raise HarnessError(f"Choose {what} first.")
        return self[label]

    def unchanged(self, label: str, shown: Any) -> Any:
        """Refuse a click that came before the button showed the count of the new choice."""
        if self[label] != shown:
            raise HarnessError(TOO_QUICK)
        return shown

    @property
    def seen(self) -> Sheets | None:
        """The tables as the curator saw them on beginning this edit."""
        seen: Sheets | None = state.get(f"seen in {self.name}")
        return seen

    def shows(self, sheets: Sheets | None, *, begun: bool = False) -> None:
        if not (begun and self.seen):
            state[f"seen in {self.name}"] = sheets

    def clear(self) -> None:
        self.shows(None)
        state[f"round of {self.name}"] = self.round + 1

    def button(self, label: str, change: Callable[[], object], **more: Any) -> None:
        def submit() -> object:
            try:
                said = change()
            except StaleError:  # The refusal shows the difference, so a second click is meant.
                self.shows(read_sheets(served_pack()))
                raise
            self.clear()
            return said

        button(label, submit, key=f"{self.name} {more.pop('key', label)}", **more)


def say(text: str, look: str) -> None:
    """Streamlit's own headings and notices would read a topic's name as Markdown."""
    role = ' role="alert"' * ("notice" in look)
    st.html(f'<div class="{look}"{role}>{escape(text)}</div>', width="content")


def show_notice() -> None:
    # Always there, so that what follows keeps its place and its state.
    with st.container(key="notices"):
        if notice := state.pop("notice", None):
            say(notice[0], f"notice {notice[1]}")


def all_labels(sheets: Sheets) -> list[str]:
    return [*SPECIAL_LABELS, *sorted(sheets.topics, key=str.lower)]
