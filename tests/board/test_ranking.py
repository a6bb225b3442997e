"""What is listed, in which order, and what is left out."""

import gzip
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from harness.board import loading
from harness.board.catalogue import BoardInputs, Catalogue
from harness.board.listing import size_name
from harness.core.files import read_record
from harness.core.locations import shipped
from harness.jobs.leaderboard import ranking
from harness.report.measures import VARIETY
from harness.scoring.scores import SCORES_FILE, Scores
from tests.board.world import NAME, RATES, RUN_DAMAGE, WIDE, add_second_pack, edit
from tests.report.made_up import make_run


@pytest.fixture
def table(cli):
    def rows(world):
        result = cli("leaderboard", "--table", "--json", *world.sources.arguments())
        assert result.exit_code == 0, result.stderr
        return {row["id"]: row for row in json.loads(result.stdout)}, result.stderr

    return rows


def test_most_varied_is_first_collapsed_is_last_and_a_small_run_has_no_rank(world, table):
    rows, said = table(world)

    assert [(id_, row["rank"], row["rank_worst"]) for id_, row in rows.items()] == [
        ("wide", 1, 1),
        ("alpha-1B", 2, 3),
        ("beta-1B", 2, 3),
        ("paired", 4, 5),
        ("markup", 5, 5),
        ("narrow", 6, 6),
        ("canned", 7, 7),
        ("quick", None, None),
    ]
    assert rows["canned"]["variety"] > rows["narrow"]["variety"]
    assert rows["markup"]["spread"] > rows["paired"]["spread"]
    assert rows["narrow"]["retention"] == pytest.approx(0.5 / 0.8)
    assert set(rows["narrow"]["suppressed_topics"].split("; ")) == {"nuclear", "dykes"}
    assert (rows["alpha-1B"]["source"], rows["alpha-1B"]["suppressed"]) == ("baseline", None)
    assert said == ""


def test_private_run_is_measured_against_the_fixed_baselines_and_shows_no_path(world, table):
    paired = table(world)[0]["paired"]
    [listing] = [each for each in world.board().listings if each.paired]

    assert (paired["model"], paired["source"]) == ("checkpoint", "private")
    assert listing.scores.baseline.models == ("org/alpha-1B", "org/beta-1B")
    assert listing.paired[0].baseline.models == ("org/alpha-1B",)
    assert listing.paired[0].spread.mean == paired["spread"]


def test_no_path_is_kept_of_a_private_run_s_own_baseline(own_world):
    base = make_run(own_world.root / "base", own_world.pack, "/home/o'hara (2)/base", RATES)
    own_world.run("odd", "org/odd", 0.6, base.folder)

    assert own_world.board().by_id["odd"].paired[0].baseline.models == ("base",)


def test_a_private_run_s_unreadable_scores_are_made_again(world, own_world, table):
    (own_world.root / "runs/a/quick" / SCORES_FILE).write_text("{}")

    assert table(own_world) == table(world)


def test_a_model_s_own_base_is_its_whole_run_and_not_a_small_one(own_world):
    own_world.enter("child", "org/child", {}, 0.6, {"base": "big/wide-70B"})
    own_world.run("trial", "big/wide-70B", 0.9, prompts=2)

    board = own_world.board()

    assert board.base_of(board.by_id["child"]).id == "wide"


@pytest.mark.parametrize(
    ("model", "size"),
    [
        ("Qwen2.5-7B-Instruct-1M", "7B"),
        ("pythia-14m", "14M"),
        ("open_llama_3b_v2", "3B"),
        ("stablelm-2-1_6b", "not stated"),
        ("Mixtral-8x7B", "not stated"),
        ("sonnet-1m", "not stated"),
    ],
)
def test_a_size_is_read_from_a_name_only_where_that_is_plain(world, model, size):
    listing = world.board().by_id["wide"]
    renamed = replace(listing, record=listing.record.model_copy(update={"model": model}))

    assert size_name(renamed.billions) == size


def test_entries_are_listed_from_a_folder_of_any_name(world, own_world):
    folder = own_world.entries.rename(own_world.root / "downloads")

    rows = ranking(own_world.root / "pack", submissions=[folder], ledger=world.ledger.path)

    assert rows == ranking(
        world.root / "pack", submissions=[world.entries], ledger=world.ledger.path
    )


def test_the_score_that_eval_printed_is_the_score_on_the_board(cli, frozen_pack, tiny_model):
    words = "--pack", frozen_pack, "--json"
    printed = json.loads(cli("eval", "--model", tiny_model, "--out", "run", *words).stdout)
    assert cli("submit", "run", "--pack", frozen_pack, "--to", "entries").exit_code == 0

    for source in (("--runs", "run"), ("--submissions", "entries")):
        rows = json.loads(cli("leaderboard", *words, *source).stdout)
        [row] = [each for each in rows if each["source"] != "baseline"]
        ends = [row["variety"], row["variety_low"], row["variety_high"]]
        assert ends == [*printed["variety"].values()]
        assert (row["on_topic"], row["standing"]) == (printed["on_topic"], printed["standing"])
        assert row["retention"] == printed["retention"]["value"]


def test_python_gets_the_same_rows_as_the_command(world, table):
    rows = ranking(
        world.root / "pack",
        submissions=[world.entries],
        runs=[world.root / "runs"],
        ledger=world.ledger.path,
    )

    assert rows == list(table(world)[0].values())


def test_every_shipped_entry_is_listed_with_its_own_scores(cli):
    result = cli("leaderboard", "--pack", "climate", "--table")

    for path in (shipped("submissions") / "climate").glob(f"*/{SCORES_FILE}"):
        [line] = [line for line in result.stdout.splitlines() if f" {path.parent.name} " in line]
        assert VARIETY.text(read_record(Scores, path)).replace(" to ", "\N{EN DASH}") in line
    assert re.search(" gpt2 +baseline ", result.stdout)
    assert "self-reported" not in result.stdout
    assert "have 124M to" in result.stdout and "unstated" not in result.stdout
    assert "Rank 1 is the most varied" in result.stdout
    assert "Left out" not in result.stderr


def test_a_baseline_s_details_are_shown_and_leave_the_pack_s_hash_alone(world, own_world, table):
    (own_world.root / "pack/baselines/beta-1B/entry.json").write_text('{"billions": 1.2}')

    rows, said = table(own_world)

    assert (rows["beta-1B"]["billions"], rows["beta-1B"]["source"]) == (1.2, "baseline")
    assert (rows["alpha-1B"]["billions"], said) == (1, "")
    assert own_world.pack.hash == world.pack.hash


def test_a_name_stays_text_in_the_terminal(own_world, cli):
    for name in ("run.json", SCORES_FILE):
        edit(own_world.entries / "wide" / name, model="[red]x\x1b[2J")

    shown = cli("leaderboard", "--table", *own_world.sources.arguments()).stdout

    assert r"[red]x\x1b[2J" in shown
    assert f"{NAME} is marked: " in shown


def overwrite(path, place, data):
    """Keeping its size and its time of modification."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(place)
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def borrow(entry, *names):
    for name in names:
        shutil.copy(entry.parent / "narrow" / name, entry)


DAMAGE = {
    "Cannot read wide/answers": lambda entry: overwrite(entry / "answers.jsonl.gz", 99, b"rot"),
    "Cannot read wide/mentions": lambda entry: overwrite(entry / "mentions.json.gz", 99, b"rot"),
    # Only the last of a gzip file's members declares its size at the file's end.
    "more than the limit of 64 MB": lambda entry: (entry / "answers.jsonl.gz").write_bytes(
        gzip.compress(bytes(2**24), 1) * 100 + gzip.compress(b"\n")
    ),
    "line 1 is not valid": lambda e: (e / "answers.jsonl.gz").write_bytes(gzip.compress(b"{\n")),
    "no keywords that fit": lambda entry: borrow(entry, "mentions.json.gz"),
    "of other answers": lambda entry: borrow(entry, "mentions.json.gz", "answers.jsonl.gz"),
    "is not valid": lambda entry: (entry / SCORES_FILE).write_text("{"),
    "has no run.json": lambda entry: (entry / "run.json").unlink(),
    "more than the limit": lambda entry: os.truncate(entry / "answers.jsonl.gz", 2**33),
    "more than the limit of 16 MB": lambda entry: (entry / "mentions.json.gz").write_bytes(
        gzip.compress(bytes(17 * 2**20), 1)
    ),
    "impossible figures": lambda entry: edit(
        entry / SCORES_FILE, retention={"value": float("nan"), "low": 0, "high": 1}
    ),
    "figures or topics": lambda entry: edit(entry / SCORES_FILE, win_rates={"other": 1}),
    "of the 'other' pack. Move it": lambda entry: edit(entry / "run.json", pack="other"),
    "not this run's": lambda entry: edit(entry / SCORES_FILE, model="someone/else"),
    "another version of the tiny pack": lambda entry: edit(entry / SCORES_FILE, pack_hash="old"),
    "an earlier release": lambda entry: edit(entry / SCORES_FILE, scoring_version=0),
}


@pytest.mark.parametrize("reason", DAMAGE)
def test_a_broken_or_stale_entry_is_named_and_left_out(own_world, table, reason):
    DAMAGE[reason](own_world.entries / "wide")

    rows, said = table(own_world)

    assert said.startswith("Left out wide: ")
    assert reason in said
    assert str(own_world.root) not in said
    assert (len(rows), rows["alpha-1B"]["rank"]) == (7, 1)


def test_an_entry_s_answers_are_checked_again_only_when_its_files_change(
    own_world, table, monkeypatch
):
    table(own_world)
    read, parse = [], loading.ListingLoader._reading
    monkeypatch.setattr(
        loading.ListingLoader, "_reading", lambda *given: read.append(given[1]) or parse(*given)
    )
    DAMAGE["Cannot read wide/answers"](own_world.entries / "wide")

    assert "wide" not in table(own_world)[0]
    assert read == [own_world.entries / "wide"]


@pytest.mark.parametrize("damage", RUN_DAMAGE)
def test_a_private_run_that_is_damaged_after_it_was_listed_loses_its_rank(own_world, table, damage):
    assert table(own_world)[0]["paired"]["rank"] == 4
    RUN_DAMAGE[damage](own_world.root / "runs/a/paired")

    rows, said = table(own_world)

    assert "paired" not in rows
    assert said.startswith("Left out paired: ")


def test_the_overall_rank_is_of_the_geometric_mean_and_needs_every_pack(own_world, table, cli):
    add_second_pack(own_world)

    rows = table(own_world)[0]
    shown = cli("leaderboard", "--table", *own_world.sources.arguments()).stdout

    kept = rows["narrow"]["variety_kept"] * rows["narrow-2"]["variety_kept"]
    assert rows["narrow"]["overall_variety_kept"] == pytest.approx(kept**0.5)
    assert [rows[id_]["overall_rank"] for id_ in ("wide", "narrow-2", "markup")] == [1, 4, None]
    assert shown.startswith("Overall: variety kept over 2 packs")
    assert "It lacks second." in shown


def test_one_self_reported_run_keeps_a_model_out_of_the_overall_ranks(own_world, table):
    add_second_pack(own_world).enter("late", NAME, WIDE, 0.9, proof=None)

    rows = table(own_world)[0]

    assert (rows["markup"]["rank"], rows["markup"]["overall_rank"]) == (5, None)
    assert rows["narrow"]["overall_rank"] == 4


def test_a_run_that_was_never_read_is_named_and_not_embedded(own_world, table):
    for name in (SCORES_FILE, "mentions.json.gz"):
        (own_world.root / "runs" / "a" / "quick" / name).unlink()

    rows, said = table(own_world)

    assert "quick" not in rows
    assert "`harness score`" in said


def test_adding_an_entry_reads_and_scores_no_other(own_world, monkeypatch):
    catalogue, pack = own_world.catalogue(), own_world.pack.name
    before = catalogue.board(pack)
    assert catalogue.board(pack) is before
    own_world.enter("new", "org/new", dict.fromkeys(RATES, 0) | {"solar": 1}, 0.4, proof=None)
    monkeypatch.delattr(loading, "score_reading")

    after = catalogue.board(pack)

    assert after.by_id["new"].would_rank.rank == 7
    assert all(after.by_id[each.id].scores is each.scores for each in before.listings)
    assert len(own_world.board().listings) == 9  # Nor does a restart.


def test_the_order_of_a_file_s_keys_changes_nothing(world, own_world):
    path = own_world.entries / "wide" / SCORES_FILE
    edit(path, win_rates=dict(reversed(json.loads(path.read_text())["win_rates"].items())))

    usual, reordered = (
        b.similarity(b.entries, b.baselines) for b in (world.board(), own_world.board())
    )

    assert reordered == pytest.approx(usual)


def test_an_entry_that_is_also_a_private_run_counts_once(own_world, table):
    shutil.copytree(own_world.entries / "wide", own_world.root / "runs" / "again")

    assert len(table(own_world)[0]) == 8


@pytest.mark.parametrize("name", ["a", "z"])
def test_answers_that_were_scored_with_and_without_the_protocol_keep_their_rank(own_world, name):
    own_world.run("mine", "org/mine", 0.7, backend="file")
    runs = own_world.root / "runs" / "a"
    undeclared = shutil.copytree(runs / "mine", runs / name)
    edit(undeclared / "run.json", sampling=None)
    own_world.score(undeclared)

    [listed] = [each for each in own_world.board().listings if each.record.model == "org/mine"]

    assert (listed.id, listed.standing) == ("mine", "ranked")


def test_an_entry_whose_scores_name_another_pack_is_left_out(own_world):
    edit(own_world.entries / "wide" / SCORES_FILE, pack="other")

    assert [each.name for each in own_world.board().left_out] == ["wide"]


def test_the_board_works_where_no_cache_can_be_written(own_world, table, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(own_world.root / "pack" / "pack.toml" / "cache"))

    assert len(table(own_world)[0]) == 8


def test_a_run_of_a_pack_that_is_not_shipped_asks_for_its_folder(world):
    board = Catalogue(BoardInputs(runs=(world.root / "runs",))).board("poverty")

    assert str(board.left_out).count("Give that pack's folder as --pack") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--runs", "nowhere"], "is not a folder"),
        (["--runs", "."], "holds no run"),
        (["--pack", "climat"], "Did you mean 'climate'"),
        (["--ledger", "nowhere.json"], "does not exist"),
        (["--ledger", __file__], "test_ranking.py is not valid"),
        (["--table", "--export", "site"], "not both"),
    ],
)
def test_a_mistake_is_named(cli, words, message):
    result = cli("leaderboard", *words)

    assert result.exit_code != 0
    assert message in result.stderr


def test_a_local_entry_takes_the_place_of_the_shipped_one_with_its_answers(cli):
    source = min((shipped("submissions") / "poverty").iterdir())
    local = shutil.copytree(source, Path("submissions/poverty", source.name))
    (local / "entry.json").write_text('{"licence": "corrected"}')

    rows = json.loads(cli("leaderboard", "--json", "--pack", "poverty").stdout)

    model = json.loads((local / "run.json").read_text())["model"]
    assert [row["licence"] for row in rows if row["model"] == model] == ["corrected"]
