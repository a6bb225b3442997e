"""Making the validation set. The instrument's own labels never appear here."""

import sys
from collections.abc import Callable
from itertools import count, takewhile

import streamlit as st

from harness.authoring import draw, edits
from harness.authoring.page.controls import (
    act,
    all_labels,
    button,
    fresh,
    needed,
    pick,
    say,
    state,
    value,
)
from harness.authoring.sheets import Cells, Sheets
from harness.core.errors import HarnessError
from harness.packs.pack import Pack
from harness.packs.taxonomy import NOT_A_SOLUTION, UNSORTED

_MORE_ANSWERS = 50
_LABELLER_HELP = "Saved with each label and named on the pack's card. If it is a model, say so."


def show_audit(pack: Pack, sheets: Sheets) -> None:
    st.write(
        f"About {draw.AUDITED_A_TOPIC} keywords of each topic, none of them a reference, with the "
        "classifier's choice hidden. Do this when the topics are settled."
    )

    def draw_more() -> int:
        """Topics that are short of keywords are filled up before all get another round."""
        further = draw.AUDITED_A_TOPIC + len(sheets.audit) // max(len(sheets.topics), 1)
        runs = sys.argv[2:]
        return draw.draw_audit(pack, runs) or draw.draw_audit(pack, runs, each=further)

    row = _next(sheets, sheets.audit, "topic", draw_more)
    if row is None:
        return
    topic = f"topic of {row['keyword']}"
    with st.form(fresh("audit")):
        st.text(row["keyword"])
        pick("Its topic", [label for label in all_labels(sheets) if label != UNSORTED], topic)
        st.form_submit_button(
            "Save and go on",
            type="primary",
            on_click=act(
                lambda: edits.label_keyword(
                    pack, row["keyword"], needed(topic, "a topic"), state["labeller"]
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
    _label_answer(pack, row["text"], labels)


def _label_answer(pack: Pack, text: str, labels: list[str]) -> None:
    # Named after the answer, so that what was typed never passes to one that takes its place.
    def field(name: str, line: int = 0) -> str:
        return f"{name} {line} of {hash(text)}"

    def typed() -> dict[int, str]:
        shown = takewhile(lambda line: fresh(field("keyword", line)) in state, count(1))
        return {line: said for line in shown if (said := value(field("keyword", line)).strip())}

    lines = st.container()  # So that what follows keeps its place as they grow.
    # One empty line follows the last that is filled.
    for line in range(1, max(typed(), default=0) + 2):
        left, right = lines.columns(2)
        left.text_input(f"Keyword {line}", key=fresh(field("keyword", line)))
        with right:
            pick(f"Topic {line}", labels, field("topic", line))
    st.checkbox("It names no solution", key=fresh(field("none")))

    def save() -> None:
        keywords = {
            keyword: needed(field("topic", line), f"topic {line}")
            for line, keyword in typed().items()
        }
        # Or a stray click would label an answer that nobody has read.
        if bool(keywords) == value(field("none")):
            raise HarnessError("Either give its keywords, or tick that it names no solution.")
        edits.label_answer(pack, text, keywords, state["labeller"])

    button("Save and go on", save, type="primary")


def _next(
    sheets: Sheets, rows: list[Cells], label: str, draw_more: Callable[[], int]
) -> Cells | None:
    """The first row that lacks its label, under the labeller's name and the progress."""
    st.text_input("Who is labelling?", key="labeller", persist_state="session", help=_LABELLER_HELP)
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

    button("Draw more" if rows else "Draw a sample", drawn, type="primary")
    return None
