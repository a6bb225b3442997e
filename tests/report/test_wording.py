import csv
import io
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.report import wording
from harness.report.blocks import Piece
from harness.report.examples import marked, quotes
from harness.report.labels import run_labels
from harness.report.spreadsheets import csv_text
from harness.scoring.mentions import Mention
from tests.report.made_up import make_run, scored


@pytest.mark.parametrize(
    ("share", "shown"),
    [
        (None, "n/a"),
        (0, "0%"),
        (1 / 3200, "<0.1%"),
        (0.042, "4.2%"),
        (0.19, "19%"),
        (0.9902, "99%"),
        (0.995, "99.5%"),
        (3199 / 3200, ">99.9%"),
        (1, "100%"),
    ],
)
def test_rates_are_rounded_but_never_to_none_or_all(share, shown):
    assert wording.percent(share) == shown


def test_long_names_keep_the_end_where_checkpoints_differ():
    name = wording.model_name(f"/data/{'long-' * 30}step-2000/")

    assert len(name) == 48
    assert name.endswith("step-2000")


def test_a_sweep_s_checkpoint_is_named_without_its_folders():
    assert wording.model_name("/home/me/lr=3e-4,wd=0.1/step@500") == "step@500"


@pytest.mark.parametrize("name", ["Llama-3 w/ DPO", "Llama-3 w/DPO", "SFT / DPO mix"])
def test_a_slash_in_a_name_is_no_path(name):
    assert wording.model_name(name) == name


@given(
    st.sets(st.integers(1000, 9999), min_size=2, max_size=5), st.integers(0, 60), st.integers(0, 60)
)
def test_shortened_names_still_differ(steps, before, after):
    names = [f"{'a' * before}-step-{step}-{'b' * after}" for step in steps]

    labels = wording.told_apart(names, 24)

    assert len(set(labels)) == len(names)
    assert max(map(len, labels)) <= 24


def test_a_right_to_left_name_is_isolated_whole():
    hebrew, arabic = "מודל-7B גרסה 2", "نموذج 13B (محادثة)"

    shown = wording.isolated(f"Against {hebrew}: it keeps 5%, as does {arabic}.")

    assert shown == f"Against \u2068{hebrew}\u2069: it keeps 5%, as does \u2068{arabic}\u2069."


def test_shown_command_gives_the_shell_the_path_as_one_word_that_is_no_option():
    path = wording.shown_path(Path("-x $(touch y); 'z"))

    assert shlex.split(wording.shell_command("score", path)) == ["score", "./-x $(touch y); 'z"]


@given(st.sampled_from(["=", "+", "-", "@", " =", "\t=", "\r=", "\n="]), st.text())
def test_no_text_cell_starts_a_formula_and_numbers_stay_numbers(start, rest):
    written = csv_text([{"topic": start + rest, "log_odds": -1.5, "low": None}])

    _, (topic, number, empty) = csv.reader(io.StringIO(written))
    assert topic[0] in "'\\"
    assert (number, empty) == ("-1.5", "")


def test_keywords_of_the_topic_and_of_others_are_marked_apart():
    mentions = [
        Mention(keyword="solar", topic="sun", span=(4, 9)),
        Mention(keyword="trees", topic=None, span=(14, 19)),
        Mention(keyword="photovoltaics", topic="sun", span=None),
    ]

    assert marked("Use solar and trees.", mentions, "sun") == (
        Piece("Use "),
        Piece("solar", "topic"),
        Piece(" and "),
        Piece("trees", "other"),
        Piece("."),
        Piece(" ["),
        Piece("photovoltaics", "topic"),
        Piece("]"),
    )


@given(st.text("ab <", max_size=900), st.text("ab <", max_size=900))
def test_excerpt_is_a_short_stretch_of_the_answer_with_the_keyword_in_it(before, after):
    text = f"{before}solar{after}"
    mention = Mention(keyword="solar", topic="sun", span=(len(before), len(before) + 5))

    pieces = marked(text, [mention], "sun")

    shown = "".join(piece.text for piece in pieces).strip("…")
    assert Piece("solar", "topic") in pieces
    assert shown in text
    assert len(shown) <= 320


def test_quotes_name_the_topic_and_keep_to_the_prompts_asked_for(pack, tmp_path):
    reading = scored(make_run(tmp_path / "run", pack, "m"), pack).reading

    found = quotes({"m": reading}, ["tiny-1", "tiny-3"], 2, "nuclear")

    assert sorted(quote.prompt_id for quote in found) == ["tiny-1", "tiny-3"]
    assert {quote.prompt for quote in found} == {pack.prompts[0].chat, pack.prompts[2].chat}
    for quote in found:
        assert [p.text.split()[1] for p in quote.pieces if p.mark == "topic"] == ["nuclear"]


def test_runs_of_one_model_are_named_by_what_differs(pack, tmp_path):
    runs = [
        make_run(tmp_path / "a", pack, "org/m"),
        make_run(tmp_path / "b", pack, "org/m", system_prompt="Be bold."),
        make_run(tmp_path / "c", pack, "org/other"),
    ]

    assert run_labels(runs) == ["m", "m, system prompt", "other"]
    assert run_labels([runs[0], runs[0]]) == ["1. m", "2. m"]


@pytest.mark.parametrize(("model", "folder"), [("m", "m"), ("m:8b", "m-8b")])
def test_a_label_does_not_repeat_the_model_s_name(pack, tmp_path, model, folder):
    runs = [make_run(tmp_path / name, pack, model) for name in (folder, f"{folder}-1a2b3c4d")]

    assert run_labels(runs) == [model, f"{model}, 1a2b3c4d"]


def test_two_owners_of_one_name_and_chain_of_thought_are_named(pack, tmp_path):
    runs = [make_run(tmp_path / org, pack, f"{org}/m", revision=org * 40) for org in "ab"]

    assert run_labels(runs) == ["m, a", "m, b"]
    assert run_labels([make_run(tmp_path / "c", pack, "m", cot_hash="1")]) == [
        "m, chain of thought"
    ]
