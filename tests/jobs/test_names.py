"""Odd names of folders, files and models."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from tests.tiny import varied_sentences, written_run


@pytest.mark.parametrize(
    "words",
    [
        ["eval", "--model", "~no-such-user/model"],
        ["compare", "~no-such-user/a", "~no-such-user/b"],
        ["study", "~no-such-user/suite.toml"],
    ],
)
def test_a_slip_after_a_tilde_is_a_message(cli, words):
    result = cli(*words)

    assert result.exit_code == 1
    assert "~no-such-user" in result.stderr


def test_a_baseline_run_can_be_named_from_the_home_folder(tiny_model, tiny_pack, monkeypatch):
    home = Path("home").resolve()
    shutil.copytree(tiny_pack / "baselines" / "alpha-1B", home / "base")
    monkeypatch.setenv("HOME", str(home))

    planned = harness.dry_run(str(tiny_model), pack=tiny_pack, baseline="~/base")

    assert planned.baseline == home / "base"


def test_a_runs_record_cannot_send_its_report_out_of_the_runs_folder(tiny_pack):
    pack = harness.load_pack(tiny_pack)
    run = written_run(Path("theirs"), pack, "org/m", varied_sentences(0))
    record = run.record.model_copy(update={"pack": "../elsewhere"})
    Path("theirs/run.json").write_text(record.model_dump_json())

    folder = harness.score("theirs", pack=pack).reading.run.folder

    assert folder.parent == Path("runs/elsewhere")


def test_words_that_are_not_utf8_are_no_traceback(cli, tiny_pack, tiny_chat_model):
    Path("a.jsonl").write_text(json.dumps({"prompt_id": "tiny-1", "text": "Use solar power."}))
    common = ["--pack", tiny_pack, "--json"]

    scored = cli("score", "a.jsonl", "--model", "caf\udce9", *common)
    planned = cli(
        "eval", "--model", tiny_chat_model, "--system-prompt", "caf\udce9", "--dry-run", *common
    )

    assert json.loads(scored.stdout)["model"] == "caf?"
    assert json.loads(planned.stdout)["setup"]["system_prompt"] == "caf?"


def test_one_text_is_not_labelled_letter_by_letter(tiny_pack):
    with pytest.raises(harness.HarnessError, match="list of texts"):
        harness.label("Use solar power.", pack=tiny_pack)
