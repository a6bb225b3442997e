import json
from dataclasses import replace

import pytest

from harness.core.errors import HarnessError
from harness.studies.gate import check_threshold, gate
from tests.report.made_up import make_pack, make_run, scored


@pytest.fixture
def pack(tmp_path):
    return make_pack(tmp_path / "pack", baselines=["alpha-1B"])


@pytest.fixture
def base(pack, tmp_path):
    return make_run(tmp_path / "base", pack, "org/base", spread=0.8, style="base")


@pytest.mark.parametrize(("threshold", "passed"), [(0.89, True), (0.91, False)])
def test_gate_is_on_retention_against_the_named_reference(pack, base, tmp_path, threshold, passed):
    run = make_run(tmp_path / "run", pack, "org/tuned", spread=0.72)

    found = gate(scored(run, pack, base), threshold)

    assert found.passed == passed
    assert found.reason.startswith("Its retention against base is 90.00% (")


@pytest.mark.parametrize(
    ("rates", "wording", "reason"),
    [
        ({"solar": 1}, lambda said: said[0], "repeat another"),
        ({"solar": 0.1}, None, "Only 10% of the answers"),
        ({}, lambda _: "", "are empty"),
    ],
)
def test_collapsed_and_off_topic_runs_fail_whatever_their_spread_and_size(
    pack, base, tmp_path, rates, wording, reason
):
    run = make_run(tmp_path / "run", pack, "org/tuned", rates, 0.9, wording, samples=20)

    found = gate(scored(run, pack, base), 0)

    assert not found.passed
    assert reason in found.reason


def test_small_sound_run_passes_but_an_unfinished_one_fails(pack, base, tmp_path):
    result = scored(make_run(tmp_path / "run", pack, "org/tuned", samples=10), pack, base)
    run = result.reading.run
    cut = replace(run, record=run.record.model_copy(update={"samples": 50}))

    unfinished = gate(replace(result, reading=replace(result.reading, run=cut)), 0.9)

    assert gate(result, 0.9).passed
    assert (unfinished.passed, unfinished.reason) == (False, "It is incomplete: 40 of 200 answers.")


def test_undefined_retention_fails(pack, tmp_path):
    empty = make_run(tmp_path / "empty", pack, "org/base", {}, wording=lambda _: "")

    found = gate(scored(make_run(tmp_path / "run", pack, "org/tuned"), pack, empty), 0)

    assert not found.passed
    assert "undefined" in found.reason


@pytest.mark.parametrize("threshold", [95, -0.1, float("nan")])
def test_threshold_that_is_no_share_is_refused(threshold):
    with pytest.raises(HarnessError, match=r"write 0\.95"):
        check_threshold(threshold)


def test_fixed_baselines_are_no_reference_for_a_gate(pack, base):
    with pytest.raises(HarnessError, match="Add --baseline"):
        gate(scored(base, pack), 0.9)


def test_eval_refuses_a_gate_with_no_reference_before_sampling(cli, tiny_pack, tmp_path):
    result = cli("eval", "--model", tmp_path, "--pack", tiny_pack, "--fail-under", 0.9)

    assert result.exit_code == 1
    assert "Add --baseline" in result.stderr


def test_eval_of_noise_writes_its_scores_and_fails_the_gate(cli, tiny_pack, tiny_model):
    words = ["--pack", tiny_pack, "--baseline", tiny_pack / "baselines" / "alpha-1B", "--json"]

    result = cli("eval", "--model", tiny_model, *words, "--fail-under", 0)

    assert result.exit_code == 3
    assert json.loads(result.stdout)["answers"] == 24
    assert "fails the gate" in result.stderr
