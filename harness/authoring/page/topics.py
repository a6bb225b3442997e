"""Adding, renaming, merging, splitting and dropping topics."""

import pandas as pd
import streamlit as st

from harness.authoring import edits
from harness.authoring.page.controls import act, fresh, needed, pick, value
from harness.authoring.page.keywords import keyword_table
from harness.authoring.sheets import Sheets
from harness.packs.pack import Pack
from harness.packs.taxonomy import NO_TOPIC, NOT_A_SOLUTION, UNSORTED

_EXAMPLES = 8
_FATES = {
    NOT_A_SOLUTION: "are not solutions, and never count",
    NO_TOPIC: "are solutions outside the topics",
    UNSORTED: "are to be sorted later",
}


def show(pack: Pack, sheets: Sheets) -> None:
    table = keyword_table(pack, sheets)
    keywords = table.groupby("topic")["keyword"].agg(list)
    names = sorted(sheets.topics, key=str.lower)
    left, right = st.columns([3, 2], gap="medium")
    left.dataframe(
        [
            {
                "topic": name,
                "keywords": len(keywords.get(name, [])),
                "commonest": ", ".join(keywords.get(name, [])[:_EXAMPLES]),
                "definition": sheets.topics[name]["definition"],
            }
            for name in names
        ],
        hide_index=True,
        height=600,
    )
    rename, merge, split, drop, add = right.tabs(["Rename", "Merge", "Split", "Drop", "Add"])
    with rename:
        if topic := pick("Topic to rename", names, "renamed"):
            _rename(pack, topic, sheets.topics[topic]["definition"])
    with merge, st.form(fresh("merge"), border=False):
        st.multiselect("Topics to merge", names, key=fresh("merged"))
        pick("Into", names, "into")
        st.form_submit_button(
            "Merge",
            on_click=act(
                lambda: edits.merge_topics(
                    pack, needed("merged", "topics"), needed("into", "the topic that stays")
                )
            ),
        )
    with split:
        if topic := pick("Topic to split", names, "split"):
            _split(pack, table[table["topic"] == topic])
    with drop, st.form(fresh("drop"), border=False):
        st.multiselect("Topics to drop", names, key=fresh("dropped"))
        st.radio("Their keywords", list(_FATES), format_func=_FATES.get, key=fresh("fate"))
        st.form_submit_button(
            "Drop",
            on_click=act(
                lambda: edits.merge_topics(pack, needed("dropped", "topics"), value("fate"))
            ),
        )
    with add:
        _new_topic(pack, "Add", [])


def _rename(pack: Pack, topic: str, definition: str) -> None:
    name, said = f"name of {topic}", f"definition of {topic}"
    with st.form(fresh("rename"), border=False):
        st.text_input("New name", topic, key=fresh(name))
        st.text_area("New definition", definition, key=fresh(said))
        st.form_submit_button(
            "Save", on_click=act(lambda: edits.rename_topic(pack, topic, value(name), value(said)))
        )


def _split(pack: Pack, members: pd.DataFrame) -> None:
    from sklearn.cluster import KMeans

    st.caption("To choose the keywords yourself, use New topic under Keywords.")
    if len(members[["x", "y"]].drop_duplicates()) < 2:
        st.info("Its keywords lie in one place on the map, so there is no split to suggest.")
        return
    side = KMeans(2, n_init=3, random_state=0).fit_predict(members[["x", "y"]])
    leaving, staying = sorted((list(members["keyword"][side == n]) for n in (0, 1)), key=len)
    for fate, part in (("stay", staying), ("leave", leaving)):
        st.text(f"{len(part):,} {fate}: {', '.join(part[: 2 * _EXAMPLES])}")
    _new_topic(pack, "Split", leaving)


def _new_topic(pack: Pack, verb: str, keywords: list[str]) -> None:
    name, said = f"{verb} name", f"{verb} definition"
    with st.form(fresh(verb), border=False):
        st.text_input("Name of the new topic", key=fresh(name))
        st.text_area("Its definition", key=fresh(said))
        st.form_submit_button(
            verb, on_click=act(lambda: edits.add_topic(pack, value(name), value(said), keywords))
        )
