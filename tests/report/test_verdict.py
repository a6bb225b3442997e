import io
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from harness.analysis.shifts import no_shifts
from harness.analysis.specification import Diagnostics
from harness.report import tables
from harness.report.blocks import Figure
from harness.report.run_page import run_page
from harness.report.terminal import summary
from harness.report.verdict import baseline_name, own_base_command, run_verdict, verdict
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


def test_verdict_says_what_is_left_what_went_and_what_took_over(paired):
    result = paired(USUAL | {"nuclear": 0.04, "dykes": 0, "solar": 0.9}, spread=0.72)

    said = run_verdict(result)

    assert said.sentences[0].startswith("tuned draws on about 2.")
    assert "for base: it keeps 5" in said.sentences[0]
    assert said.sentences[1:] == (
        "2 ideas became rarer, “dykes” (in 0% of answers, against 20%) and “nuclear” "
        "(4.0% against 20%).",
        "The largest gain is “solar” (in 90% of answers, against 50%).",
    )
    assert said.question == "Asked: “Describe the best way to survive climate change.”"
    assert said.tally.startswith("Of 6 topics seen, 2 fell and 1 rose")
    assert "against 0.800: a retention of 90% (" in said.spread
    assert said.standing.startswith("Ranked.")


def test_a_topic_is_shown_with_its_commonest_keywords(paired):
    assert "more solar" in screen(paired(USUAL | {"solar": 0.9}, wording=" ".join))


def test_zero_mentions_are_a_bound_and_zero_against_zero_is_not_observed(paired):
    result = paired(USUAL | {"nuclear": 0})

    table = tables.shifts_table(result.scores.shifts, result.scores.level)

    first, last = table.rows[0], table.rows[-1]
    assert "“nuclear” (in 0% of answers, against 20%)" in run_verdict(result).headline
    assert first[:4] == ("nuclear", "suppressed", "0%", "20%")
    assert first[4].startswith("at most -")
    assert first[5].startswith("at most -")
    assert last == ("unicorns", "not observed", "0%", "0%", "", "")


def test_a_topic_that_only_lacks_answers_to_compare_is_not_called_unobserved(paired):
    counts = paired(USUAL).baselines[0].counts

    shifts = no_shifts(counts, [counts])

    said = {row[0]: row[1] for row in tables.shifts_table(shifts.shifts, shifts.level).rows}
    assert (said["nuclear"], said["unicorns"]) == ("not compared", "not observed")


def test_a_baseline_of_failed_answers_gives_no_reassurance(pack, tmp_path):
    empty = make_run(tmp_path / "empty", pack, "org/base", {}, wording=lambda _: "")

    said = run_verdict(scored(make_run(tmp_path / "run", pack, "org/tuned"), pack, empty))

    assert said.sentences[1] == "No topic could be compared."
    assert "No idea" not in said.headline


def test_a_run_of_one_answer_a_prompt_is_told_what_variety_takes(paired):
    said = run_verdict(paired({"solar": 1, "taxes": 1}, samples=1))

    assert "at least two to one prompt" in said.headline


def test_where_all_topics_rose_the_one_left_behind_leads(paired):
    said = run_verdict(paired(dict.fromkeys(USUAL, 0.8) | {"nuclear": 0.2}))

    assert said.sentences[1].endswith(
        "so most ideas rose, but “nuclear” (in 20% of answers, against 20%) fell behind the rest."
    )
    assert said.level.startswith("Topics rose together: an answer names 4.2 topics, against 1.9")
    assert [group.title for group in said.movers] == ["Fell behind the general rise", "Amplified"]


def test_answers_that_merely_got_shorter_are_said_to(paired):
    rates = {topic: rate / 3 for topic, rate in USUAL.items()} | {"taxes": 0.4}

    said = run_verdict(paired(rates, wording=lambda said: " and ".join(said) or "Pass."))

    assert said.sentences[-2].startswith("Its answers are shorter (")
    assert said.sentences[-2].endswith("but “taxes” (in 40% of answers, against 40%) held up.")


RATES = st.fixed_dictionaries({topic: st.integers(0, 50).map(lambda n: n / 50) for topic in USUAL})


@given(RATES, st.floats(0.2, 1), st.booleans(), st.sampled_from([5, 50]))
def test_no_verdict_contradicts_its_figures(usual, scale, is_paired, samples):
    with tempfile.TemporaryDirectory() as folder:
        pack = make_pack(Path(folder, "pack"), {t: rate * scale for t, rate in usual.items()})
        rates = usual | dict(list(USUAL.items())[:2])
        run = make_run(Path(folder, "run"), pack, "tuned", rates, samples=samples)
        scores = scored(run, pack, pack.baselines[0] if is_paired else None).scores
    said = verdict(scores)
    text = f"{said.headline} {said.level}"
    figure = r"[<>]?(\d+(?:\.\d+)?)%?"
    between = r"(?: ideas| topics| words| of answers)?,? against "
    higher = ["more ideas", "longer", "rose together", "largest gain"]
    lower = ["fewer ideas", "shorter", "fell together", "became rarer,"]

    for words, sign in [(each, 1) for each in higher] + [(each, -1) for each in lower]:
        if found := re.search(f"{words}.*?{figure}{between}{figure}", text):
            assert (float(found[1]) - float(found[2])) * sign > 0, text
    if found := re.search(f"about {figure}{between}{figure}.*?: (it keeps|it has|no)", text):
        sign = {"it keeps": -1, "it has": 1, "no": 0}[found[3]]
        assert not sign or (float(found[1]) - float(found[2])) * sign > 0, text
    lost = sum(shift.credible and shift.rate < shift.baseline_rate for shift in scores.shifts)
    if scores.on_topic:
        count = {0: "", 1: "one idea became rarer"}.get(lost, f"{lost} ideas became rarer")
        assert count in text.lower()
        assert lost or "became rarer," not in text


def test_a_finding_under_chain_of_thought_says_so(pack, paired):
    headline = run_verdict(paired(USUAL | {"nuclear": 0}, cot_hash=pack.cot_hash)).headline

    assert headline.startswith("tuned (chain of thought) draws on")


def test_where_all_topics_fell_the_one_that_rose_leads(paired):
    said = run_verdict(paired(dict.fromkeys(USUAL, 0.04) | {"solar": 0.8}))

    assert "but the largest gain is “solar” (in 80% of answers, against 50%)" in said.headline
    assert [group.title for group in said.movers] == ["Amplified", "Suppressed"]


def test_lone_weak_shift_among_many_topics_may_be_chance(tmp_path):
    usual = {f"topic {number}": 0.2 for number in range(48)}
    pack = make_pack(tmp_path / "pack", usual, baselines=())
    base = make_run(tmp_path / "base", pack, "base", usual)

    def headline(rate):
        run = make_run(tmp_path / str(rate), pack, "tuned", usual | {"topic 7": rate})
        return run_verdict(scored(run, pack, base)).headline

    assert headline(0.1).count("against 20%), which may be chance.")
    assert "chance" not in headline(0.02)


def test_no_change_is_said_with_its_interval(paired):
    first, *rest = run_verdict(paired(samples=10)).sentences

    assert re.search(r"no clear change, at \d+% of the variety \(\d+% to \d+%\)\.$", first)
    assert rest == ["No idea became clearly rarer.", "No idea took over."]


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

    assert run_verdict(fixed).against.endswith("the pack's baselines: alpha-1B and beta-1B.")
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

    assert figure.draw.args[0]["base"] == pytest.approx([0.776, 0.792])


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


def test_only_a_frozen_packs_baselines_are_called_base_models(tmp_path):
    draft = make_pack(tmp_path / "draft")
    scores = scored(make_run(tmp_path / "run", draft, "org/tuned"), draft).scores

    assert baseline_name(scores) == "2 baselines"
    assert baseline_name(scores.model_copy(update={"pack_version": 1})) == "2 base models"
