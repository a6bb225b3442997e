"""Only what the maintainers' ledger confirms holds a rank, or counts in a statement."""

import re
import shutil

import pytest

from harness.board.rows import all_rows
from harness.board.site import PAGES, screen_for
from harness.board.view import Live
from harness.report.blocks import Paragraph, Tiles
from tests.board.world import RATES, edit
from tests.jobs.entries import confirm

LOTTERY = dict.fromkeys(RATES, 0.14) | {"solar": 0.1}


@pytest.fixture
def claimed(own_world):
    """The most varied entry of all, which claims whatever its own files can."""
    details = {"run_by": "maintainers", "billions": 900}
    own_world.enter("claimed", "org/claimed", LOTTERY, 1.0, details, proof=None)
    return own_world


def rows_of(world):
    return {row["id"]: row for row in all_rows([world.board()])}


def test_a_self_reported_entry_has_its_figures_and_moves_no_rank(world, claimed):
    rows = rows_of(claimed)
    row = rows.pop("claimed")

    assert (row["source"], row["rank"], row["would_rank"]) == ("self-reported", None, 1)
    assert row["variety"] > rows["wide"]["variety"]
    assert rows == rows_of(world)


@pytest.mark.parametrize("page", PAGES)
def test_a_self_reported_entry_changes_no_statement(world, claimed, page):
    def statements(of):
        catalogue = of.catalogue()
        screen = screen_for(catalogue.titles, {"page": page}, Live(), catalogue.board)
        said = [part for part in screen.parts if isinstance(part, Paragraph | Tiles)]
        return screen.title, str(said).replace("confirmed models", "models listed")

    assert statements(claimed) == statements(world)


def test_the_table_gives_each_source(claimed, cli):
    shown = cli("leaderboard", "--table", *claimed.sources.arguments()).stdout

    assert re.search(r"^1 +wide-70B +reproduced ", shown, re.M)
    assert re.search(r"!\[i\]\(x\) +maintainers ", shown)
    assert re.search(r"^none \(would be 1\) +claimed +self-reported ", shown, re.M)


def test_a_new_line_in_the_ledger_needs_no_restart(claimed):
    catalogue = claimed.catalogue()
    assert catalogue.board("tiny").listings[0].id == "wide"

    confirm(claimed.ledger, claimed.entries / "claimed")

    assert catalogue.board("tiny").listings[0].id == "claimed"


def test_a_copy_neither_gains_a_rank_nor_displaces_the_original(world, own_world):
    for name in ("a-copy", "z-copy", "renamed"):
        shutil.copytree(own_world.entries / "wide", own_world.entries / name)
    for name in ("run.json", "scores.json"):
        edit(own_world.entries / "renamed" / name, model="other/model")

    rows = rows_of(own_world)

    assert rows.pop("renamed")["source"] == "self-reported"
    assert rows == rows_of(world)


def test_a_self_reported_namesake_is_not_taken_for_a_confirmed_model_or_its_base(own_world):
    own_world.enter("child", "org/child", {}, 0.6, {"base": "org/parent"})
    own_world.enter("parent", "org/parent", {}, 0.6, proof=None)
    own_world.enter("namesake", "org/child", {}, 0.6, proof=None, seed=1)

    board = own_world.board()

    assert board.base_of(board.by_id["child"]) is None
    assert [board.by_id[id_].name for id_ in ("child", "namesake")] == [
        "child",
        "child (self-reported)",
    ]


def test_a_private_run_keeps_its_rank_once_it_is_submitted(claimed):
    shutil.copytree(claimed.entries / "claimed", claimed.root / "runs" / "mine")

    rows = rows_of(claimed)

    assert (rows["mine"]["source"], rows["mine"]["rank"]) == ("private", 1)
    assert "claimed" not in rows
