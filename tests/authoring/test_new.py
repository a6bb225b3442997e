"""`pack new`, and pack.toml as people type it."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import HarnessError, load_pack
from harness.authoring.new import new_pack
from harness.packs.languages import check_language
from harness.packs.settings import LANGUAGES


def test_a_new_pack_has_64_prompts_and_says_what_comes_next(cli):
    said = cli("pack", "new", "my packs/water-scarcity").stdout
    pack = load_pack("my packs/water-scarcity")

    assert len(pack.prompts) == 64
    assert pack.prompts[0].chat.endswith("the best approach to address water scarcity.")
    assert "harness pack cluster 'my packs/water-scarcity'" in said and " min" in said


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_starting_prompts_are_in_the_packs_language(language):
    pack = new_pack("stress", language=language.upper())

    check_language(pack.settings)
    assert (pack.settings.language, len(pack.prompts[0].cot)) == (language, 2)


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1).map(str.strip).filter(bool))
def test_any_goal_survives_the_file(tmp_path_factory, goal):
    pack = new_pack(tmp_path_factory.mktemp("pack"), goals=[goal], title=goal)

    assert (pack.settings.title, pack.prompts[0].words[-1]) == (goal, goal)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["climate"], "comes with a pack named 'climate'"),
        (["My Pack"], "small letters"),
        (["water", "--language", "ja"], "no extractor"),
        (["water", "--goal", "a", "--goal", "a"], "repeats a word"),
    ],
)
def test_a_refused_pack_leaves_nothing_behind(cli, words, message):
    assert message in cli("pack", "new", *words).stderr
    assert not any(Path().iterdir())


def test_an_existing_pack_is_not_overwritten(cli):
    cli("pack", "new", "water", "--title", "Mine")

    assert "exists already" in cli("pack", "new", "water").stderr
    assert load_pack("water").settings.title == "Mine"


def test_a_folder_with_a_shipped_packs_name_is_not_silently_passed_over():
    new_pack("water").folder.rename("climate")

    with pytest.raises(HarnessError, match="both a shipped pack and a folder"):
        load_pack("climate")
    assert load_pack("./climate").name == "water"


def edited(old, new):
    path = new_pack("water").folder / "pack.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path.parent


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('title = "Water"', "title = \u201cWater\u201d", "line 3.*straight quotation marks"),
        ("top_p = 0.9", "top_p = 0,9", r"line \d+.*top_p = 0,9"),
        ("top_p = 0.9", "top_p = 90", "protocol.top_p: .* less than or equal to 1"),
        ("top_p = 0.9", "top-p = 0.9", "protocol.top-p is no setting. Did you mean 'top_p'"),
        ("max_new_tokens = 100", "max_new_tokens = true", "max_new_tokens can't be true"),
        ("max_new_tokens = 100", "max_new_tokens = 1.5", "protocol.max_new_tokens"),
        ("[protocol]", '[protocol]\nlanguage = "es"', "language is out of place.*above the first"),
        ("[protocol]\n", "", "prompts.words.samples is out of place.*under .protocol."),
        ("[protocol]", "[Protocol]", "Protocol is no setting. Did you mean 'protocol'"),
        ('["approach", "action", "pathway", "solution"]', '"approach, action"', "noun should be a"),
        ('"pathway",', '" ",', "prompts.words.noun.item 3"),
        ('"pathway",', '"action ",', "'noun' is empty or repeats"),
        ("describe the {adjective}", "describe the {adjectiv}", "adjectiv.*word lists are"),
        ("describe the {adjective}", "describe the {adjective", "prompts: "),
        ("describe the {adjective}", "describe the {adjective:d}", "more than a word list's name"),
        pytest.param("limits = []", "limits = " + "[" * 5000, "too deep", id="deep"),
        ('title = "Water"', "", "title is missing"),
        ("samples = 50", "samples = 50\nsamples = 20", r"line \d+.*samples = 20"),
    ],
)
def test_a_mistake_is_named_by_its_line_or_key(old, new, message):
    with pytest.raises(HarnessError, match=f"pack.toml .*{message}"):
        load_pack(edited(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("format_version", "\ufeffformat_version"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("samples = 50", 'samples = "50"'),
        ("temperature = 1.0", "temperature = 1"),
        ('"best"', "' best '"),
        ('language = "en"', 'language = "en-GB"'),
    ],
)
def test_harmless_ways_of_typing_give_the_same_pack(old, new):
    assert load_pack(edited(old, new)).settings == new_pack("clean/water").settings


def test_a_draft_is_sampled_and_not_scored(cli, tiny_model):
    new_pack("water")
    words = ["eval", "--pack", "water", "--model", tiny_model, "--prompts", 2, "--samples", 2]

    draft = json.loads(cli(*words, "--json").stdout)

    assert (draft["answers"], draft["standing"]) == (4, "unranked")
    assert len(Path(draft["folder"], "answers.jsonl").read_text().splitlines()) == 4
    assert "harness pack cluster water" in cli(*words).stdout
    assert "no topics yet" in cli("score", draft["folder"], "--pack", "water").stdout
    assert "no topics yet" in cli(*words, "--baseline", "gpt2").stderr
    with pytest.raises(HarnessError, match="no topics yet"):
        harness.evaluate(str(tiny_model), pack="water")


@pytest.mark.parametrize(
    "words",
    ["pack curate", "pack baselines", "pack check", "pack freeze", "leaderboard --table --pack"],
)
def test_a_step_taken_too_early_names_the_next_one(cli, words):
    new_pack("water")

    assert "`harness pack cluster water`" in cli(*words.split(), "water").output
