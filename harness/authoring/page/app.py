"""The script that `harness pack curate` serves. Its arguments: the pack's folder, then runs."""

import sys
from pathlib import Path

import streamlit as st

from harness.authoring.page import keywords, labelling, topics
from harness.authoring.page.controls import button, say, show_notice
from harness.authoring.sheets import last_change, read_sheets, undo
from harness.core.errors import HarnessError
from harness.packs.pack import Pack, load_pack

_STYLE = """<style>
.stMainBlockContainer { padding: 3rem 2rem }
.title { font-size: 1.6rem; font-weight: 700 }
.aside { font-size: 0.875rem; opacity: 0.7 }
.refusal { padding: 0.6rem 1rem; border-left: 4px solid #d55e00; background: #d55e0022 }
</style>"""
_VIEWS = {
    "Keywords": keywords.show,
    "Topics": topics.show,
    "Blind audit": labelling.show_audit,
    "Label answers": labelling.show_answers,
}


def _header(pack: Pack) -> str:
    say(pack.settings.title, "title")
    with st.container(horizontal=True, vertical_alignment="center"):
        view = st.segmented_control(
            "View",
            list(_VIEWS),
            default="Keywords",
            required=True,
            key="view",
            label_visibility="collapsed",
        )
        last = last_change(pack)
        button("Undo", lambda: f"Undone: {undo(pack, last)}.", disabled=not last)
        say(f"Saved. Last change: {last}." if last else "Changes save at once.", "aside")
    return str(view)


def main() -> None:
    st.set_page_config("Curate a pack", layout="wide")
    st.html(_STYLE)
    try:
        pack = load_pack(Path(sys.argv[1]))
        view = _header(pack)
        show_notice()
        _VIEWS[view](pack, read_sheets(pack))
    except (HarnessError, OSError) as error:
        say(str(error), "refusal")


if __name__ == "__main__":
    main()
