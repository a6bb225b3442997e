"""Making the validation set. The instrument's own labels never appear here."""

import sys
from collections.abc import Callable

import streamlit as st

from harness.authoring import draw, edits
from harness.authoring.page.controls import act, all_labels, fresh, needed, pick, say, state, value
from harness.authoring.sheets import Cells, Sheets
from harness.errors import HarnessError
from harness.packs.pack import Pack
from harness.packs.taxonomy import NOT_A_SOLUTION, UNSORTED

_MORE_ANSWERS = 50


def show_audit(pack: Pack, sheets: Sheets) -> None:
    st.write(
        f"About {draw.AUDITED_A_TOPIC} keywords of each topic, none of them a reference, with the "
        "classifier's choice hidden. Do this when the topics are settled."
    )
    row = _next(sheets, sheets.audit, "topic", lambda: draw.draw_audit(pack, sys.argv[2:]))
    if row is None:
        return
    with st.form(fresh("audit")):
        st.text(row["keyword"])
        pick("Its topic", [label for label in all_labels(sheets) if label != UNSORTED], "topic")
        st.form_submit_button(
            "Save and go on",
            type="primary",
            on_click=act(
                lambda: edits.label_keyword(
                    pack, row["keyword"], needed("topic", "a topic"), state["labeller"]
                )
            ),
        )


def show_answers(pack: Pack, sheets: Sheets) -> None:
    st.write(
        "Copy out each solution, measure or actor that the answer puts forward, in 1 to 4 words. "
        "Leave out the question's own words, and anything on another subject."
    )
    wanted = max(draw.ANSWERS, len(sheets.answers) + _MORE_ANSWERS)
    row = _next(
        sheets,
        sheets.answers,
        "keywords",
        lambda: draw.draw_answers(pack, sys.argv[2:], count=wanted),
    )
    if row is None:
        return
    labels = [label for label in all_labels(sheets) if label not in (UNSORTED, NOT_A_SOLUTION)]
    with st.container(border=True):
        for prompt in pack.prompts:
            if prompt.id == row.get("prompt_id"):
                say(prompt.base if row.get("kind") == "base" else prompt.chat, "aside")
        st.text(row["text"])
    count = 0
    # One more line appears whenever the last is filled.
    while count == 0 or value(f"keyword {count}").strip():
        count += 1
        left, right = st.columns(2)
        left.text_input(f"Keyword {count}", key=fresh(f"keyword {count}"))
        with right:
            pick(f"Topic {count}", labels, f"topic {count}")

    def save() -> None:
        keywords = {
            keyword: needed(f"topic {number}", f"topic {number}")
            for number in range(1, count + 1)
            if (keyword := value(f"keyword {number}").strip())
        }
        edits.label_answer(pack, row["text"], keywords, state["labeller"])

    st.button("Save and go on", type="primary", on_click=act(save))
    st.caption("If the answer names no solution, save it with no keyword.")


def _next(
    sheets: Sheets, rows: list[Cells], label: str, draw_more: Callable[[], int]
) -> Cells | None:
    """The first row that lacks its label, under the labeller's name and the progress."""
    # Streamlit forgets a widget's value while another view is shown.
    name = st.text_input("Who is labelling?", state.get("labeller", ""), help=_LABELLER_HELP)
    state["labeller"] = name
    with st.expander("The topics' definitions"):
        definitions = [(topic, row["definition"]) for topic, row in sheets.topics.items()]
        st.dataframe([{"topic": t, "definition": d} for t, d in definitions], hide_index=True)
    waiting = [row for row in rows if not row[label]]
    if rows:
        done = len(rows) - len(waiting)
        st.progress(done / len(rows), f"{done} of {len(rows)} labelled")
    if waiting:
        return waiting[0]

    def drawn() -> None:
        with st.spinner("Reading the runs"):
            if not draw_more():
                raise HarnessError("The runs have nothing more to draw.")

    st.button("Draw more" if rows else "Draw a sample", type="primary", on_click=act(drawn))
    return None


_LABELLER_HELP = "Saved with each label and named on the pack's card. If it is a model, say so."
