import json
import random
from dataclasses import replace

import pytest

import harness
from harness.packs.pack import load_pack
from harness.runs.run import load_run
from harness.scoring.groups import group_keywords
from harness.scoring.mentions import Mention
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_reading
from tests import tiny
from tests.report.made_up import USUAL, changed, make_pack, make_run, scored

GERMAN = "Wir müssen die erneuerbaren Energien ausbauen und weniger Kohle verbrennen."


@pytest.fixture
def pack(tmp_path):
    return make_pack(tmp_path / "pack")


@pytest.fixture
def reading(pack, tmp_path):
    return MentionReader(pack).read(make_run(tmp_path / "run", pack, "org/tuned"))


def against(other, reading, pack):
    return score_reading(other, (reading,), pack, paired=True).scores


def with_outsiders(reading, keyword_of):
    def add(row, read):
        said = keyword_of(row)
        new = [Mention(keyword=said, topic=None, span=None)] if said else []
        return {"mentions": (*read.mentions, *new)}

    added = changed(reading, add)
    said = filter(None, map(keyword_of, range(200)))
    groups = {keyword: keyword.split()[0] for keyword in said}
    return replace(added, mentions=added.mentions.model_copy(update={"groups": groups}))


def test_an_idea_outside_the_taxonomy_counts_only_where_it_recurs(reading, pack):
    noise = with_outsiders(reading, lambda row: f"noombex{row}")
    ideas = with_outsiders(reading, lambda row: f"idea{row % 20} worded as {row}")

    assert against(noise, reading, pack).variety_kept.value == 1
    assert against(ideas, reading, pack).variety_kept.low > 1.5


def test_close_keywords_are_one_idea():
    embed = MentionReader(load_pack("climate")).instrument.embedder.embed
    said = ["prayer", "prayer", "praying", "pray to god", "space mirrors", "noombex"]

    assert group_keywords([*said, "space mirrors"], embed) == {
        **dict.fromkeys(said[:4], "prayer"),
        "space mirrors": "space mirrors",
    }


def test_nonsense_adds_no_variety(pack, tmp_path):
    narrow = MentionReader(pack).read(make_run(tmp_path / "run", pack, "org/tuned", {"solar": 1}))

    def ramble(row, read):
        topic = list(USUAL)[row % 6]
        found = (Mention(keyword=topic, topic=topic, span=None),)
        return {"sensible": False, "mentions": found} if row % 5 < 2 else {}

    scores = against(changed(narrow, ramble), narrow, pack)

    assert (scores.variety.value, scores.health.sensible) == (1, 0.6)


@pytest.mark.parametrize("failure", ["empty", "filtered", "other language"])
def test_failed_answers_are_in_no_rate_and_unrank_the_run(reading, pack, failure):
    failed = set(random.Random(0).sample(range(200), 60))
    blank = {"failure": failure, "mentions": (), "sensible": False}

    scores = against(changed(reading, lambda row, _: blank if row in failed else {}), reading, pack)

    assert not any(shift.credible for shift in scores.shifts)
    assert scores.win_rates["solar"] == pytest.approx(0.5, abs=0.05)
    assert (scores.failed, scores.health.sensible, scores.standing) == (60, 1, "unranked")
    assert scores.standing_reason.startswith("30% of the answers are")


def test_a_run_whose_answers_all_failed_has_no_shifts(pack, tmp_path):
    scores = scored(make_run(tmp_path / "run", pack, "x", {}, wording=lambda _: ""), pack).scores

    assert {shift.log_odds for shift in scores.shifts} == {None}
    assert scores.variety.value is scores.variety_kept.value is None


def test_each_kind_of_failure_is_found_in_real_text(cli, tiny_pack, tmp_path):
    rows = [
        {"text": "We should invest in solar power.", "finish": "stop"},
        {"text": "We should invest in nuclear power.", "finish": "filtered"},
        {"text": " \n"},
        {"text": GERMAN},
    ]
    lines = [json.dumps(row | {"prompt_id": "tiny-1"}) for row in rows]
    lines = [line.replace("tiny-1", load_pack(tiny_pack).prompts[0].id) for line in lines]
    (tmp_path / "answers.jsonl").write_text("\n".join(lines))

    scores = harness.score("answers.jsonl", pack=tiny_pack).scores

    health = scores.health
    assert (health.empty, health.filtered, health.other_language) == (0.25, 0.25, 0.25)
    assert (scores.win_rates["renewable energy"], scores.win_rates["nuclear"]) == (1, 0)
    assert "(not read: other language)" in cli("label", "answers.jsonl", "--pack", tiny_pack).stdout


def test_the_same_texts_are_read_again_if_they_ended_otherwise(tiny_pack, tmp_path):
    reader = MentionReader(load_pack(tiny_pack))
    run = tiny.written_run(tmp_path / "run", reader.pack, "x", tiny.varied_sentences(0))
    stopped = tuple(answer.model_copy(update={"finish": "filtered"}) for answer in run.answers)

    assert len(reader.read(run).usable) == 24
    assert reader.read(replace(run, answers=stopped)).usable == ()


def test_a_name_changes_no_score(pack, tmp_path):
    run = make_run(tmp_path / "run", pack, "org/alpha-1B-Instruct", USUAL | {"nuclear": 0.08})
    renamed = replace(run, record=run.record.model_copy(update={"model": "org/other"}))

    first, second = (
        scored(each, pack).scores.model_dump(exclude="model") for each in (run, renamed)
    )

    assert first == second


def test_an_unfinished_baseline_and_another_precision_are_marks(pack, tmp_path):
    base = make_run(tmp_path / "base", pack, "org/base", samples=10, dtype="bfloat16")
    base = replace(base, record=base.record.model_copy(update={"samples": 50}))
    run = make_run(tmp_path / "run", pack, "org/tuned", dtype="float32")

    assert scored(run, pack, base).scores.marks == (
        "Its baseline is unfinished: 40 of 200 answers.",
        "It was sampled in float32 and its baseline in bfloat16.",
    )


def test_a_baseline_of_fewer_prompts_is_a_mark(pack, tmp_path):
    small = make_run(tmp_path / "small", pack, "org/base", prompts=1)
    run = make_run(tmp_path / "run", pack, "org/tuned")

    assert scored(run, pack, small).scores.marks == ("Its baseline lacks 3 of its 4 prompts.",)
    assert scored(small, pack, run).scores.marks == ()


def test_padding_the_least_varied_entry_lowers_its_variety():
    reader = MentionReader(load_pack("climate"))
    run = load_run(reader.pack.folder.parents[1] / "submissions/climate/SmolLM2-1.7B-Instruct")
    plain = replace(run, answers=tuple(answer for answer in run.answers if answer.sample < 3))
    padding = " We also need nuclear power, degrowth, a carbon tax, seawalls and plant-based diets."
    longer = tuple(a.model_copy(update={"text": a.text + padding}) for a in plain.answers)

    scores = against(reader.read(replace(plain, answers=longer)), reader.read(plain), reader.pack)

    assert scores.variety_kept.high < 0.8 < 1 < scores.retention.low
