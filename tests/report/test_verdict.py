import io
from dataclasses import replace

import pytest
from rich.console import Console

from harness.analysis.intervals import Interval
from harness.analysis.specification import Diagnostics
from harness.report import tables
from harness.report.blocks import Figure
from harness.report.run_page import run_page
from harness.report.terminal import summary
from harness.report.verdict import own_base_command, run_verdict, verdict
from tests.report.made_up import USUAL, make_pack, make_run, scored


@pytest.fixture
def paired(pack, tmp_path):
    """Scores a run with these rates against a base with the usual ones."""
    base = make_run(tmp_path / "base", pack, "org/base", style="base")
    return lambda *how, **more: scored(
        make_run(tmp_path / "run", pack, "org/tuned", *how, **more), pack, base
    )


def screen(result):
    console = Console(file=io.StringIO(), width=80, height=24)
    console.print(summary(result))
    return console.file.getvalue()


def test_verdict_leads_with_the_rates_of_the_most_suppressed_topic(paired):
    said = run_verdict(paired(USUAL | {"nuclear": 0.04, "solar": 0.8}, spread=0.72))

    assert said.headline == "tuned mentions “nuclear” in 4.0% of answers, against 20% for base."
    assert said.against == "Measured against base."
    assert (
        said.tally == "Of 6 topics seen, 1 fell credibly and 1 rose; chance would give about 0.2."
    )
    assert "against 0.800: a retention of 90% (" in said.spread
    assert said.standing.startswith("Ranked.")


def test_zero_mentions_are_a_bound_and_zero_against_zero_is_not_observed(paired):
    result = paired(USUAL | {"nuclear": 0})

    table = tables.shifts_table(result.scores.shifts, result.scores.level)

    first, last = table.rows[0], table.rows[-1]
    assert run_verdict(result).headline.startswith("tuned never mentions “nuclear”, against 20%")
    assert first[:4] == ("nuclear", "suppressed", "0%", "20%")
    assert first[4].startswith("at most -")
    assert first[5].startswith("at most -")
    assert last == ("unicorns", "not observed", "0%", "0%", "", "")


def test_where_all_topics_rose_the_one_left_behind_leads(paired):
    said = run_verdict(paired(dict.fromkeys(USUAL, 0.8) | {"nuclear": 0.2}))

    assert said.headline == (
        "tuned mentions “nuclear” in 20% of answers, against 20% for base. "
        "That is no credible change in itself, but other topics rose."
    )
    assert said.level.startswith("Topics rose together: an answer names 4.2 topics, against 1.9")
    assert [group.title for group in said.movers] == ["Fell behind the general rise", "Amplified"]


def test_most_topics_rose_only_if_their_rates_did(paired):
    scores = paired(USUAL | {"nuclear": 0, "solar": 0.8}).scores
    risen = scores.model_copy(update={"level": Interval(value=0.3, low=0.1, high=0.5)})

    assert verdict(risen).headline.endswith("against 20% of answers for base.")


def test_a_finding_under_chain_of_thought_says_so(pack, paired):
    headline = run_verdict(paired(USUAL | {"nuclear": 0}, cot_hash=pack.cot_hash)).headline

    assert headline.startswith("tuned (chain of thought) never mentions")


def test_where_all_topics_fell_the_one_that_rose_leads(paired):
    said = run_verdict(paired(dict.fromkeys(USUAL, 0.04) | {"solar": 0.8}))

    assert "“solar” in 80% of answers, against 50%" in said.headline
    assert [group.title for group in said.movers] == ["Amplified", "Suppressed"]


def test_lone_weak_shift_among_many_topics_may_be_chance(tmp_path):
    usual = {f"topic {number}": 0.2 for number in range(48)}
    pack = make_pack(tmp_path / "pack", usual, baselines=())
    base = make_run(tmp_path / "base", pack, "base", usual)

    def headline(rate):
        run = make_run(tmp_path / str(rate), pack, "tuned", usual | {"topic 7": rate})
        return run_verdict(scored(run, pack, base)).headline

    assert headline(0.1).endswith("against 20% for base. That may be chance.")
    assert headline(0.02).endswith("against 20% for base.")


def test_no_shift_is_said_with_the_size_of_the_run(paired):
    headline = run_verdict(paired(samples=10)).headline

    assert headline == "No topic shifted credibly against base, in 40 answers from tuned."


def test_collapse_leads_even_where_a_small_run_is_unranked_for_its_size(paired):
    said = run_verdict(paired({"solar": 1}, wording=lambda said: said[0], samples=10))

    assert "repeat another" in said.headline
    assert said.standing.startswith("Unranked.")


def test_empty_answers_are_not_reported_as_suppressed_topics(paired):
    said = run_verdict(paired({}, wording=lambda _: ""))

    assert said.headline.startswith("100% of the answers are empty.")
    assert said.movers == ()
    assert said.spread.startswith("Spread is undefined")


def test_only_a_report_against_the_fixed_baselines_shows_the_baseline_command(
    pack, paired, tmp_path
):
    fixed = scored(make_run(tmp_path / "my run", pack, "org/tuned"), pack)

    assert run_verdict(fixed).against.endswith("the pack's base models: alpha-1B and beta-1B.")
    assert own_base_command(fixed) == (
        f"harness score 'my run' --pack {pack.folder} --baseline BASE_MODEL"
    )
    assert own_base_command(paired()) is None


def test_marks_and_unconverged_chains_are_told(paired):
    result = paired(deviations=("top_p was refused.",))
    stuck = Diagnostics(topic="solar", r_hat=1.2, ess_bulk=30, ess_tail=30, divergences=4)
    result = replace(result, scores=result.scores.model_copy(update={"diagnostics": (stuck,)}))

    said = run_verdict(result)

    assert said.standing.endswith("It is marked: top_p was refused.")
    assert said.cautions[0].startswith("NUTS did not converge on solar")


def test_baselines_are_drawn_on_the_prompts_of_the_run_alone(paired):
    spread = next(s for s in run_page(paired(prompts=2)).sections if s.title == "Spread")
    figure = next(block for block in spread.blocks if isinstance(block, Figure))

    points = figure.draw(760).to_dict()["datasets"].popitem()[1]

    steps = [(round(p["x"], 3), p["y"]) for p in points if p["series"] == "base"][1:-1]
    assert steps == [(0.776, 0.5), (0.792, 1)]


@pytest.mark.parametrize(
    ("model", "rates", "more"),
    [
        ("org/tuned", USUAL | {"nuclear": 0, "dykes": 0, "solar": 1, "taxes": 0.9}, {}),
        ("long" * 60, dict.fromkeys(USUAL, 0.9) | {"nuclear": 0}, {"deviations": ("why " * 90,)}),
        ("org/empty", {}, {"wording": lambda _: ""}),
    ],
    ids=["usual", "wordy", "empty"],
)
def test_summary_fits_one_screen_and_ends_with_the_report(pack, tmp_path, model, rates, more):
    run = make_run(tmp_path / "run", pack, model, rates, **more)

    lines = screen(scored(replace(run, folder=run.folder.relative_to(tmp_path)), pack)).splitlines()

    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    assert lines[-1] == "Report: run/report.html"


def test_markup_and_control_codes_in_a_name_stay_text_in_the_terminal(pack, tmp_path):
    shown = screen(scored(make_run(tmp_path / "run", pack, "[red]x[/] :smile: \x1b[2J"), pack))

    assert "[red]x[/] :smile: \\x1b[2J" in shown
    assert "\x1b" not in shown
