"""Changes to the curation tables, from the page's functions and from a spreadsheet."""

import csv
import errno

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import HarnessError, load_pack
from harness.authoring import draw, edits, sheets
from harness.authoring.labels import read_audit, read_validation
from harness.authoring.pool import drawn_evenly, held_out
from harness.packs.taxonomy import NO_TOPIC, NOT_A_SOLUTION, UNSORTED

ANSWER = "Build reactors and tax carbon."


def labels(pack):
    return {each.keyword: each.topic for each in load_pack(pack.folder).references}


def tables(pack):
    return {path.name: path.read_bytes() for path in pack.folder.glob("*.csv")}


def rewrite(pack, name, old, new):
    path = pack.folder / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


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
        (lambda p: edits.move_keywords(p, ["x"], "nucular"), "Did you mean 'nuclear'"),
        (lambda p: edits.label_keyword(p, "smrs", "nuclear", " "), "who is labelling"),
        (lambda p: edits.label_answer(p, ANSWER, {"fusion": "nuclear"}, "me"), "not in the answer"),
    ],
)
def test_a_refused_change_saves_nothing(labelled, change, message):
    before = tables(labelled)

    with pytest.raises(HarnessError, match=message):
        change(labelled)
    assert tables(labelled) == before and sheets.last_change(labelled) is None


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
    while sheets.last_change(labelled):
        sheets.undo(labelled)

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
    rewrite(draft, "references.csv", "peat", "peat bogs")

    with pytest.raises(HarnessError, match="edited elsewhere"):
        sheets.undo(draft)
    assert "peat bogs" in labels(draft)


def test_a_full_disk_leaves_the_tables_in_step(labelled, monkeypatch):
    before, write = tables(labelled), sheets.write_atomically

    def filling(path, text):
        if path.name == "references.csv":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, text)

    monkeypatch.setattr(sheets, "write_atomically", filling)
    with pytest.raises(OSError, match="No space"):
        edits.rename_topic(labelled, "nuclear", "atoms", "Fission.")
    assert tables(labelled) == before and sheets.last_change(labelled) is None


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("references.csv", "wind farms,renewable", "wind farms,renewble", "line 5: .*Did you mean"),
        ("references.csv", "\nwind farms,", "\n#NAME?,", "line 5 has #NAME"),
        ("references.csv", "\nnuclear power,", "\nSolar power,", "line 14 puts 'solar power'"),
        ("topics.csv", "\nnuclear,", "\nRenewable Energy,", "line 3 repeats"),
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


@given(st.lists(st.integers(0, 40), min_size=1, max_size=4), st.integers(0, 60), st.integers(0, 9))
def test_no_model_gives_more_than_its_turn_while_others_have_some_left(sizes, count, seed):
    groups = [[(model, n) for n in range(size)] * 2 for model, size in enumerate(sizes)]

    drawn = drawn_evenly(groups, count, seed)

    taken = [sum(model == each for model, _ in drawn) for each in range(len(sizes))]
    assert len(set(drawn)) == len(drawn) == min(count, sum(sizes))
    assert all(n == size or n >= max(taken) - 1 for n, size in zip(taken, sizes, strict=True))
