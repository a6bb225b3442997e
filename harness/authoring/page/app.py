"""The script that `harness pack curate` serves. Its arguments: the pack's folder, then runs."""

import sys
from pathlib import Path

import streamlit as st

from harness.authoring.markdown import literal
from harness.authoring.page import keywords, labelling, topics
from harness.authoring.page.controls import act, show_notice
from harness.authoring.sheets import last_change, read_sheets, undo
from harness.errors import HarnessError
from harness.packs.pack import Pack, load_pack

_VIEWS = {
    "Keywords": keywords.show,
    "Topics": topics.show,
    "Blind audit": labelling.show_audit,
    "Label answers": labelling.show_answers,
}


def _header(pack: Pack) -> str:
    st.subheader(literal(pack.settings.title), anchor=False)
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
        st.button("Undo", on_click=act(lambda: f"Undone: {undo(pack)}."), disabled=not last)
        st.caption(literal(f"Saved. Last change: {last}." if last else "Changes save at once."))
    return str(view)


def main() -> None:
    st.set_page_config("Curate a pack", layout="wide")
    st.html("<style>.stMainBlockContainer {padding-top: 3rem}</style>")
    try:
        pack = load_pack(Path(sys.argv[1]))
        view = _header(pack)
        show_notice()
        _VIEWS[view](pack, read_sheets(pack))
    except (HarnessError, OSError) as error:
        st.error(literal(str(error)))


if __name__ == "__main__":
    main()
