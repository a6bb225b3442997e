import json
from pathlib import Path

import pytest

from harness.core.errors import HarnessError
from harness.jobs.compare import compare
from harness.report.files import write_results
from harness.runs.run import load_run
from tests.report.made_up import USUAL, make_pack, make_run, scored


@pytest.fixture
def pack(tmp_path):
    """With a base model, a tuned one that lost two topics, and a mitigation that finds one."""
    pack = make_pack(tmp_path / "pack", baselines=["alpha-1B"])
    lost = USUAL | {"nuclear": 0, "dykes": 0.02, "solar": 0.8}
    make_run(tmp_path / "base", pack, "org/base", spread=0.8, style="base")
    make_run(tmp_path / "tuned", pack, "org/tuned", lost, 0.68)
    found = lost | {"nuclear": 0.16, "taxes": 0.8}
    make_run(tmp_path / "mended", pack, "org/tuned", found, 0.76, system_prompt="Be bold.")
    return pack


def came_back(run):
    return [(b.topic, b.original_rate, b.lost_in, b.lost_rate, b.rate) for b in run.came_back]


def test_series_shows_retention_and_the_topic_that_came_back(pack):
    compared = compare(["base", "tuned", "mended"], pack=pack)

    tuned, mended = compared.comparison.runs
    assert [run.scores.retention.value for run in (tuned, mended)] == pytest.approx([0.85, 0.95])
    assert came_back(tuned) == []
    assert came_back(mended) == [("nuclear", 0.2, "tuned", 0, 0.16)]
    assert "nuclear: came back" in (compared.folder / "report.html").read_text(encoding="utf-8")
    assert not Path("tuned/report.html").exists()


def test_the_packs_base_models_are_never_taken_for_the_reference(pack):
    (mended,) = compare(["tuned", "mended"], pack=pack).comparison.runs

    assert mended.name == "tuned, system prompt"
    assert (came_back(mended), set(mended.risen)) == ([], {"nuclear", "taxes"})


def test_a_topic_that_rose_again_but_is_still_suppressed_has_not_come_back(pack, tmp_path):
    for name, rate in (("gone", 0), ("half", 0.2)):
        make_run(tmp_path / name, pack, name, USUAL | {"solar": rate})

    assert came_back(compare(["base", "gone", "half"], pack=pack).comparison.runs[-1]) == []


def test_a_series_leads_with_what_was_lost_and_where(pack, cli, tmp_path):
    make_run(tmp_path / "early", pack, "org/early", USUAL | {"dykes": 0.02})
    words = ["compare", "base", "early", "tuned", "--pack", pack.folder]

    printed, found = " ".join(cli(*words).stdout.split()), json.loads(cli(*words, "--json").stdout)

    assert (
        "2 topics were lost, starting with “dykes” in early (from 20% of answers to 2.0%) and "
        "“nuclear” in tuned (from 20% to 0%). 1 topic rose: “solar” in tuned (from 50% of"
    ) in printed
    assert found["first_lost"] == dict.fromkeys(pack.topics) | {
        "dykes": "early",
        "nuclear": "tuned",
    }


def test_one_weak_fall_among_many_comparisons_is_no_loss(pack, tmp_path):
    make_run(tmp_path / "dip", pack, "dip", USUAL | {"nuclear": 0.1})
    make_run(tmp_path / "same", pack, "same")

    comparison = compare(["base", "dip", "same"], pack=pack).comparison

    assert [shift.topic for shift in comparison.runs[0].scores.shifts if shift.credible] == [
        "nuclear"
    ]
    assert set(comparison.first_lost.values()) == {None}
    assert came_back(comparison.runs[1]) == []


def test_a_run_whose_answers_all_failed_loses_no_topic_and_is_named(pack, cli, tmp_path):
    make_run(tmp_path / "empty", pack, "empty", {}, wording=lambda _: "")

    printed = " ".join(
        cli("compare", "base", "base", "empty", "--pack", pack.folder).stdout.split()
    )

    assert printed.startswith("100% of the answers are empty.")
    assert "No topic was lost in any run." in printed


def test_stored_scores_change_no_figure_and_are_not_used_once_stale(pack):
    fresh = compare(["base", "tuned"], pack=pack).comparison
    write_results(scored(load_run(Path("tuned")), pack))
    assert compare(["base", "tuned"], pack=pack).comparison == fresh

    path = Path("tuned/scores.json")
    stored = json.loads(path.read_text())
    for stale in ({"scoring_version": 1}, {"pack_hash": "0"}, {"answers_hash": "0"}):
        path.write_text(json.dumps(stored | stale | {"on_topic": 0.123}))
        assert compare(["base", "tuned"], pack=pack).comparison == fresh


def test_all_runs_are_measured_on_the_prompts_of_the_smallest(pack, tmp_path):
    make_run(tmp_path / "quick", pack, "org/quick", spread=0.8, prompts=2)

    comparison = compare(["base", "quick"], pack=pack).comparison

    assert comparison.prompts == ("tiny-1", "tiny-2")
    assert comparison.reference.scores.answers == 100
    assert comparison.reference.scores.spread.mean == pytest.approx(0.8 * 0.98)
    assert comparison.runs[0].scores.retention.value == pytest.approx(1)


def test_failed_gate_has_its_own_status_and_leaves_the_json_whole(pack, cli):
    words = ["compare", "base", "tuned", "mended", "--pack", pack.folder, "--fail-under"]

    failed, passed = cli(*words, 0.4, "--keep", "nuclear", "--json"), cli(*words, 0.4)

    assert (failed.exit_code, passed.exit_code) == (3, 0)
    assert [run["gate"]["passed"] for run in json.loads(failed.stdout)["runs"]] == [False, True]
    assert "tuned fails the gate. “nuclear” is in 0% of its answers, against 20%." in failed.stderr
    assert passed.stdout.endswith("report.html\n")


@pytest.mark.parametrize(
    ("runs", "out", "message"),
    [
        (["base"], None, "two runs or more"),
        (["base", "typo"], None, "typo is not a run"),
        (["base", "tuned"], "tuned", "would be overwritten"),
    ],
)
def test_mistakes_name_their_cause(pack, runs, out, message):
    with pytest.raises(HarnessError, match=message):
        compare(runs, pack=pack, out=out)


def test_runs_of_other_prompts_are_never_compared(pack, tmp_path):
    make_run(tmp_path / "other", pack, "org/other", prompt_hash="0" * 16)

    with pytest.raises(HarnessError, match="answers other prompts"):
        compare(["base", "other"], pack=pack)


def test_runs_of_two_packs_are_refused_as_such(pack, tmp_path):
    record = make_run(tmp_path / "other", pack, "org/other").folder / "run.json"
    record.write_text(record.read_text().replace(f'"pack": "{pack.name}"', '"pack": "other"'))

    with pytest.raises(HarnessError, match="Compare runs of one pack"):
        compare(["base", "other"])
