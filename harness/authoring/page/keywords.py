"""The map of keywords, and moving them between topics."""

from collections.abc import Callable, Collection
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from harness.authoring import edits
from harness.authoring.keyword_map import keyword_map
from harness.authoring.page.controls import TOO_QUICK, Form, all_labels, fresh, state
from harness.authoring.sheets import Sheets
from harness.core.errors import HarnessError
from harness.packs.pack import Pack
from harness.packs.taxonomy import NOT_A_SOLUTION, SPECIAL_LABELS, UNSORTED, normal_form
from harness.report.charts.style import BLUE, GREY, VERMILION

_HEIGHT = 560
_NAMED_TOPICS = 30


def keyword_table(pack: Pack, sheets: Sheets) -> pd.DataFrame:
    """Each keyword with its topic and its place, the commonest first."""
    labels = {keyword: row["topic"] for keyword, row in sheets.references.items()}
    with st.spinner("Drawing the map, which takes a minute or two the first time"):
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
    left, right = st.columns([3, 2], gap="medium")
    with right:
        by_topic, by_text = st.columns(2)
        with by_topic:
            topic = Form("filter").pick("Topic", labels, placeholder="All")
        text = normal_form(Form("filter").field(by_text.text_input, "Search"))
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
        _list(pack, sheets, table[found])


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
    named = _apart(centres, table, 0.2)
    named = named.assign(on_phone=named.index.isin(_apart(named, table, 0.45).index))
    names = alt.Chart(named.reset_index()).mark_text(
        color=ink, fontSize=11, fontWeight="bold", limit=170
    )
    has_room = alt.condition("width > 500 || datum.on_phone", alt.value(1), alt.value(0))
    return dots + names.encode(*place, text="topic:N", opacity=has_room)


def _apart(centres: pd.DataFrame, table: pd.DataFrame, across: float) -> pd.DataFrame:
    """The names that don't cover an earlier one, if each takes this share of the map's width."""
    room = (table[["x", "y"]].max() - table[["x", "y"]].min()) * [across, 0.03]
    kept: list[int] = []
    for row in range(len(centres)):
        if not ((centres.iloc[kept] - centres.iloc[row]).abs() < room).all(axis=1).any():
            kept.append(row)
    return centres.iloc[kept]


def _ticked(listed: pd.DataFrame) -> tuple[list[str], Callable[[], list[str]]]:
    """The ticked keywords, and a function that gives them to a button if no tick has changed."""
    keywords, kept = list(listed["keyword"]), fresh("ticked")
    key = fresh(f"list-{hash(tuple(keywords))}")

    def tick(wanted: Collection[str]) -> None:
        state[key] = {"selection": {"rows": [n for n, k in enumerate(keywords) if k in wanted]}}

    def now() -> list[str]:
        return [keywords[row] for row in sorted(state[key]["selection"]["rows"])]

    def confirmed() -> list[str]:
        if now() != ticked:
            raise HarnessError(TOO_QUICK)
        return ticked

    if key not in state:  # Ticks stay on the keywords that are still listed.
        tick(set(state.get(kept, ())))
    st.dataframe(
        listed[["keyword", "topic", "mentions"]],
        hide_index=True,
        height=300,
        on_select="rerun",
        key=key,
    )
    ticked = state[kept] = now()
    with st.container(horizontal=True, vertical_alignment="center"):
        every = f"Tick all {len(keywords):,}"
        st.button(every, on_click=tick, args=[set(keywords)], key=f"all {key}")
        st.button("Untick", on_click=tick, args=[()], key=f"none {key}", disabled=not ticked)
        st.caption(f"{len(ticked):,} of {len(keywords):,} ticked", width="content")
    return ticked, confirmed


def _list(pack: Pack, sheets: Sheets, listed: pd.DataFrame) -> None:
    ticked, confirmed = _ticked(listed)
    moving, making, adding = Form("move"), Form("new topic"), Form("add keywords")
    for form in (moving, making):
        form.shows(sheets, begun=bool(ticked))
    move, new, add = st.tabs(["Move", "New topic", "Add keywords"])
    with move:
        moving.pick("Move to", all_labels(sheets))
        with st.container(horizontal=True):
            moving.button(
                f"Move {len(ticked):,}",
                lambda: edits.move_keywords(
                    pack, confirmed(), moving.needed("Move to", "where"), moving.seen
                ),
                type="primary",
                disabled=not ticked,
            )
            moving.button(
                f"Mark {len(ticked):,} as not a solution",
                lambda: edits.move_keywords(pack, confirmed(), NOT_A_SOLUTION, moving.seen),
                disabled=not ticked,
            )
    with new:
        typed = topic_fields(making)
        making.button(
            f"Make a topic of {len(ticked):,}",
            lambda: edits.add_topic(pack, *typed(), confirmed(), making.seen),
            disabled=not ticked,
        )
    with add:
        lines = "Keywords that no model said, one a line"
        adding.field(st.text_area, lines)
        adding.pick("Under", all_labels(sheets))
        adding.button(
            "Add",
            lambda: edits.add_keywords(
                pack,
                adding.needed(lines, "keywords").splitlines(),
                adding.needed("Under", "a topic"),
            ),
        )


def topic_fields(form: Form) -> Callable[[], tuple[str, str]]:
    """Asks for a new topic's name and definition, and gives the way to read them."""
    form.field(st.text_input, "Name of the new topic")
    form.field(st.text_area, "Its definition", height="content")
    return lambda: (form["Name of the new topic"], form["Its definition"])
