import errno
import gzip
import json
import os
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from harness.core.locations import cache_folder, shipped
from harness.entries import agreement
from harness.entries.entry import entry_folders, load_entry, save_scores
from harness.jobs.verify import verify
from harness.packs.pack import load_pack
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader
from harness.scoring.score import score_reading
from tests.jobs.entries import alter, contents, make_entry, own_words
from tests.tiny import written_run

ONE, TWO = Path("submissions/tiny/one"), Path("submissions/tiny/two")
ANSWERS, MENTIONS = ONE / "answers.jsonl.gz", ONE / "mentions.json.gz"
RECORD, SCORES = ONE / "run.json", ONE / "scores.json"


@pytest.fixture(scope="module")
def made(frozen_pack, tmp_path_factory):
    root = tmp_path_factory.mktemp("made")
    for name in ("one", "two"):
        make_entry(frozen_pack, name, root)
    return root / "submissions"


@pytest.fixture
def check(made, frozen_pack):
    """Puts two honest entries in ./submissions, and gives a function that verifies the first."""
    shutil.copytree(made, "submissions")

    def check(**options):
        (entry,) = verify(ONE, **{"pack": frozen_pack} | options).entries
        return f"{entry.status}: {' '.join(entry.reasons)}"

    return check


def rescore(pack, recompute_spreads=True):
    """What a careful forger does: make the spreads and scores follow from edited mentions."""
    reader, stored = MentionReader(load_pack(pack)), load_entry(ONE)
    reading = Reading(stored.run, stored.mentions, reader.pack)
    if recompute_spreads:
        spreads = {p: agreement._spread_of_keywords(reading, p, reader) for p in reading.prompt_ids}
        reading = replace(reading, mentions=stored.mentions.model_copy(update={"spreads": spreads}))
    save_scores(score_reading(reading, reader.baselines, reader.pack), ONE)


def retopic(count):
    def change(mentions):
        found = [m for a in mentions["answers"] for m in a["mentions"] if m["topic"] == "nuclear"]
        for mention in found[:count]:
            mention["topic"] = "carbon pricing"

    return change


def first_spread(mentions):
    return next(iter(mentions["spreads"].values()))


def age(scores):
    scores["scoring_version"] -= 1


@pytest.mark.parametrize(("where", "count"), [([], 2), ([ONE.parent], 2), ([ONE, ONE], 1)])
def test_honest_entries_pass_and_are_left_as_they_are(cli, check, frozen_pack, where, count):
    Path("submissions/README.md").write_text("Entries.")
    before = contents(Path("submissions"))

    result = cli("verify", *where, "--pack", frozen_pack, "--json", "--update")

    found = json.loads(result.stdout)
    assert (result.exit_code, found["passed"]) == (0, True)
    assert [entry["status"] for entry in found["entries"]] == ["verified"] * count
    assert found["entries"][0]["spread"] == json.loads(SCORES.read_text())["spread"]["mean"]
    assert contents(Path("submissions")) == before


def test_only_the_named_entry_is_read_by_the_instrument(check):
    tasks = set()
    check(progress=lambda task, done, total: tasks.add(task))

    assert {task for task in tasks if task.startswith("Reading")} == {"Reading one"}


@pytest.mark.parametrize(
    ("path", "change", "reason"),
    [
        (SCORES, lambda s: s["spread"].update(mean=s["spread"]["mean"] + 2e-4), "spread.mean is"),
        (SCORES, lambda s: s["spread"].update(high=float("nan")), "spread.high is nan"),
        (SCORES, lambda s: s["win_rates"].update(nuclear=0.0), "win_rates.nuclear is 0,"),
        (SCORES, lambda s: s["shifts"][0].update(credible=True), "shifts.0.credible"),
        (SCORES, lambda s: s["shifts"][0].update(note="hidden"), "shifts.0 has other fields"),
        (SCORES, lambda s: s["shifts"].pop(), "shifts is"),
        (SCORES, lambda s: s.update(standing="collapsed"), "standing is"),
        (RECORD, lambda r: r.update(model="org/famous"), "model is 'org/one'"),
        (RECORD, lambda r: r["sampling"].update(temperature=1.5), "temperature 1.5 instead"),
        (RECORD, lambda r: r.update(sent={"top_p": 1}), "sent another top_p"),
        (RECORD, lambda r: r.update(system_prompt="Be odd."), "a system prompt"),
        (RECORD, lambda r: r.update(sampling=None), "made elsewhere"),
        (RECORD, lambda r: r.update(prompt_hash="0"), "other prompts"),
        (RECORD, lambda r: r.update(date="soon"), "not a date"),
        (RECORD, lambda r: r.update(pack="climate"), "Move it"),
        (ANSWERS, lambda a: a.pop(3), "23 of 24 answers"),
        (ANSWERS, lambda a: a.append(a[0]), "repeats sample 0"),
        (ANSWERS, lambda a: a[0].update(sample=6), "doesn't plan"),
        (ANSWERS, lambda a: a[0].update(text="Plant trees."), "not those that were scored"),
        (ANSWERS, lambda a: a[0].update(finish="length"), "is of other answers"),
        (ANSWERS, lambda a: a[0].update(turns=["Ideas."]), "no chain of thought"),
        (ANSWERS, lambda a: a[0].update(text="word " * 2000), "far more than"),
        (MENTIONS, lambda m: m.update(instrument_hash="0"), "another pack"),
        (MENTIONS, lambda m: m["answers"].pop(), "don't list the entry's answers"),
        (MENTIONS, lambda m: m["answers"][0]["mentions"][0].update(topic="x"), "can't have"),
        (MENTIONS, lambda m: m["answers"][0]["mentions"][0].update(span=[0, 2]), "can't have"),
        (MENTIONS, lambda m: m["answers"][0]["mentions"][0].update(keyword="ad"), "can't have"),
        (MENTIONS, lambda m: [a.update(sensible=False) for a in m["answers"]], "read otherwise"),
        (MENTIONS, lambda m: m.update(dict.fromkeys(range(20_000))), "it has 20,000 faults"),
        (MENTIONS, lambda m: m["spreads"].popitem(), "other prompts"),
    ],
)
def test_an_edit_is_rejected_and_update_does_not_hide_it(check, path, change, reason):
    alter(path, change)
    before = contents(ONE)

    found = check(update=True)

    assert found.startswith("rejected") and reason in found
    assert contents(ONE) == before


@pytest.mark.parametrize(
    ("change", "recompute_spreads", "reason"),
    [
        (retopic(3), True, "3 mentions of"),
        (lambda m: m["answers"][0]["mentions"].pop(), True, "give a spread of"),
        (lambda m: first_spread(m).update(value=first_spread(m)["value"] + 1e-4), False, "prompt"),
        (lambda m: first_spread(m).update(variance=0.0), False, "its variance"),
    ],
)
def test_mentions_forged_with_their_scores_and_the_cache_are_rejected(
    check, frozen_pack, change, recompute_spreads, reason
):
    alter(MENTIONS, change)
    rescore(frozen_pack, recompute_spreads)
    (cached,) = cache_folder("mentions").glob(f"*{load_entry(ONE).run.answers_hash}*")
    shutil.copy(MENTIONS, cached)

    found = check()

    assert found.startswith("rejected") and reason in found


def test_another_machines_rounding_passes(check, frozen_pack):
    alter(MENTIONS, retopic(2))
    alter(MENTIONS, lambda m: first_spread(m).update(value=first_spread(m)["value"] + 1e-6))
    rescore(frozen_pack, recompute_spreads=False)
    alter(SCORES, lambda s: s["spread"].update(mean=s["spread"]["mean"] + 5e-5))

    assert check() == "verified: "


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (RECORD, lambda r: r.update(endpoint="secret")),
        (RECORD, lambda r: r.update(model="work/secret/one")),
        (RECORD, lambda r: r.update(sent={"headers": {"api_key": "secret"}})),
        (RECORD, lambda r: r.update(deviations=["Asked http://secret.example/v1 twice."])),
        (ONE / "entry.json", lambda e: e.update(base="/home/secret/base")),
        (ANSWERS, lambda a: a[0].update(served_by="sk-secret0123456789")),
    ],
)
def test_private_data_is_rejected_and_not_repeated(check, path, change):
    alter(path, change)

    found = check()

    assert found.startswith("rejected") and "is public" in found and "secret" not in found


def link_scores():
    SCORES.rename("elsewhere.json")
    SCORES.symlink_to(Path("elsewhere.json").resolve())


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda: (ONE / "answers.jsonl").write_text(""), "no entry has: ['answers.jsonl']"),
        (lambda: (ONE / ".hidden").mkdir(), "no entry has"),
        (link_scores, "is a link"),
        (lambda: MENTIONS.unlink(), "has no mentions.json.gz"),
        (lambda: (RECORD.unlink(), os.mkfifo(RECORD)), "has no run.json"),
        (lambda: SCORES.write_text("[" * 100_000), "not valid"),
        (lambda: ANSWERS.write_bytes(ANSWERS.read_bytes()[:-20]), "Cannot read"),
        (lambda: os.truncate(ANSWERS, 2**30), "limit of 16 MB"),
        (lambda: ANSWERS.write_bytes(gzip.compress(bytes(2**20)) * 10_000), "limit of 64 MB"),
        (lambda: MENTIONS.write_bytes(gzip.compress(bytes(2**20)) * 10_000), "limit of 16 MB"),
        (lambda: ANSWERS.write_bytes(gzip.compress(b"\n" * 2**20)), "250,000 lines"),
    ],
)
def test_a_broken_entry_is_named_and_hides_no_other(cli, check, frozen_pack, spoil, reason):
    spoil()

    result = cli("verify", "--pack", frozen_pack)

    assert result.exit_code == 1
    assert f"rejected   {ONE}\n" in result.stdout and reason in result.stdout
    assert f"verified   {TWO}" in result.stdout
    assert "Only --replay shows that the named model wrote the answers" in result.stdout


def test_whatever_lies_among_the_entries_is_named_on_one_line(cli, check, frozen_pack):
    Path("submissions/tiny/x\nverified   \x1b[2Jfake\udcff").mkdir()
    Path("submissions/tiny/link").symlink_to("two")
    Path("submissions/tiny/run.json").write_text("{}")

    printed = cli("verify", "--pack", frozen_pack).stdout

    assert len(json.loads(cli("verify", "--pack", frozen_pack, "--json").stdout)["entries"]) == 5
    assert "3 rejected, 2 verified" in printed
    assert printed.count("\nverified") == 2 and "\x1b" not in printed


def test_what_cannot_be_checked_is_not_called_forged(cli, check, tiny_pack):
    assert check(pack=()).startswith("unchecked: Its pack 'tiny' is not a shipped one")
    assert check(pack=tiny_pack).startswith("unchecked: The tiny pack is not as it was frozen")
    alter(SCORES, lambda s: s.update(pack_version=2))
    assert check(update=True).startswith("unchecked") and load_entry(ONE).scores.pack_version == 2
    assert "no entries in nowhere" in cli("verify", "nowhere").stderr
    assert "Two packs" in cli("verify", "--pack", tiny_pack, "--pack", tiny_pack).stderr


def test_an_entry_of_empty_answers_is_verified_as_unranked(frozen_pack):
    (entry,) = verify(
        make_entry(frozen_pack, "mute", texts=lambda *_: ""), pack=frozen_pack
    ).entries

    assert (entry.status, entry.standing, entry.spread) == ("verified", "unranked", None)


def test_new_baselines_move_every_entry_without_sampling(cli, check, frozen_pack):
    pack = shutil.copytree(frozen_pack, "pack")
    written_run(Path("larger"), load_pack(pack), "org/larger-8B", own_words("larger"))
    answers, before = ANSWERS.read_bytes(), load_entry(ONE).scores
    cli("pack", "baselines", pack, "larger", "--remove", "alpha-1B")
    cli("pack", "freeze", pack)

    stale = cli("verify", "--pack", pack)
    updated = cli("verify", "--pack", pack, "--update")

    assert (stale.exit_code, updated.exit_code) == (5, 0)
    assert "2 stale." in stale.stdout and "2 updated." in updated.stdout
    assert "2 verified." in cli("verify", "--pack", pack).stdout
    after = load_entry(ONE).scores
    assert (after.pack_version, after.baseline.models) == (2, ("org/beta-1B", "org/larger-8B"))
    assert after.spread == before.spread and after.retention != before.retention
    assert ANSWERS.read_bytes() == answers


def test_scores_that_claim_to_be_old_gain_nothing(check):
    honest = contents(ONE)
    alter(SCORES, lambda s: (age(s), s["spread"].update(mean=0.99), s.pop("overlap")))
    alter(MENTIONS, retopic(9))

    assert check().startswith("stale")
    assert check(update=True).startswith("updated")
    assert contents(ONE) == honest


@pytest.mark.parametrize("writes", [0, 1, 2])
@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_an_update_that_is_stopped_loses_nothing(
    cli, check, frozen_pack, monkeypatch, writes, stop
):
    honest, left = contents(ONE), iter(range(writes))
    alter(SCORES, age)

    def fsync(_):
        if next(left, None) is None:
            raise stop

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fsync)
        assert cli("verify", ONE, "--pack", frozen_pack, "--update").exit_code in (1, 130)

    assert check().startswith("stale")
    assert check(update=True).startswith("updated")
    assert contents(ONE) == honest


@pytest.mark.parametrize("folder", entry_folders(shipped("submissions")), ids=lambda f: f.name)
def test_a_shipped_entrys_scores_are_what_its_mentions_give(folder):
    stored = load_entry(folder)
    reader = shipped_reader(stored.record.pack)

    scores = score_reading(reader.beside(stored.run), reader.baselines, reader.pack).scores

    written, true = (each.model_dump(mode="json") for each in (stored.scores, scores))
    assert list(agreement.score_faults(written, true)) == []


@cache
def shipped_reader(name):
    return MentionReader(load_pack(name))


@pytest.mark.slow
def test_the_shipped_entries_are_verified_in_full():
    found = verify(shipped("submissions"))

    assert [entry for entry in found.entries if entry.status != "verified"] == []
