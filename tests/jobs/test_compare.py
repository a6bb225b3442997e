import json
from pathlib import Path

import pytest

from harness.core.errors import HarnessError
from harness.jobs.compare import compare
from tests.report.made_up import USUAL, make_pack, make_run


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


def test_without_the_base_a_topic_comes_back_only_if_the_reference_had_lost_it(pack):
    (mended,) = compare(["tuned", "mended"], pack=pack).comparison.runs

    assert mended.name == "tuned, system prompt"
    assert came_back(mended) == [("nuclear", 0.2, "tuned", 0, 0.16)]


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
