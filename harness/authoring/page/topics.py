"""Adding, renaming, merging, splitting and dropping topics."""

import pandas as pd
import streamlit as st

from harness.authoring import edits
from harness.authoring.page.controls import Form
from harness.authoring.page.keywords import keyword_table, topic_fields
from harness.authoring.sheets import Sheets
from harness.packs.pack import Pack
from harness.packs.taxonomy import NO_TOPIC, NOT_A_SOLUTION, UNSORTED
from harness.report.wording import counted

_EXAMPLES = 8
_WIDTHS = {"topic": 170, "keywords": 75, "commonest": 230, "definition": 230}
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
        column_config={name: st.column_config.Column(width=w) for name, w in _WIDTHS.items()},
        height=600 if len(names) > 16 else "content",
    )
    rename, merge, split, drop, add = right.tabs(["Rename", "Merge", "Split", "Drop", "Add"])
    with rename:
        if topic := Form("rename").pick("Topic to rename", names):
            _rename(pack, sheets, topic)
    with merge:
        _merge(pack, sheets, names)
    with split:
        if topic := Form("split").pick("Topic to split", names):
            _split(pack, sheets, table[table["topic"] == topic])
    with drop:
        _drop(pack, sheets, names)
    with add:
        form = Form("add topic")
        typed = topic_fields(form)
        form.button("Add", lambda: edits.add_topic(pack, *typed()))


def _rename(pack: Pack, sheets: Sheets, topic: str) -> None:
    form, now = Form(f"rename {topic}"), sheets.topics[topic]["definition"]
    shown = form.seen.topics.get(topic, {}).get("definition") if form.seen else None
    begun = shown is not None and form["New definition"] not in (None, shown)
    form.shows(Sheets(sheets.topics, {}, [], []), begun=begun)
    if not begun and form["New definition"] != now:
        form["New definition"] = now
    form.field(st.text_input, "New name", topic)
    form.field(st.text_area, "New definition")
    form.button(
        "Save",
        lambda: edits.rename_topic(
            pack, topic, form["New name"], form["New definition"], form.seen
        ),
    )


def _merge(pack: Pack, sheets: Sheets, names: list[str]) -> None:
    form = Form("merge")
    chosen = form.field(st.multiselect, "Topics to merge", names)
    form.shows(sheets, begun=bool(chosen))
    form.pick("Into", names)
    form.button(
        f"Merge {_counted(sheets, chosen)}",
        lambda: edits.merge_topics(
            pack,
            form.unchanged("Topics to merge", chosen),
            form.needed("Into", "the topic that stays"),
            form.seen,
        ),
        disabled=not chosen,
        key="merge",
    )


def _drop(pack: Pack, sheets: Sheets, names: list[str]) -> None:
    form = Form("drop")
    chosen = form.field(st.multiselect, "Topics to drop", names)
    form.shows(sheets, begun=bool(chosen))
    form.field(st.radio, "Their keywords", list(_FATES), format_func=_FATES.get)
    form.button(
        f"Drop {_counted(sheets, chosen)}",
        lambda: edits.merge_topics(
            pack, form.unchanged("Topics to drop", chosen), form["Their keywords"], form.seen
        ),
        disabled=not chosen,
        key="drop",
    )


def _counted(sheets: Sheets, topics: list[str]) -> str:
    keywords = sum(row["topic"] in topics for row in sheets.references.values())
    return f"{counted(len(topics), 'topic')} with {counted(keywords, 'keyword')}"


def _split(pack: Pack, sheets: Sheets, members: pd.DataFrame) -> None:
    from sklearn.cluster import KMeans

    st.caption("To choose the keywords yourself, use New topic under Keywords.")
    if len(members[["x", "y"]].drop_duplicates()) < 2:
        st.info("Its keywords lie in one place on the map, so there is no split to suggest.")
        return
    side = KMeans(2, n_init=3, random_state=0).fit_predict(members[["x", "y"]])
    leaving, staying = sorted((list(members["keyword"][side == n]) for n in (0, 1)), key=len)
    for fate, part in (("stay", staying), ("leave", leaving)):
        st.text(f"{len(part):,} {fate}: {', '.join(part[: 2 * _EXAMPLES])}")
    form = Form("split off")
    form.shows(sheets)
    typed = topic_fields(form)
    form.button(
        f"Split off {len(leaving):,}",
        lambda: edits.add_topic(pack, *typed(), leaving, form.seen),
    )
