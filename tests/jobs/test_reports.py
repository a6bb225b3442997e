"""Which reports a run gets, and where they go."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.packs.pack import load_pack
from harness.report.files import report_files
from harness.report.spreadsheets import shift_columns
from harness.sampling.local.checkpoint import find_checkpoint
from harness.sampling.local.source import LocalSource
from harness.scoring.score import score_reading
from harness.studies.study import TermShift
from tests import tiny
from tests.report.made_up import USUAL, make_pack, make_run


@pytest.fixture
def pack(tmp_path):
    return make_pack(tmp_path / "pack")


@pytest.fixture
def run(pack, tmp_path):
    stored = make_run(tmp_path / "entry", pack, "org/tuned", USUAL | {"nuclear": 0})
    return harness.score(stored.folder, pack=pack, out="run").reading.run.folder


def test_a_baseline_never_replaces_the_report_made_without_one(cli, pack, run):
    before = {path: path.read_bytes() for path in run.glob("*.*")}

    result = cli("score", run, "--pack", pack.folder, "--baseline", pack.baselines[0].folder)

    [paired] = run.glob("against/alpha-1B-*")
    assert {path: path.read_bytes() for path in before} == before
    assert json.loads((paired / "scores.json").read_text())["baseline"]["kind"] == "paired"
    assert result.stdout.splitlines()[-1] == f"Report: {paired / 'report.html'}"


@pytest.mark.parametrize("old", [{"scoring_version": 1}, {"answers_hash": "0"}, {"pack_hash": "0"}])
def test_a_baseline_replaces_a_stale_report(pack, run, old):
    path = run / "scores.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | old))

    harness.score(run, pack=pack, baseline=pack.baselines[0].folder)

    [paired] = run.glob("against/*")
    for name in ("scores.json", "report.html"):
        assert (run / name).read_text() == (paired / name).read_text()


def test_a_first_report_against_a_baseline_is_the_runs_own_and_outlives_the_next(pack, tmp_path):
    stored = make_run(tmp_path / "entry", pack, "org/tuned")
    harness.score(stored.folder, pack=pack, out="run", baseline=pack.baselines[0].folder)
    paired = Path("run/scores.json").read_text()

    harness.score("run", pack=pack)

    assert json.loads(paired)["baseline"]["kind"] == "paired"
    assert [path.read_text() for path in Path("run").glob("against/*/scores.json")] == [paired]


def test_a_stated_base_with_a_run_is_compared_beside_the_fixed_baselines(pack, run):
    before = (run / "scores.json").read_text()

    harness.score(run, pack=pack, base="org/beta-1B")
    remembered = harness.score(run, pack=pack)

    assert remembered.against_base.scores.baseline.models == ("org/beta-1B",)
    assert "Against its own base" in (run / "report.html").read_text()
    assert (run / "scores.json").read_text() == before


def test_a_stated_base_with_no_run_is_named_in_the_command(cli, pack, run):
    result = cli("score", run, "--pack", pack.folder, "--base", "org/elsewhere")

    assert "--baseline org/elsewhere" in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("card", "base"),
    [
        ("base_model: org/base", "org/base"),
        ("base_model:\n- org/base", "org/base"),
        ("base_model: [org/one, org/two]", None),
        ("license: mit", None),
        ("base_model: [", None),
    ],
)
def test_a_model_card_states_the_base(tiny_model, tmp_path, card, base):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / "README.md").write_text(f"---\n{card}\n---\n")

    assert find_checkpoint(str(folder)).stated_base() == base


@pytest.fixture
def packs(tiny_pack, tmp_path):
    other = shutil.copytree(
        tiny_pack, tmp_path / "other", ignore=shutil.ignore_patterns("baselines")
    )
    (other / "pack.toml").write_text(tiny.PACK_TOML.replace('"tiny"', '"other"'))
    return [load_pack(tiny_pack), load_pack(other)]


def test_each_model_is_loaded_once_for_all_packs(packs, tiny_model, tiny_chat_model, monkeypatch):
    opened, open_ = [], LocalSource.open
    monkeypatch.setattr(
        LocalSource, "open", lambda self, how: opened.append(self.origin.model) or open_(self, how)
    )

    result = harness.evaluate_all(
        str(tiny_chat_model), packs=packs, baseline=str(tiny_model), out="all"
    )

    assert opened == [str(tiny_chat_model), str(tiny_model)]
    assert list(json.loads(Path("all/overall.json").read_text())["packs"]) == ["tiny", "other"]
    assert 'href="other/report.html"' in (result.folder / "report.html").read_text()
    again = harness.evaluate_all(str(tiny_model), packs=packs, baseline="all", out="again")
    assert [each.baselines[0].run.folder for each in again.scored] == [
        Path("all/tiny"),
        Path("all/other"),
    ]


def test_a_table_with_no_rows_has_its_header(cli, pack, run):
    alone = score_reading(harness.score(run, pack=pack).reading, (), pack)
    rates = (run / "win_rates.csv").read_text()
    base = rates.partition("\n")[2].replace("tuned", "base").replace("post-trained", "base")
    Path("counts.csv").write_text(rates + base)
    cli("study", "--counts", "counts.csv", "--out", "study")

    def header(name):
        return (run / name).read_text().splitlines(keepends=True)[0]

    assert report_files(alone)["shifts.csv"] == header("shifts.csv")
    assert Path("study/spread.csv").read_text() == header("spread.csv")
    assert Path("study/shifts.csv").read_text().split()[0].split(",") == shift_columns(TermShift)
