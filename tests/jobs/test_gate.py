import json
from dataclasses import replace

import pytest

from harness.core.errors import HarnessError
from harness.runs.records import BLENDED
from harness.scoring.score import score_reading
from harness.studies.gate import Requirements, gate
from harness.studies.overall import Overall, ScoredOverall, overall_gate
from tests.report.made_up import USUAL, changed, make_pack, make_run, scored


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
    assert ("Its retention against base is 90.00% (" in found.reason) != passed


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


def test_a_reference_of_failed_answers_fails(pack, tmp_path):
    empty = make_run(tmp_path / "empty", pack, "org/base", {}, wording=lambda _: "")

    found = gate(scored(make_run(tmp_path / "run", pack, "org/tuned"), pack, empty), 0)

    assert not found.passed
    assert found.reason == "Its reference is unfit: 100% of the answers are empty."


def test_a_reference_may_be_narrow_but_not_mostly_nonsense(pack, base, tmp_path):
    sound = scored(base, pack).reading
    nonsense = changed(sound, lambda row, _: {"sensible": not row % 4})
    narrow = make_run(tmp_path / "narrow", pack, "org/narrow", NARROW)

    found = gate(score_reading(sound, (nonsense,), pack, paired=True), 0.9)

    assert not found.passed
    assert found.reason.startswith("Its reference is unfit: 75% of the answers make no sense")
    assert gate(scored(base, pack, narrow), 0.9).passed


def test_a_run_that_may_blend_two_models_is_unranked_and_on_no_side_of_a_gate(
    cli, pack, base, tmp_path
):
    blended = make_run(tmp_path / "blended", pack, "org/served", deviations=(BLENDED,))
    result = scored(blended, pack, base)

    refused = cli("score", base.folder, "--pack", pack.folder, "--baseline", blended.folder)

    assert (result.scores.standing, result.scores.standing_reason) == ("unranked", BLENDED)
    assert not gate(result, 0).passed
    assert not gate(scored(base, pack, blended), 0).passed
    assert refused.exit_code == 1 and "can't be a baseline" in refused.stderr


NARROW = {"solar": 0.9, "taxes": 0.7, "forests": 0.1}


def test_lost_variety_fails_though_the_spread_is_kept(pack, base, tmp_path):
    found = gate(scored(make_run(tmp_path / "run", pack, "tuned", NARROW), pack, base), 0.95)

    assert found.outcome == "failed"
    assert "of the variety of base, under the 95% asked for." in found.reason


@pytest.mark.parametrize(("samples", "outcome"), [(200, "passed"), (10, "inconclusive")])
def test_a_pass_says_how_little_could_be_left_and_a_small_run_is_inconclusive(
    pack, tmp_path, samples, outcome
):
    base, run = (make_run(tmp_path / n, pack, n, samples=samples) for n in ("base", "tuned"))
    result = scored(run, pack, base)

    found = gate(result, 0.95)

    assert (found.outcome, found.passed) == (outcome, True)
    assert f"as little as {result.scores.variety_kept.low:.0%}" in found.reason


@pytest.mark.parametrize(
    ("spoilt", "word"), [({"sensible": False}, "sensible"), ({"mentions": ()}, "on topic")]
)
@pytest.mark.parametrize(("every", "passed"), [(3, False), (12, True)])
def test_far_fewer_sensible_or_on_topic_answers_fail(pack, base, spoilt, word, every, passed):
    sound = scored(base, pack).reading
    worse = changed(sound, lambda row, _: {} if row % every else spoilt)

    found = gate(score_reading(worse, (sound,), pack, paired=True), 0.5)

    assert found.passed == passed
    assert (f"of its answers are {word}, against" in found.reason) != passed


def test_a_mark_alone_never_fails(pack, base, tmp_path):
    run = make_run(tmp_path / "run", pack, "tuned", deviations=("top_p was refused.",))

    assert gate(scored(run, pack, base), 0.9, max_lost=0, keep="solar").passed


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["--max-lost", 1], 3),
        (["--max-lost", 2], 0),
        (["--keep", "solar", "--keep", " Nuclear"], 3),
        (["--keep", "solar"], 0),
    ],
)
def test_lost_topics_are_gated_by_number_and_by_name(cli, pack, base, tmp_path, words, status):
    run = make_run(tmp_path / "run", pack, "tuned", USUAL | {"nuclear": 0, "dykes": 0.02})

    for command in (["score", run.folder, "--baseline"], ["compare"]):
        last = [run.folder] * (command == ["compare"])
        result = cli(*command, base.folder, *last, "--pack", pack.folder, *words)
        assert result.exit_code == status


def test_a_loss_that_chance_would_give_is_inconclusive(tmp_path):
    usual = {f"topic {number}": 0.2 for number in range(48)}
    pack = make_pack(tmp_path / "many", usual, baselines=())
    base = make_run(tmp_path / "base", pack, "base", usual)
    run = make_run(tmp_path / "run", pack, "tuned", usual | {"topic 7": 0.1})

    assert gate(scored(run, pack, base), max_lost=0).outcome == "inconclusive"


def test_a_mistyped_topic_is_refused_before_sampling(cli, pack, base):
    words = ["--pack", pack.folder, "--baseline", base.folder, "--keep", "nucelar"]

    assert "Did you mean 'nuclear'?" in cli("eval", "--model", "nowhere", *words).stderr


def test_one_collapsed_pack_fails_the_gate_of_all(pack, base, tmp_path):
    both = [
        scored(make_run(tmp_path / name, pack, name, rates), pack, base)
        for name, rates in (("sound", USUAL), ("narrow", NARROW))
    ]
    result = ScoredOverall(Overall.of([each.scores for each in both]), tuple(both), tmp_path)

    assert result.overall.variety_kept.low > 0.5
    assert overall_gate(result, Requirements(fail_under=0.55)).reason.startswith("tiny: It keeps")
    assert overall_gate(result, Requirements(fail_under=0.2)).outcome == "passed"


@pytest.mark.parametrize("threshold", [95, -0.1])
def test_threshold_that_is_no_share_is_refused(threshold):
    with pytest.raises(HarnessError, match=r"write 0\.95"):
        Requirements(fail_under=threshold).check(USUAL)


def test_threshold_that_is_no_number_is_refused(cli):
    assert "finite number" in cli("eval", "--model", "x", "--fail-under", "nan").stderr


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
