"""The files of each report, and their pages in a real browser."""

import csv
import io
import subprocess
import sys
from unittest.mock import Mock

import pytest

from harness.jobs.compare import compare
from harness.jobs.study import study
from harness.report.files import report_files, write_results
from harness.report.sections import contrary_blocks
from tests.report.made_up import USUAL, make_pack, make_run, scored

MARKUP = "<img src=x onerror=alert(1)>"
TOPIC = f"={MARKUP}\"'{{{{7*7}}}}"
MODEL = f"@</svg></title>{MARKUP}"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """A folder for each kind of report, with markup in every name, topic and answer."""
    root = tmp_path_factory.mktemp("reports")
    usual = USUAL | {TOPIC: 0.3, "constructor": 0.3}
    pack = make_pack(root / "pack", usual)
    base = make_run(root / "base", pack, "__proto__", usual, style="base")
    tuned = make_run(root / "run", pack, MODEL, usual | {TOPIC: 0, "constructor": 0.9}, 0.7)
    mended = make_run(root / "mended", pack, MODEL, usual, system_prompt=MARKUP)
    empty = make_run(root / "empty", pack, "empty", {}, wording=lambda _: "")
    for run, reference in ((tuned, base), (empty, None)):
        for name, content in report_files(scored(run, pack, reference)).items():
            (run.folder / name).write_text(content, encoding="utf-8")
    compare([base.folder, tuned.folder, mended.folder], pack=pack, out=root / "comparison")
    rows = [f'[[models]]\nrun = "{run}"\n' for run in ("base", "run", "mended")]
    (root / "suite.toml").write_text(f'{"".join(rows)}category = "{MARKUP}"')
    study(root / "suite.toml", pack=pack, out=root / "study")
    return root


def table(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))


def test_tables_hold_the_shifts_rates_and_spreads_with_formulas_made_text(reports):
    shifts = {row["topic"]: row for row in table(reports / "run" / "shifts.csv")}
    rates = table(reports / "run" / "win_rates.csv")
    spreads = table(reports / "run" / "spread.csv")

    gone = shifts[f"'{TOPIC}"]
    assert (gone["rate"], gone["bound"], gone["credible"]) == ("0.0", "upper", "True")
    assert shifts["unicorns"]["log_odds"] == ""
    assert [row["win_rate"] for row in rates if row["topic"] == "solar"] == ["0.5"] * 4
    assert {row["model"] for row in spreads} == {f"'{MODEL}", "__proto__"}
    assert float(spreads[0]["spread"]) == pytest.approx(0.7 * 0.97)


@pytest.mark.parametrize("kind", ["run", "empty", "comparison", "study"])
def test_page_fetches_nothing_keeps_markup_as_text_and_fits_a_phone(browser, reports, kind):
    page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
    address, requests = (reports / kind / "report.html").as_uri(), []
    page.on("request", lambda request: requests.append(request.url))

    page.goto(address)

    drawn = page.locator("figure .narrow").all_text_contents()
    assert requests == [address]
    assert page.locator("img, script, [onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    if kind == "empty":
        assert len(drawn) == 1  # Only the baselines' spread: no topic is painted as suppressed.
    else:
        assert len(drawn) >= 3
        assert any("=<img" in text for text in drawn)
        assert any("constructor" in text for text in drawn)
    assert not any(word in page.inner_text("body") for word in ("NaN", "None", "nan%", "null"))
    # Chart labels take the page's light ink.
    label = page.locator("figure .narrow text").first
    assert label.evaluate("text => getComputedStyle(text).fill") == "rgb(230, 233, 237)"
    page.close()


def test_run_page_has_the_verdict_first_and_marks_keywords_in_real_answers(browser, reports):
    page = browser.new_page()

    page.goto((reports / "run" / "report.html").as_uri())

    assert page.inner_text("h1") == MODEL
    assert page.locator("h2").all_inner_texts() == [
        "Verdict",
        "Spread",
        "Shifts",
        "Win rates",
        "Answers",
        "Health",
        "Provenance",
    ]
    assert page.inner_text(".lead").startswith(f"{MODEL} draws on about 3.6 ideas, against 6.2")
    assert f"“{TOPIC}” (in 0% of answers, against 30%)" in page.inner_text(".lead + p")
    assert page.locator("mark").first.inner_text().endswith(TOPIC)
    page.close()


@pytest.mark.parametrize("kind", ["run", "comparison", "study"])
def test_print_has_the_folded_sections_and_every_column_on_a4(browser, reports, kind):
    page = browser.new_page(viewport={"width": 718, "height": 1000})
    page.goto((reports / kind / "report.html").as_uri())
    folded = page.locator("details table").first
    assert not folded.evaluate("table => table.checkVisibility()")

    page.emulate_media(media="print")

    assert folded.evaluate("table => table.checkVisibility()")
    edges = page.locator("table").evaluate_all(
        "all => all.map(t => t.getBoundingClientRect().right)"
    )
    assert max(edges) <= 718
    page.close()


def test_the_report_is_written_under_a_limit_on_virtual_memory(reports, tmp_path):
    words = ["score", reports / "run", "--pack", reports / "pack", "--out", tmp_path / "limited"]
    limited = ["sh", "-c", 'ulimit -v 8000000; exec "$@"', "sh", sys.executable, "-m", "harness"]

    subprocess.run([*limited, *words], check=True, capture_output=True)

    assert "<svg" in (tmp_path / "limited" / "report.html").read_text(encoding="utf-8")


def test_scores_outlast_a_failure_to_draw_and_no_stale_report_does(pack, tmp_path, monkeypatch):
    run = make_run(tmp_path / "run", pack, "org/tuned")
    (run.folder / "report.html").write_text("an earlier report")
    monkeypatch.setattr("harness.report.files.render_page", Mock(side_effect=MemoryError))

    with pytest.raises(MemoryError):
        write_results(scored(run, pack))

    assert (run.folder / "scores.json").is_file()
    assert not (run.folder / "report.html").exists()


def test_a_shift_against_its_rates_is_explained(pack, tmp_path):
    shifts = scored(
        make_run(tmp_path / "run", pack, "m", USUAL | {"solar": 0.8}), pack
    ).scores.shifts
    risen = [shift for shift in shifts if shift.topic == "solar"]

    [note] = contrary_blocks([risen[0].model_copy(update={"log_odds": -0.2})])

    assert note.text.startswith("For “solar”, the shift and the two rates point opposite ways.")
    assert contrary_blocks(risen) == []
