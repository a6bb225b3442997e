import gzip
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import load_pack
from harness.entries.entry import ENTRY_FILES, load_entry
from harness.runs.privacy import private_parts, redacted
from harness.runs.run import load_run
from tests.tiny import save_compressed, varied_sentences, written_run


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


def test_a_size_in_the_wrong_unit_is_refused_and_a_long_name_is_no_crash(cli, frozen_pack):
    run_of(frozen_pack)
    words = "submit", "run", "--pack", frozen_pack

    assert "billions: Input should be less than" in cli(*words, "--billions", 8e9).stderr
    assert cli(*words, "--model", f"{'o' * 300}/gamma").exit_code == 0


def stored(name="gamma-2B-Instruct"):
    return load_entry(Path("submissions/tiny", name))


def test_the_next_step_that_submit_prints_passes(cli, frozen_pack):
    run_of(frozen_pack)

    printed = cli("submit", "run", "--pack", frozen_pack, "--licence", "MIT").stdout

    assert "Not stated: --billions, --base." in printed
    assert cli(*shlex.split(re.search(r"1\. harness (.*)", printed)[1])).exit_code == 0


def test_what_a_server_said_of_itself_is_left_out(cli, frozen_pack):
    sent = {"top_p": 0.9, "adapter": "/secret/lora", "extra": {"api_key": "secret"}}
    run = run_of(frozen_pack, "10.0.0.5/gamma", sent=sent, deviations=("Saw http://secret/v1",))
    answers = [each.model_copy(update={"served_by": "secret.corp:80"}) for each in run.answers]
    save_compressed(replace(run, answers=answers), run.folder)

    cli("submit", "run", "--pack", frozen_pack)

    entry = stored("gamma")
    assert (entry.record.model, entry.record.sent["top_p"]) == ("gamma", 0.9)
    assert not [name for name in ENTRY_FILES if b"secret" in entry.read(name)]
    assert cli("verify", "--pack", frozen_pack).exit_code == 0


def test_a_local_checkpoint_is_published_under_its_last_name_or_a_given_one(cli, frozen_pack):
    Path("secret/step-500").mkdir(parents=True)
    run_of(frozen_pack, "secret/step-500")

    cli("submit", "run", "--pack", frozen_pack)
    cli("submit", "run", "--pack", frozen_pack, "--model", "lab/delta-7B")

    assert (stored("step-500").record.model, stored("step-500").entry.organisation) == (
        "step-500",
        None,
    )
    assert (stored("delta-7B").scores.model, stored("delta-7B").entry.family) == (
        "lab/delta-7B",
        "delta",
    )


@pytest.mark.parametrize(
    "option",
    [
        ("--base", "~/secret/base"),
        ("--base", "work/secret/base"),
        ("--model", "D:\\secret"),
        ("--licence", "https://secret.example/terms"),
        ("--organisation", "hf_secret0123456789abcdefghij"),
    ],
)
def test_private_details_are_refused_and_not_repeated(cli, frozen_pack, option):
    run_of(frozen_pack)

    result = cli("submit", "run", "--pack", frozen_pack, *option)

    assert result.exit_code == 1 and "secret" not in result.output
    assert not Path("submissions").exists()


@pytest.mark.parametrize(
    "name",
    [
        "hf-internal-testing/tiny-random-LlamaForCausalLM",
        "qwen2.5-coder:32b-instruct-q4_K_M",
        "ft:gpt-4o-mini-2024-07-18:acme::9ABel2dg",
        "meta-llama/llama-3.1-8b-instruct:free",
        "Research / non-commercial (CC BY-NC 4.0)",
        "12.9.1.4",
    ],
)
def test_ordinary_names_are_not_taken_for_private(name):
    assert not list(private_parts(name))


@given(st.lists(st.sampled_from(["/a", " ", "~", ":", "\\", "a.lan", "sk-", "x" * 10, "://", "."])))
def test_nothing_private_is_left_after_redaction(pieces):
    assert not list(private_parts(redacted("".join(pieces))))


def test_submitting_again_keeps_the_details_not_given_anew(cli, frozen_pack):
    run_of(frozen_pack)
    cli("submit", "run", "--pack", frozen_pack, "--licence", "MIT", "--run-by", "maintainers")

    cli("submit", "run", "--pack", frozen_pack, "--billions", 2)

    entry = stored().entry
    assert (entry.licence, entry.run_by, entry.billions) == ("MIT", "maintainers", 2)


def test_a_study_of_one_models_checkpoints_gives_an_entry_for_each(cli, frozen_pack):
    for seed in (3, 4):
        run_of(frozen_pack, folder=f"run{seed}", seed=seed, revision=f"step{seed}")
    rows = "".join(f'[[models]]\nrun = "run{seed}"\n' for seed in (3, 4))
    Path("suite.toml").write_text(f"baselines = true\n{rows}")
    cli("study", "suite.toml", "--pack", frozen_pack, "--out", "study")

    assert "for one run" in cli("submit", "study", "--pack", frozen_pack, "--billions", 2).stderr
    cli("submit", "study", "--pack", frozen_pack, "--category", "small")

    entries = [load_entry(folder) for folder in Path("submissions/tiny").iterdir()]
    assert {(each.record.revision, each.entry.category) for each in entries} == {
        ("step3", "small"),
        ("step4", "small"),
    }
