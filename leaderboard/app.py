"""The leaderboard: `harness leaderboard`, or `streamlit run leaderboard/app.py`.

harness.board decides what each page holds. This file only lays it out.
"""

import argparse
import gc
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import groupby
from pathlib import Path

import streamlit as st

from harness.board.board import Board
from harness.board.catalogue import BoardInputs, Catalogue, catalogue_of
from harness.board.html import render
from harness.board.site import Screen, screen_for
from harness.board.view import (
    MOST_CURVES,
    Control,
    Controls,
    Download,
    Live,
    Part,
    Search,
    SingleChoice,
    changed,
)
from harness.core.serving import forbid_lookups
from harness.report.blocks import Figure

_HERE = Path(__file__).parent


def catalogue() -> Catalogue:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--pack", action="append", default=[])
    parser.add_argument("--submissions", action="append", default=[], type=Path)
    parser.add_argument("--runs", action="append", default=[], type=Path)
    parser.add_argument("--ledger", type=Path)
    given, _ = parser.parse_known_args(sys.argv[1:])
    folders = tuple(given.submissions), tuple(given.runs)
    return catalogue_of(BoardInputs(tuple(given.pack), *folders, given.ledger))


def board_of(pack: str) -> Board:
    """The folders are looked at once a visit, so that no filter waits for the disk."""
    boards: dict[str, Board] = st.session_state.setdefault("boards", {})
    if pack not in boards:
        boards[pack] = catalogue().board(pack)
    return boards[pack]


def show_board() -> None:
    screen = screen_for(catalogue().titles, st.query_params.to_dict(), Live(), board_of)
    st.set_page_config(f"{screen.title} · Monoculture leaderboard", layout="wide")
    styles = render("colours.css"), render("board.css"), (_HERE / "app.css").read_text("utf-8")
    st.html(f"<style>{''.join(styles)}</style>")
    show_parts(screen.parts, screen)
    st.html(
        f"<script>{(_HERE / 'links.js').read_text('utf-8')}</script>", unsafe_allow_javascript=True
    )


def show_parts(parts: Sequence[Part], header: Screen) -> None:
    """Anyone's text goes through the escaping templates, and never through Markdown."""
    st.html(render("fragment.html", screen=header, blocks=[]))
    for number, (native, group) in enumerate(groupby(parts, _is_native)):
        if not native:
            st.html(render("fragment.html", screen=None, blocks=list(group)))
            continue
        for part in group:
            if isinstance(part, Controls):
                with st.container(horizontal=True, key=f"controls-{number}"):
                    for control in part.controls:
                        show_control(control)
            elif isinstance(part, Download):
                st.download_button(
                    part.label, part.content, part.file_name, "text/csv", on_click="ignore"
                )
            elif isinstance(part, Figure):
                show_figure(part)


def _is_native(part: Part) -> bool:
    return isinstance(part, Controls | Download | Figure)


def show_figure(figure: Figure) -> None:
    """`st.html` would remove the SVG. Markdown leaves a block of HTML on one line unread."""
    html = render("fragment.html", screen=None, blocks=[figure])
    st.markdown(f"<div>{' '.join(html.split())}</div>", unsafe_allow_html=True)


def show_control(control: Control) -> None:
    """The link is the only state: a widget shows what it says, and a change rewrites it."""
    key = f"control-{control.key}"
    if st.session_state.get(key) != control.chosen:  # Always setting it would undo typing.
        st.session_state[key] = control.chosen
    label, rewrite = control.label, _rewriter(control, key)
    if isinstance(control, Search):
        st.text_input(label, key=key, on_change=rewrite, placeholder="Model name", live="150ms")
        return
    names = control.options
    if isinstance(control, SingleChoice):
        st.selectbox(label, list(names), format_func=names.__getitem__, key=key, on_change=rewrite)
    else:
        st.multiselect(
            label,
            list(names),
            format_func=names.__getitem__,
            key=key,
            on_change=rewrite,
            max_selections=MOST_CURVES,
            wrap=True,
        )


def _rewriter(control: Control, key: str) -> Callable[[], None]:
    def rewrite() -> None:
        value = st.session_state[key]
        value = (",".join(value) or ",") if isinstance(value, list) else value or ""
        st.query_params.from_dict(changed(st.query_params.to_dict(), control.key, value))

    return rewrite


def warm_up() -> None:
    """Does, before the server listens, what its first visitor would otherwise wait for."""
    for module in ("pandas", "pyarrow"):  # Streamlit's widgets import them on first use.
        import_module(module)
    screen = screen_for(catalogue().titles, {}, Live(), catalogue().board)
    render("fragment.html", screen=screen, blocks=[])
    gc.freeze()  # Or every collection would walk the baselines' answers, and stall a page.


if __name__ == "__main__":
    show_board()
else:
    # Streamlit imports this file once before it listens, and then runs it for each visit.
    forbid_lookups()
    warm_up()
    app = st.App(__file__)
