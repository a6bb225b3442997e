"""Baselines, freezing and checking, through the commands."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import HarnessError, load_pack
from harness.packs.pack import shipped_packs
from harness.scoring.lock import lock_problems
from harness.scoring.reader import MentionReader
from tests.tiny import varied_sentences, written_run


@pytest.fixture
def frozen(frozen_pack):
    return shutil.copytree(frozen_pack, Path("tiny"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_freezing_twice_changes_no_byte(cli, frozen):
    before = contents(frozen)

    assert "version 1" in cli("pack", "freeze", frozen).stdout
    assert contents(frozen) == before


def test_a_frozen_baseline_is_scored_without_the_instrument(cli, frozen, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "empty"))
    monkeypatch.delattr(MentionReader, "instrument")

    scores = cli("score", frozen / "baselines/beta-1B", "--pack", frozen, "--json").stdout

    assert json.loads(scores)["answers"] == 24


def test_a_pack_that_the_first_release_froze_is_read_again_and_scores(cli, frozen):
    with (frozen / "pack.toml").open("a") as file:
        file.write('[instrument]\nextractor = "tagger@cb1d2793e93ab34e"\n')
    lock = json.loads((frozen / "pack.lock").read_text()) | {"pack_hash": "0" * 16}
    del lock["reading_error"]
    (frozen / "pack.lock").write_text(json.dumps(lock))
    for path in frozen.glob("baselines/*/mentions.json.gz"):
        earlier = gzip.decompress(path.read_bytes()).replace(b'"sensible"', b'"coherent"')
        path.write_bytes(gzip.compress(earlier.replace(b"reading_version", b"scoring_version")))

    printed = cli("score", frozen / "baselines/beta-1B", "--pack", frozen, "--json").stdout

    assert json.loads(printed)["pack_hash"] != lock["pack_hash"]
    assert json.loads(printed)["on_topic"] > 0.9
    assert "version 2" in cli("pack", "freeze", frozen).stdout


def test_a_checkout_with_windows_line_ends_verifies(cli, frozen):
    for path, content in contents(frozen).items():
        if path.suffix in (".toml", ".csv", ".json", ".lock"):
            path.write_bytes(content.replace(b"\n", b"\r\n"))

    assert "version 1, as it was frozen" in cli("pack", "check", frozen).stdout


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("references.csv", "solar power,renewable energy", "solar power,nuclear"),
        ("topics.csv", "such as", "like"),
        ("pack.toml", "cheapest", "fairest"),
        ("baselines/beta-1B/run.json", "org/", "other/"),
    ],
)
def test_an_edited_file_is_named(cli, frozen, name, old, new):
    (frozen / name).write_text((frozen / name).read_text().replace(old, new))

    result = cli("pack", "check", frozen)

    assert result.exit_code == 1
    assert f"{name} was edited" in result.stderr


def test_a_new_baseline_makes_a_new_version_and_keeps_the_prompts(cli, frozen):
    before = load_pack(frozen).lock
    written_run(Path("run"), load_pack(frozen), "/home/me/gamma", varied_sentences(3))

    listed = cli("pack", "baselines", frozen, "run", "--remove", "org/beta-1B").stdout
    assert load_pack(frozen).version is None
    cli("pack", "freeze", frozen)

    pack = load_pack(frozen)
    assert [run.record.model for run in pack.baselines] == ["org/alpha-1B", "gamma"]
    assert "harness pack freeze" in listed
    assert (pack.version, pack.prompt_hash) == (2, before.prompt_hash)
    assert (pack.instrument_hash, pack.hash != before.pack_hash) == (before.instrument_hash, True)


@pytest.mark.parametrize(
    ("model", "record", "message"),
    [
        ("gamma", {"style": "chat"}, "not asked as a base model"),
        ("gamma", {"samples": 3}, "4 prompts x 3 samples"),
        ("org/beta-1B", {}, "already has other answers"),
    ],
)
def test_an_unfit_baseline_changes_nothing(cli, frozen, model, record, message):
    written_run(Path("run"), load_pack(frozen), model, varied_sentences(3), **record)
    before = contents(frozen)

    assert message in cli("pack", "baselines", frozen, "run", "--remove", "alpha-1B").stderr
    assert contents(frozen) == before


def test_runs_and_notes_in_the_folder_are_no_part_of_the_pack(cli, frozen):
    before = load_pack(frozen).lock
    written_run(frozen / "runs/tiny/secret", load_pack(frozen), "secret", varied_sentences(3))
    shutil.copy(frozen / "topics.csv", frozen / "topics (copy).csv")
    (frozen / "old.json").mkdir()

    assert list(lock_problems(load_pack(frozen))) == []
    cli("pack", "freeze", frozen)
    assert load_pack(frozen).lock == before


@pytest.mark.parametrize(
    "name", ["audit.csv", ".curation", "baselines/gamma", "baselines/beta-1B/answers.jsonl"]
)
@pytest.mark.parametrize("make", [lambda path: path.symlink_to(Path.cwd()), os.mkfifo])
def test_links_and_pipes_in_a_pack_are_refused(frozen, name, make):
    make(frozen / name)

    with pytest.raises(HarnessError, match=f"{name} is a link or a pipe"):
        load_pack(frozen)


def test_a_baseline_that_was_copied_in_survives_a_change_and_counts_once(cli, frozen):
    written_run(Path("run"), load_pack(frozen), "gamma", varied_sentences(3))
    packed = shutil.copytree("run", frozen / "baselines/gamma-1a2b") / "answers.jsonl.gz"
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()

    for words, left in [
        (["--remove", "alpha-1B"], ["org/beta-1B", "gamma"]),
        (["run"], ["org/beta-1B", "gamma"]),
        (["--remove", "gamma"], ["org/beta-1B"]),
    ]:
        cli("pack", "baselines", frozen, *words)
        assert [run.record.model for run in load_pack(frozen).baselines] == left


def test_a_chat_model_that_was_copied_in_stops_a_freeze(cli, frozen):
    folder = frozen / "baselines/gamma"
    written_run(folder, load_pack(frozen), "gamma", varied_sentences(3), style="chat")

    assert "gamma was not asked as a base model" in cli("pack", "freeze", frozen).stderr


def test_a_baseline_that_is_off_topic_stops_a_freeze(cli, frozen):
    written_run(Path("run"), load_pack(frozen), "gamma", lambda _, n: f"I have {n} cats at home.")
    cli("pack", "baselines", frozen, "run")

    assert "gamma can't be a baseline" in cli("pack", "freeze", frozen).stderr
    assert load_pack(frozen).lock.version == 1


@pytest.mark.parametrize("name", shipped_packs())
def test_the_shipped_packs_are_as_they_were_frozen(cli, name):
    pack = load_pack(name)
    listed = {row["name"]: row for row in json.loads(cli("pack", "list", "--json").stdout)}

    assert list(lock_problems(pack)) == []
    assert listed[name]["version"] == 2
    assert all(run.planned == len(run.answers) == 3200 for run in pack.baselines)
    assert all(MentionReader(pack).stored(run) for run in pack.baselines)
