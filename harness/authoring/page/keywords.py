"""The map of keywords, and moving them between topics."""

from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from harness.authoring import edits
from harness.authoring.keyword_map import keyword_map
from harness.authoring.page.controls import (
    act,
    all_labels,
    button,
    fresh,
    needed,
    pick,
    state,
    value,
)
from harness.authoring.sheets import Sheets
from harness.packs.pack import Pack
from harness.packs.taxonomy import NOT_A_SOLUTION, SPECIAL_LABELS, UNSORTED, normal_form
from harness.report.charts.style import BLUE, GREY, VERMILION

_HEIGHT = 560
_NAMED_TOPICS = 30


def keyword_table(pack: Pack, sheets: Sheets) -> pd.DataFrame:
    """Each keyword with its topic and its place, the commonest first."""
    labels = {keyword: row["topic"] for keyword, row in sheets.references.items()}
    with st.spinner("Drawing the map, which takes a minute the first time"):
        places = keyword_map(pack, labels)
    table = pd.DataFrame(
        [(k, labels[k], row.get("mentions"), *places[k]) for k, row in sheets.references.items()],
        columns=["keyword", "topic", "mentions", "x", "y"],
    )
    table["mentions"] = pd.to_numeric(table["mentions"], errors="coerce")
    return table.sort_values(["mentions", "keyword"], ascending=[False, True], ignore_index=True)


def show(pack: Pack, sheets: Sheets) -> None:
    table = keyword_table(pack, sheets)
    labels = all_labels(sheets)
    if state.get("shown") not in labels:
        state["shown"] = None
    left, right = st.columns([3, 2], gap="medium")
    with right:
        by_topic, by_text = st.columns(2)
        topic = by_topic.selectbox("Topic", labels, index=None, placeholder="All", key="shown")
        text = normal_form(by_text.text_input("Search", key="search"))
    found = table["keyword"].str.contains(text, regex=False) & table["topic"].isin(
        [topic] if topic else labels
    )
    with left:
        unsorted = (table["topic"] == UNSORTED).sum()
        st.caption(
            f"{len(table):,} keywords, {len(sheets.topics)} topics, {unsorted:,} unsorted. "
            "Keywords of like meaning lie close together. Drag a box to list those in it."
        )
        chart = _map(table, found if topic or text else None)
        event: Any = st.altair_chart(chart, on_select="rerun", key=fresh("map"), height=_HEIGHT)
        for axis, (low, high) in event.selection.get("box", {}).items():
            found &= table[axis].between(min(low, high), max(low, high))
    with right:
        _list(pack, table[found], labels, narrowed=not found.all())


def _map(table: pd.DataFrame, found: "pd.Series[bool] | None") -> Any:
    shown = table.assign(kind="in a topic").drop(columns="mentions")
    shown.loc[shown["topic"].isin(SPECIAL_LABELS), "kind"] = "in no topic"
    colours = {"in a topic": BLUE, "in no topic": GREY}
    if found is not None:
        shown.loc[found, "kind"], colours["listed"] = "listed", VERMILION
    place = [
        channel(f"{axis}:Q", axis=None, scale=alt.Scale(zero=False, nice=False, padding=12))
        for axis, channel in (("x", alt.X), ("y", alt.Y))
    ]
    listed = alt.datum.kind == "listed"
    dots = (
        alt.Chart(shown.sort_values("kind"))
        .mark_circle()
        .encode(
            *place,
            color=alt.Color("kind:N")
            .scale(domain=list(colours), range=list(colours.values()))
            .legend(title=None, orient="bottom"),
            size=alt.condition(listed, alt.value(40), alt.value(14 if len(table) > 999 else 40)),
            opacity=alt.condition(listed, alt.value(0.9), alt.value(0.4)),
            tooltip=["keyword:N", "topic:N"],
        )
        .add_params(alt.selection_interval("box", encodings=["x", "y"]))
    )
    groups = table[~table["topic"].isin(SPECIAL_LABELS)].groupby("topic")
    centres = groups[["x", "y"]].median().loc[groups.size().nlargest(_NAMED_TOPICS).index]
    ink = "#fafafa" if st.context.theme.type == "dark" else "#1a1a1a"
    names = alt.Chart(_apart(centres, table).reset_index()).mark_text(
        color=ink, fontSize=11, fontWeight="bold", limit=170
    )
    return dots + names.encode(*place, text="topic:N")


def _apart(centres: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The names that don't cover an earlier one."""
    room = (table[["x", "y"]].max() - table[["x", "y"]].min()) * [0.2, 0.03]
    kept: list[int] = []
    for row in range(len(centres)):
        if not ((centres.iloc[kept] - centres.iloc[row]).abs() < room).all(axis=1).any():
            kept.append(row)
    return centres.iloc[kept]


def _list(pack: Pack, listed: pd.DataFrame, labels: list[str], *, narrowed: bool) -> None:
    rows = hash(tuple(listed["keyword"]))
    event: Any = st.dataframe(
        listed[["keyword", "topic", "mentions"]],
        hide_index=True,
        height=300,
        on_select="rerun",
        key=fresh(f"list-{rows}"),
    )
    ticked = list(listed["keyword"].iloc[event.selection.rows])
    chosen = ticked or (list(listed["keyword"]) if narrowed else [])
    st.caption(
        f"The buttons act on the {len(ticked):,} ticked."
        if ticked
        else f"The buttons act on all {len(chosen):,} listed. Tick rows to choose among them."
        if narrowed
        else "Choose keywords: drag a box, pick a topic, search, or tick rows."
    )
    move, new, add = st.tabs(["Move", "New topic", "Add keywords"])
    with move:
        pick("Move to", labels, "target")
        with st.container(horizontal=True):
            button(
                f"Move {len(chosen):,}",
                lambda: edits.move_keywords(pack, chosen, needed("target", "where")),
                type="primary",
                disabled=not chosen,
            )
            button(
                "Not a solution",
                lambda: edits.move_keywords(pack, chosen, NOT_A_SOLUTION),
                disabled=not chosen,
            )
    with new, st.form(fresh("new"), border=False):
        st.text_input("Name", key=fresh("name"))
        st.text_input("Definition", key=fresh("definition"))
        st.form_submit_button(
            f"Make a topic of {len(chosen):,}",
            on_click=act(lambda: edits.add_topic(pack, value("name"), value("definition"), chosen)),
        )
    with add, st.form(fresh("add"), border=False):
        st.text_area("Keywords that no model said, one a line", key=fresh("typed"))
        pick("Under", labels, "under")
        st.form_submit_button(
            "Add",
            on_click=act(
                lambda: edits.move_keywords(
                    pack, needed("typed", "keywords").splitlines(), needed("under", "a topic")
                )
            ),
        )
