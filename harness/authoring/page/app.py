"""The script that `harness pack curate` serves. Its arguments: the pack's folder, then runs."""

import streamlit as st

from harness.authoring.page import keywords, labelling, steps, topics
from harness.authoring.page.controls import (
    button,
    is_read_only,
    remembered,
    say,
    served_pack,
    show_notice,
    state,
    unlock,
)
from harness.authoring.sheets import read_sheets
from harness.core.errors import HarnessError
from harness.packs.pack import Pack

# A notice floats over the page, so that it is seen however far down its button was.
# On a touch screen, a table's toolbar would cover the field above it.
_STYLE = """<style>
.stMainBlockContainer { padding: 3rem min(2rem, 4vw) }
.title { font-size: 1.6rem; font-weight: 700 }
.aside { font-size: 0.875rem; opacity: 0.7 }
.title, .aside, .refusal, .done, .warning { overflow-wrap: anywhere }
.refusal, .done, .warning { padding: 0.6rem 1rem; color: #1a1a1a; border-left: 4px solid }
.refusal { border-color: #d55e00; background: #fae9dd }
.warning { border-color: #e69f00; background: #fcf2dd }
.done { border-color: #0072b2; background: #ddecf5 }
.notice {
  position: fixed; top: 0.5rem; left: 0; right: 0; z-index: 1000000; margin: auto;
  width: min(46rem, 94vw); box-shadow: 0 2px 12px #0005; pointer-events: none
}
[data-testid=stElementToolbar] { display: none }
div:has(> .st-key-notices), div:has(> .st-key-watch) { position: absolute }
</style>"""
_VIEWS = {
    "Keywords": keywords.show,
    "Topics": topics.show,
    "Blind audit": labelling.show_audit,
    "Label answers": labelling.show_answers,
    "History": steps.show,
}


def _version(pack: Pack) -> None:
    if not pack.lock:
        return
    frozen = pack.lock.version
    if state["read only"]:
        say(
            f"Version {frozen} is frozen, so this page is read-only. Once you change its topics or "
            "keywords, the pack ranks no model and takes no entry until you freeze it again. To "
            f"keep version {frozen} in use meanwhile, curate a copy of the folder.",
            "warning",
        )
        button(f"Start version {frozen + 1}", lambda: unlock(pack), edits=False)
    else:
        st.caption(
            f"You are working towards version {frozen + 1}. When it is ready, run `harness pack "
            "freeze`, and then `harness verify --update` to bring the entries along."
        )


def _header(pack: Pack) -> str:
    say(pack.settings.title, "title")
    lost = steps.watched_losses(pack)
    with st.container(horizontal=True, vertical_alignment="center"):
        view = st.segmented_control(
            "View",
            list(_VIEWS),
            default="Keywords",
            required=True,
            key="view",
            wrap=True,
            label_visibility="collapsed",
        )
        steps.show_undo(pack, saved=not lost)
    with st.container():
        _version(pack)
        steps.show_losses(pack, lost)
    return str(view)


def main() -> None:
    st.set_page_config("Curate a pack", layout="wide")
    st.html(_STYLE)
    show_notice()
    try:
        pack = served_pack()
        state["read only"] = is_read_only(pack)
        _VIEWS[_header(pack)](pack, remembered(pack, read_sheets))
    except (HarnessError, OSError) as error:
        say(str(error), "refusal")


if __name__ == "__main__":
    main()
