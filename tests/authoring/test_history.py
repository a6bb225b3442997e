"""Undo and lost changes, when other tabs and spreadsheets edit the same tables."""

import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import HarnessError
from harness.authoring import edits, history
from harness.authoring.changes import StaleError
from harness.authoring.draw import draw_answers
from harness.authoring.sheets import read_sheets
from harness.packs.taxonomy import NO_TOPIC
from tests.authoring.curating import (
    make_libreoffice_sample,
    rewrite,
    save_from_libreoffice,
    tables,
    undo_last,
)

EDITS = [
    lambda p: edits.move_keywords(p, ["solar power", "peat"], "forest-centric"),
    lambda p: edits.move_keywords(p, ["peat"], NO_TOPIC),
    lambda p: edits.rename_topic(p, "nuclear", "atoms", "Fission."),
    lambda p: edits.rename_topic(p, "forest-centric", "forest-centric", "Trees."),
    lambda p: edits.merge_topics(p, ["carbon pricing"], "renewable energy"),
    lambda p: edits.add_topic(p, "wind", "Turbines.", ["wind farms"]),
]


def restore(pack, copies):
    for name, content in copies.items():
        (pack.folder / name).write_bytes(content)


def apply_again(pack):
    history.settle_lost(pack, history.lost_changes(pack), again=True)


@pytest.mark.parametrize("delimiter", ["comma", "semicolon"])
def test_a_save_that_changes_no_cell_loses_nothing_and_leaves_undo_working(draft, delimiter):
    make_libreoffice_sample(draft)
    before = read_sheets(draft)

    save_from_libreoffice(draft, delimiter)

    assert read_sheets(draft) == before and not history.lost_changes(draft)
    top = (draft.folder / "references.csv").read_text().splitlines()[:2]
    undo_last(draft)
    undo_last(draft)
    after = read_sheets(draft)
    assert "=cmd()" not in after.topics and "fusión" not in after.references
    assert [row["keywords"] for row in after.answers] == ["", ""]
    note, header, *_ = (draft.folder / "references.csv").read_text("utf-8-sig").splitlines()
    assert [note, header.replace('"', "")] == top


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(EDITS), min_size=1, max_size=4, unique=True),
    st.integers(0, 3),
    st.sampled_from(["topics.csv", "references.csv"]),
)
def test_whichever_older_copy_is_saved_all_later_changes_can_be_applied_again(
    draft, chosen, opened, name
):
    copies = [tables(draft)]
    for edit in chosen:
        edit(draft)
        copies.append(tables(draft))
    wanted = read_sheets(draft)
    assert not history.lost_changes(draft)

    restore(draft, {name: copies[opened % len(chosen)][name]})
    if history.lost_changes(draft):
        apply_again(draft)

    assert read_sheets(draft) == wanted and not history.lost_changes(draft)
    restore(draft, copies[0])
    for step in history.workspace(draft).glob("*.step.*"):
        step.unlink()


def test_applying_again_keeps_what_the_older_copy_changed(draft):
    older = tables(draft)
    edits.move_keywords(draft, ["solar power", "wind farms"], NO_TOPIC)
    restore(draft, older)
    rewrite(draft, "references.csv", "\nwind farms,renewable energy", "\nwind farms,nuclear")

    apply_again(draft)

    rows = read_sheets(draft).references
    assert [rows[k]["topic"] for k in ("solar power", "wind farms")] == [NO_TOPIC, "nuclear"]


def test_a_copy_from_before_an_undo_is_noticed_and_may_be_kept(cli, draft):
    edits.move_keywords(draft, ["peat"], "nuclear")
    older = tables(draft)
    undo_last(draft)
    restore(draft, older)
    assert "Undo: Put peat under nuclear" in cli("pack", "check", draft.folder).stderr

    history.settle_lost(draft, history.lost_changes(draft), again=False)

    assert tables(draft) == older and not history.lost_changes(draft)
    undo_last(draft)
    assert "peat" not in read_sheets(draft).references


def test_undo_never_removes_a_row_that_has_gained_a_note(draft):
    (draft.folder / "references.csv").write_text("keyword,topic,notes\nthorium,nuclear,\n")
    edits.move_keywords(draft, ["peat"], "nuclear")
    rewrite(draft, "references.csv", '"peat","nuclear",""', "peat,nuclear,ask Ana")

    with pytest.raises(HarnessError, match="is now “ask Ana”"):
        undo_last(draft)


def test_the_headings_of_a_table_without_rows_are_kept(draft):
    (draft.folder / "validation.csv").write_text("Text;Keywords;Labeller;My notes\n")

    draw_answers(draft, count=1)

    saved = (draft.folder / "validation.csv").read_text("utf-8-sig")
    assert saved.startswith('"Text";"Keywords";"Labeller";"My notes";"kind"')


def test_a_step_from_the_first_release_can_be_undone(draft):
    before = tables(draft)
    rewrite(draft, "topics.csv", "Solutions such as nuclear power.", "Fission.")
    texts = [{"topics.csv": each["topics.csv"].decode()} for each in (before, tables(draft))]
    step = {"description": "Rename or redefine nuclear", "before": texts[0], "after": texts[1]}
    path = history.workspace(draft) / "000001.step.json.gz"
    path.write_bytes(gzip.compress(json.dumps(step).encode()))

    undo_last(draft)

    assert tables(draft) == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda p, seen: edits.move_keywords(p, ["solar power", "wind farms"], NO_TOPIC, seen),
        lambda p, seen: edits.add_topic(p, "sun", "Sunlight.", ["solar power"], seen),
        lambda p, seen: edits.merge_topics(p, ["nuclear"], NO_TOPIC, seen),
        lambda p, seen: edits.rename_topic(p, "nuclear", "atoms", "Mine.", seen),
    ],
)
def test_an_edit_to_what_has_changed_since_it_was_seen_is_refused(draft, edit):
    seen = read_sheets(draft)
    edits.move_keywords(draft, ["solar power"], "nuclear")
    edits.rename_topic(draft, "nuclear", "nuclear", "Theirs.")
    before = tables(draft)

    with pytest.raises(StaleError):
        edit(draft, seen)
    assert tables(draft) == before
    edits.move_keywords(draft, ["wind farms"], NO_TOPIC, seen)
    assert tables(draft) != before
