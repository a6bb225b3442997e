import gzip
import json
from pathlib import Path

import pytest

from harness import load_pack
from harness.runs.run import load_run
from tests.tiny import varied_sentences, written_run


def run_of(pack, model="org/gamma-2B-Instruct", folder="run", seed=3, **record):
    return written_run(
        Path(folder), load_pack(pack), model, varied_sentences(seed), **{"style": "chat"} | record
    )


def test_an_entry_has_the_answers_and_the_scores_that_score_printed(cli, frozen_pack):
    run = run_of(frozen_pack)
    printed = json.loads(cli("score", "run", "--pack", frozen_pack, "--json").stdout)

    cli("submit", "run", "--pack", frozen_pack, "--licence", "MIT")

    folder = Path("submissions/tiny/gamma-2B-Instruct")
    entry = json.loads((folder / "entry.json").read_text())
    assert load_run(folder).answers == run.answers
    assert json.loads((folder / "scores.json").read_text()) == printed
    assert (entry["organisation"], entry["family"], entry["category"], entry["licence"]) == (
        "org",
        "gamma",
        "post-trained",
        "MIT",
    )


@pytest.mark.parametrize(
    "model", ["/secret/gamma", "C:\\secret\\gamma", "../secret/gamma", "secret/a/gamma"]
)
def test_an_entry_holds_no_path_or_address(cli, frozen_pack, model):
    run_of(frozen_pack, model, endpoint="http://secret.example/v1", sent={"model": model})

    cli("submit", "run", "--pack", frozen_pack)

    paths = list(Path("submissions/tiny/gamma").iterdir())
    assert len(paths) == 5
    for path in paths:
        content = path.read_bytes()
        assert b"secret" not in (gzip.decompress(content) if path.suffix == ".gz" else content)


def test_a_study_gives_an_entry_for_each_run_but_the_baselines(cli, frozen_pack):
    run_of(frozen_pack)
    Path("suite.toml").write_text('baselines = true\n[[models]]\nrun = "run"\ncategory = "large"\n')
    cli("study", "suite.toml", "--pack", frozen_pack, "--out", "study")

    cli("submit", "study", "--pack", frozen_pack)

    (entry,) = Path("submissions").glob("*/*/entry.json")
    assert json.loads(entry.read_text())["category"] == "large"


def test_what_could_not_be_ranked_or_checked_is_refused(cli, frozen_pack, tiny_pack):
    run_of(frozen_pack)
    run_of(frozen_pack, folder="short", samples=2)
    run_of(frozen_pack, folder="other", seed=4)
    cli("submit", "run", "--pack", frozen_pack)

    assert "2 samples" in cli("submit", "short", "--pack", frozen_pack).stderr
    assert "taken by other answers" in cli("submit", "other", "--pack", frozen_pack).stderr
    assert "not as it was frozen" in cli("submit", "run", "--pack", tiny_pack).stderr
    assert (
        load_run(Path("submissions/tiny/gamma-2B-Instruct")).answers
        == load_run(Path("run")).answers
    )
