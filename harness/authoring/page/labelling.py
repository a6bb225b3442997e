"""Making the validation set. The instrument's own labels never appear here."""

import sys
from itertools import count, takewhile

import streamlit as st

from harness.authoring import draw, edits
from harness.authoring.labels import parsed_keywords
from harness.authoring.page.controls import Form, all_labels, say, state
from harness.authoring.page.walk import SaveSheets, Walk
from harness.authoring.sheets import Sheets
from harness.authoring.tables import SheetRow
from harness.core.errors import HarnessError
from harness.packs.pack import Pack
from harness.packs.taxonomy import NOT_A_SOLUTION, UNSORTED, LabelLookup

_MORE_ANSWERS = 50
_LABELLER_HELP = "Saved with each label and named on the pack's card. If it is a model, say so."
_NO_SOLUTION = "It names no solution"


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

    _preamble(sheets)
    walk = Walk(sheets, sheets.audit, "keyword", "topic")
    save = _label_keyword(pack, sheets, walk.form(), walk.row) if walk.row else None
    walk.buttons(save, draw_more)


def _label_keyword(pack: Pack, sheets: Sheets, form: Form, row: SheetRow) -> SaveSheets:
    with st.container(border=True):
        st.text(row["keyword"])
    if row["topic"] and not form["Its topic"]:
        form["Its topic"] = row["topic"]
    form.pick("Its topic", [label for label in all_labels(sheets) if label != UNSORTED])
    return lambda seen: edits.label_keyword(
        pack, row["keyword"], form.needed("Its topic", "a topic"), state["labeller"], seen
    )


def show_answers(pack: Pack, sheets: Sheets) -> None:
    st.write(
        "Copy out each solution, measure or actor that the answer puts forward, in 1 to 4 words. "
        "Leave out the question's own words, and anything on another subject."
    )
    _preamble(sheets)
    wanted = max(draw.ANSWERS, len(sheets.answers) + _MORE_ANSWERS)
    walk = Walk(sheets, sheets.answers, "text", "keywords")
    save = _label_answer(pack, sheets, walk.form(), walk.row) if walk.row else None
    walk.buttons(save, lambda: draw.draw_answers(pack, sys.argv[2:], count=wanted))


def _label_answer(pack: Pack, sheets: Sheets, form: Form, row: SheetRow) -> SaveSheets:
    answer, fields = st.columns(2, gap="medium")
    with answer.container(border=True):
        for prompt in pack.prompts:
            if prompt.id == row.get("prompt_id"):
                say(prompt.base if row.get("kind") == "base" else prompt.chat, "aside")
        st.text(row["text"])

    def typed() -> dict[int, str]:
        shown = takewhile(lambda line: form[f"Keyword {line}"] is not None, count(1))
        return {line: said for line in shown if (said := form[f"Keyword {line}"].strip())}

    if row["keywords"] and form["Keyword 1"] is None:
        _fill(form, list(parsed_keywords(row["keywords"], LabelLookup(sheets.topics), "")))
    labels = [label for label in all_labels(sheets) if label not in (UNSORTED, NOT_A_SOLUTION)]
    lines = fields.container()  # So that what follows keeps its place as they grow.
    # One empty line follows the last that is filled.
    for line in range(1, max(typed(), default=0) + 2):
        left, right = lines.columns(2)
        form.field(left.text_input, f"Keyword {line}")
        with right:
            form.pick(f"Topic {line}", labels)
    form.field(fields.checkbox, _NO_SOLUTION)

    def save(seen: Sheets | None) -> None:
        keywords = {
            keyword: form.needed(f"Topic {line}", f"topic {line}")
            for line, keyword in typed().items()
        }
        # Otherwise a stray click would label an answer that nobody has read.
        if bool(keywords) == form[_NO_SOLUTION]:
            raise HarnessError("Either give its keywords, or tick that it names no solution.")
        edits.label_answer(pack, row["text"], keywords, state["labeller"], seen)

    return save


def _fill(form: Form, pairs: list[tuple[str, str]]) -> None:
    form[_NO_SOLUTION] = not pairs
    for line, (keyword, topic) in enumerate(pairs, 1):
        form[f"Keyword {line}"], form[f"Topic {line}"] = keyword, topic


def _preamble(sheets: Sheets) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        who = "Who is labelling?"
        st.text_input(who, key="labeller", persist_state="session", help=_LABELLER_HELP, width=320)
        with st.popover("The topics' definitions"):
            st.text("\n\n".join(f"{t}: {row['definition']}" for t, row in sheets.topics.items()))
