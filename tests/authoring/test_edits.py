"""Changes to the curation tables, from the page's functions and from a spreadsheet."""

import csv
import errno
import os
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import HarnessError, load_pack
from harness.authoring import draw, edits, history, sheets
from harness.authoring.labels import read_audit, read_validation
from harness.authoring.pool import drawn_evenly, held_out, pack_runs
from harness.packs.taxonomy import NO_TOPIC, NOT_A_SOLUTION, UNSORTED
from tests.authoring.curating import rewrite, tables, undo_last
from tests.tiny import varied_sentences, written_run

ANSWER = "Build reactors and tax carbon."


def labels(pack):
    return {each.keyword: each.topic for each in load_pack(pack.folder).references}


@pytest.fixture
def labelled(draft):
    (draft.folder / "audit.csv").write_text("keyword,topic,labeller\nthorium,Nuclear,me\nsmrs,,\n")
    (draft.folder / "validation.csv").write_text(
        "text,keywords,labeller,kind\n"
        f"{ANSWER},reactors > nuclear; tax carbon > carbon pricing,me,chat\n"
        "Hello.,(none),me,base\nNot yet read.,,,base\n"
    )
    return draft


def validated(pack):
    pack = load_pack(pack.folder)
    topics = [label.topic for label in read_validation(pack)[0].keywords]
    return topics, [each.topic for each in read_audit(pack)]


def test_only_labelled_rows_are_in_the_validation_set(labelled):
    assert [len(answer.keywords) for answer in read_validation(labelled)] == [2, 0]
    assert validated(labelled) == (["nuclear", "carbon pricing"], ["nuclear"])


@pytest.mark.parametrize(
    ("change", "reference", "in_answer", "audited"),
    [
        (lambda p: edits.rename_topic(p, "nuclear", "Atoms", "Fission."), *["Atoms"] * 3),
        (lambda p: edits.merge_topics(p, ["nuclear"], "forest-centric"), *["forest-centric"] * 3),
        (lambda p: edits.merge_topics(p, ["nuclear"], NO_TOPIC), NO_TOPIC, None, NO_TOPIC),
        (lambda p: edits.merge_topics(p, ["nuclear"], UNSORTED), None, None, NO_TOPIC),
    ],
)
def test_references_and_validation_follow_a_topic(labelled, change, reference, in_answer, audited):
    change(labelled)

    assert "nuclear" not in load_pack(labelled.folder).topics
    assert labels(labelled).get("nuclear fusion") == reference
    assert validated(labelled) == ([in_answer, "carbon pricing"], [audited])


def test_a_split_takes_only_the_chosen_keywords(draft):
    edits.add_topic(draft, "fusion", "Fusing nuclei.", ["Nuclear  Fusion", "fusio\u0301n"])

    found = labels(draft)
    assert [found[k] for k in ("nuclear fusion", "fusión")] == ["fusion", "fusion"]
    assert found["nuclear power"] == "nuclear"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: edits.add_topic(p, "NUCLEAR", "Again."), "exists already"),
        (lambda p: edits.add_topic(p, "(no topic)", "Reserved."), "exists already"),
        (lambda p: edits.rename_topic(p, "nuclear", "carbon pricing", "x"), "exists already"),
        (lambda p: edits.add_topic(p, "fusion", " "), "needs a name and a definition"),
        (lambda p: edits.add_topic(p, "a; b", "Both."), "can't hold a semicolon"),
        (lambda p: edits.label_keyword(p, "gone", "nuclear", "me"), "edited or removed"),
        (lambda p: edits.label_keyword(p, "thorium", NO_TOPIC, "you"), "me has labelled"),
        (lambda p: edits.label_answer(p, ANSWER, {}, "you"), "me has labelled"),
        (lambda p: edits.move_keywords(p, ["x"], "nucular"), "Did you mean 'nuclear'"),
        (lambda p: edits.label_keyword(p, "smrs", "nuclear", " "), "who is labelling"),
        (lambda p: edits.label_answer(p, ANSWER, {"fusion": "nuclear"}, "me"), "not in the answer"),
    ],
)
def test_a_refused_change_saves_nothing(labelled, change, message):
    before = tables(labelled)

    with pytest.raises(HarnessError, match=message):
        change(labelled)
    assert tables(labelled) == before and history.last_step(labelled) is None


NAMES = st.sampled_from(["nuclear", "carbon pricing", "=1+1", "'-x", 'a "b", c', "é", NO_TOPIC])
CHANGES = st.one_of(
    st.tuples(st.just(edits.add_topic), NAMES, NAMES, st.lists(NAMES)),
    st.tuples(st.just(edits.rename_topic), NAMES, NAMES, NAMES),
    st.tuples(st.just(edits.merge_topics), st.lists(NAMES, max_size=2), NAMES),
    st.tuples(st.just(edits.move_keywords), st.lists(NAMES), NAMES),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(CHANGES, max_size=6))
def test_any_changes_leave_readable_tables_and_undo_to_the_same_bytes(labelled, changes):
    before = tables(labelled)
    for change, *arguments in changes:
        try:
            change(labelled, *arguments)
        except HarnessError:
            continue
        sheets.read_sheets(labelled)
    while history.last_step(labelled):
        undo_last(labelled)

    assert tables(labelled) == before


def test_formulas_stay_text_in_the_file_and_come_back_whole(draft):
    edits.add_topic(draft, "=cmd()", "@home", ["-5% tariffs", "'=quoted"])

    for name in ("topics.csv", "references.csv"):
        with (draft.folder / name).open(encoding="utf-8-sig") as file:
            assert not any(cell[:1] in "=@-+" for row in csv.reader(file) for cell in row)
    assert [labels(draft)[k] for k in ("-5% tariffs", "'=quoted")] == ["=cmd()"] * 2


def test_a_spreadsheets_edits_and_columns_survive_the_page(draft):
    (draft.folder / "references.csv").write_text(
        "\ufeffKeyword;Topic;My notes\r\nThorium ;NUCLEAR;ask; \r\n;;\r\nhope;not a solution;\r\n"
    )

    edits.move_keywords(draft, ["peat"], "forest-centric")

    assert labels(draft) == {"thorium": "nuclear", "hope": NOT_A_SOLUTION, "peat": "forest-centric"}
    assert sheets.read_sheets(draft).references["thorium"]["my_notes"] == "ask"


def test_undo_keeps_what_a_spreadsheet_changed_since(draft):
    edits.move_keywords(draft, ["peat"], "forest-centric")
    edits.move_keywords(draft, ["moss"], "forest-centric")
    rewrite(draft, "references.csv", '"peat","forest-centric"', "peat,nuclear")

    undo_last(draft)
    with pytest.raises(HarnessError, match=r"“peat” in references.csv is now “nuclear”"):
        undo_last(draft)
    assert labels(draft)["peat"] == "nuclear" and "moss" not in labels(draft)


@pytest.mark.parametrize(
    "header", ['"Notes, by Ana",x', "=1+1,x", ",x"], ids=["comma", "formula", "unnamed"]
)
def test_a_column_of_any_name_keeps_its_text(draft, header):
    path = draft.folder / "references.csv"
    path.write_text(f"keyword,topic,{header}\nthorium,nuclear,ask\tAna,1\n")

    edits.move_keywords(draft, ["peat"], "nuclear")
    first = path.read_text().splitlines()[0]
    edits.move_keywords(draft, ["moss"], "nuclear")

    row = sheets.read_sheets(draft).references["thorium"]
    assert list(row.values()) == ["thorium", "nuclear", "ask\tAna", "1"]
    assert path.read_text().splitlines()[0] == first and '"=' not in first


def test_a_change_that_would_leave_unreadable_tables_is_refused(labelled, monkeypatch):
    rewrite(labelled, "validation.csv", ",,,base", ",,,")
    monkeypatch.setattr("harness.packs.taxonomy.MAX_REFERENCES", len(labelled.references))
    before = tables(labelled)

    with pytest.raises(HarnessError, match=r"Not saved.*: validation.csv, line 4 has no kind"):
        edits.label_answer(labelled, "Not yet read.", {}, "me")
    with pytest.raises(HarnessError, match=r"Not saved.*past the limit"):
        edits.move_keywords(labelled, ["peat"], "nuclear")
    assert tables(labelled) == before


def test_undo_keeps_a_topic_that_a_spreadsheet_has_used_since(labelled):
    edits.add_topic(labelled, "fusion", "Fusing nuclei.")
    rewrite(labelled, "audit.csv", "smrs,,", "smrs,fusion,me")

    with pytest.raises(HarnessError, match=r"Not undone.*audit.csv, line 3"):
        undo_last(labelled)
    assert "fusion" in load_pack(labelled.folder).topics


def test_undo_refuses_a_table_that_was_saved_in_another_encoding(draft):
    edits.move_keywords(draft, ["fusión"], "nuclear")
    (draft.folder / "references.csv").write_text("keyword,topic\nfusión,nuclear\n", "cp1252")

    with pytest.raises(HarnessError, match="not UTF-8"):
        undo_last(draft)


def test_an_unsorted_keyword_is_not_yet_audited(labelled):
    rewrite(labelled, "audit.csv", "smrs,,", "smrs,(unsorted),me")

    assert [each.keyword for each in read_audit(labelled)] == ["thorium"]


def test_a_full_disk_leaves_the_tables_in_step(labelled):
    before, sync, calls = tables(labelled), os.fsync, count()
    history.workspace(labelled)

    def filling(file):
        if next(calls) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(file)

    with patch("os.fsync", filling), pytest.raises(OSError, match="No space"):
        edits.rename_topic(labelled, "nuclear", "atoms", "Fission.")
    assert tables(labelled) == before and history.last_step(labelled) is None


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("references.csv", "wind farms,renewable", "wind farms,renewble", "line 5: .*Did you mean"),
        ("references.csv", "\nwind farms,", "\n#NAME?,", "line 5 has #NAME"),
        ("references.csv", "\nnuclear power,", "\nSolar power,", "line 14 puts 'solar power'"),
        ("topics.csv", "\nnuclear,", "\nRenewable Energy,", "line 3 repeats"),
        ("topics.csv", "\nnuclear,", "\nfission; fusion,", "line 3: .* semicolon"),
        ("references.csv", "\nwind farms,", "\n#¿NOMBRE?,", "line 5 has #¿NOMBRE"),
        ("validation.csv", "Not yet read.", "#NOM?", "line 4 has #NOM"),
        ("audit.csv", "Nuclear,me", "Nuclear,", "line 2 has no labeller"),
        ("validation.csv", "reactors > nuclear", "reactors", "line 2: write 'reactors' as"),
        ("validation.csv", "nuclear; tax", "nuclear tax", "line 2: .* is not in topics.csv"),
        ("validation.csv", "(none)", "reactors > nuclear", "line 3: 'reactors' is not in the"),
        ("validation.csv", "me,chat", "me,chatty", "line 2 is not valid: kind"),
    ],
)
def test_a_mistake_in_a_table_is_named_by_its_line(cli, labelled, name, old, new, message):
    rewrite(labelled, name, old, new)

    with pytest.raises(HarnessError, match=f"{name}, {message}"):
        sheets.read_sheets(labelled)
    assert f"{name}, line" in cli("pack", "check", labelled.folder).stderr


def test_the_drawn_rows_are_blind_held_out_and_only_ever_topped_up(cli, draft):
    edits.move_keywords(draft, ["wind farms", "tree planting"], UNSORTED)
    cli("pack", "curate", draft.folder, "--sheets", "--answers", 2)
    first = sheets.read_sheets(draft)
    edits.label_answer(draft, first.answers[0]["text"], {}, "me")

    assert draw.draw_audit(draft.folder) == 0
    assert draw.draw_answers(draft.folder, count=3) == 1
    audit, answers = sheets.read_sheets(draft).audit, sheets.read_sheets(draft).answers
    assert {"wind farms", "tree planting"} <= {row["keyword"] for row in audit}
    assert all(row["topic"] == "" and row["keyword"] not in labels(draft) for row in audit)
    assert [row["labeller"] for row in answers] == ["me", "", ""]
    assert all(held_out(row["text"]) for row in answers)


def test_runs_in_another_language_or_of_other_prompts_are_not_drawn_from(draft):
    spanish = "La mejor manera es invertir en energía solar y en el transporte de las ciudades."
    written_run(Path("runs/tiny/es"), draft, "es", lambda *_: spanish)
    written_run(Path("other"), draft, "other", varied_sentences(1), prompt_hash="0")

    assert [run.record.model for run in pack_runs(draft)] == ["org/alpha-1B", "org/beta-1B"]
    with pytest.raises(HarnessError, match="mostly in Spanish"):
        draw.draw_answers(draft, ["runs/tiny/es"])
    with pytest.raises(HarnessError, match="answers other prompts"):
        draw.draw_answers(draft, ["other"])


@given(st.lists(st.integers(0, 40), min_size=1, max_size=4), st.integers(0, 60), st.integers(0, 9))
def test_no_model_gives_more_than_its_turn_while_others_have_some_left(sizes, count, seed):
    groups = [[(model, n) for n in range(size)] * 2 for model, size in enumerate(sizes)]

    drawn = drawn_evenly(groups, count, seed)

    taken = [sum(model == each for model, _ in drawn) for each in range(len(sizes))]
    assert len(set(drawn)) == len(drawn) == min(count, sum(sizes))
    assert all(n == size or n >= max(taken) - 1 for n, size in zip(taken, sizes, strict=True))
