"""The curation page in Chromium, beside other tabs, spreadsheets and a freeze."""

import shutil

import pytest

from harness import load_pack
from harness.authoring import edits, history
from harness.authoring.sheets import read_sheets
from harness.core.files import write_atomically
from harness.packs.taxonomy import NO_TOPIC, NOT_A_SOLUTION
from tests.authoring.curating import (
    Curator,
    make_libreoffice_sample,
    rewrite,
    save_from_libreoffice,
    tables,
)
from tests.browser import served

pytestmark = pytest.mark.slow

LONG_ANSWER = "Build reactors.\n" + "And so on.\n" * 60 + "Plant trees."


def lay_out(source, folder):
    """With a map already drawn, so that the server needs neither an embedder nor UMAP."""
    shutil.rmtree(folder, ignore_errors=True)
    pack = load_pack(shutil.copytree(source, folder))
    keywords = enumerate(read_sheets(pack).references)
    places = ", ".join(f'"{keyword}": [{n % 7}, {n // 7}]' for n, keyword in keywords)
    write_atomically(history.workspace(pack) / "map.json.gz", f'{{"places": {{{places}}}}}')
    return pack


@pytest.fixture(scope="module")
def server(tiny_pack, tmp_path_factory):
    folder = lay_out(tiny_pack, tmp_path_factory.mktemp("served") / "tiny").folder
    with served("pack", "curate", folder) as address:
        yield address, folder


@pytest.fixture
def pack(server, tiny_pack):
    return lay_out(tiny_pack, server[1])


@pytest.fixture
def tab(server, pack, browser):
    opened = []

    def open_tab(view=None, **size):
        opened.append(Curator(browser, server[0], pack, **size))
        if view:
            opened[-1].open(view)
        return opened[-1]

    yield open_tab
    for curator in opened:
        curator.page.close()


def test_a_frozen_pack_is_read_only_until_its_next_version_is_started(tab, pack, frozen_pack):
    early = tab()
    early.tick("fusion", 3)
    shutil.copy(frozen_pack / "pack.lock", pack.folder)
    early.click("Mark 3 as not a solution")
    early.sees("has been frozen meanwhile")

    curator = tab()
    curator.sees("Version 1 is frozen")
    curator.tick("fusion", 3)
    assert curator.button("Mark 3 as not a solution").is_disabled()
    assert load_pack(pack.folder).version == 1

    curator.click("Start version 2")
    curator.click("Tick all 3")
    curator.click("Mark 3 as not a solution")
    curator.sees("Last change: Put 3 keywords")
    assert load_pack(pack.folder).version is None
    curator.click("Undo")
    curator.sees("Undone")
    assert tables(pack) == tables(load_pack(frozen_pack))


def test_a_rename_changes_only_what_its_author_changed(tab, pack):
    curator = tab("Topics")
    curator.choose("Topic to rename", "nuclear")
    curator.type("New name", "atoms")
    rewrite(pack, "topics.csv", "Solutions such as nuclear power.", "From the file.")
    curator.click("Save")
    curator.sees("Last change: Rename nuclear to atoms")
    assert load_pack(pack.folder).topics["atoms"] == "From the file."

    curator.choose("Topic to rename", "atoms")
    curator.type("New definition", "Mine.")
    edits.rename_topic(pack, "atoms", "atoms", "Theirs.")
    curator.open("History")
    curator.open("Topics")
    curator.click("Save")
    curator.sees("is now “Theirs.”")
    assert load_pack(pack.folder).topics["atoms"] == "Theirs."
    curator.click("Save")
    curator.sees("Last change: Redefine atoms")
    assert load_pack(pack.folder).topics["atoms"] == "Mine."


def test_a_tab_neither_overwrites_nor_undoes_anothers_move(tab, pack):
    edits.add_topic(pack, "proposed", "As by clustering.", ["wind farms"])
    first, second = tab(), tab()
    assert first.button("Undo").is_disabled()
    first.tick("solar power", 3)
    first.click("Mark 3 as not a solution")
    first.tick("fusion", 3)
    second.tick("more nuclear f", 1)
    second.click("Mark 1 as not a solution")
    second.sees("Last change")

    first.choose("Move to", NO_TOPIC)
    first.button("Move 3").dblclick(delay=50)
    first.sees("“more nuclear fusion” in references.csv is now “(not a solution)”")
    first.settle()
    first.click("Undo")
    first.sees("Undone: Put 3 keywords")
    assert "more nuclear fusion" in first.under(NOT_A_SOLUTION) and not first.under(NO_TOPIC)
    assert "solar power" in first.under("renewable energy")
    assert first.button("Undo").is_disabled()

    first.open("History")
    first.choose("Change", "1. Add the topic proposed")
    first.click("Undo this change")
    first.sees("Undone: Add the topic")
    assert "proposed" not in load_pack(pack.folder).topics


def test_a_move_that_libreoffice_saved_over_is_noticed_and_applied_again(tab, pack):
    make_libreoffice_sample(pack)
    curator = tab()
    curator.tick("more ", 16)
    curator.click("Mark 16 as not a solution")
    curator.sees("Saved.")
    wanted = read_sheets(pack)

    save_from_libreoffice(pack, "semicolon", "references.csv")

    curator.sees("16 rows of references.csv went back")
    curator.settle()
    assert not curator.page.get_by_text("Saved.").count()
    curator.click("Apply again")
    curator.sees("Saved.")
    assert read_sheets(pack) == wanted
    assert "Checked by Ana" in (pack.folder / "references.csv").read_text()


def test_buttons_take_only_ticked_keywords_and_adding_takes_none(tab, pack):
    curator = tab()
    curator.type("Search", "nuclear")
    assert curator.button("Mark 0 as not a solution").is_disabled()
    curator.page.get_by_test_id("stDataFrame").click(position={"x": 16, "y": 52})
    curator.sees("1 of 9 ticked")
    curator.type("Search", "expanding")
    curator.click("Mark 1 as not a solution")
    curator.sees("Last change: Put expanding nuclear fusion under")

    curator.click("Add keywords", "tab")
    curator.type("Keywords that no model said, one a line", "Solar Power\nthorium")
    curator.choose("Under", "nuclear")
    curator.click("Add")
    curator.sees("already has “solar power” under renewable energy")
    assert {"thorium", "solar power"} & curator.under("nuclear") == {"thorium"}


def test_an_audit_can_skip_and_go_back_and_keeps_a_label_made_meanwhile(tab, pack):
    (pack.folder / "audit.csv").write_text("keyword,topic,labeller\nsmrs,,\npeat,,\nmoss,,\n")
    curator = tab("Blind audit")
    curator.type("Who is labelling?", "me")
    curator.click("Skip")
    curator.sees("peat")
    edits.label_keyword(pack, "peat", "forest-centric", "me")
    curator.choose("Its topic", "nuclear")
    curator.click("Save and go on")
    curator.sees("is now “forest-centric”")

    curator.click("Back")
    curator.choose("Its topic", NO_TOPIC)
    curator.click("Save and go on")
    curator.sees("moss")
    curator.click("Back")
    curator.sees("Labelled by me: (no topic)")
    curator.choose("Its topic", "nuclear")
    curator.click("Save and go on")
    curator.sees("moss")
    assert [row["topic"] for row in read_sheets(pack).audit] == ["nuclear", "forest-centric", ""]


def test_on_a_phone_a_refusal_is_seen_and_typed_rows_outlast_the_view(tab, pack):
    rows = f'text,keywords,labeller,kind\n"{LONG_ANSWER}",,,chat\nHello.,,,base\n'
    (pack.folder / "validation.csv").write_text(rows)
    curator = tab("Label answers", width=390, height=700)
    curator.type("Keyword 1", "reactors")
    curator.choose("Topic 1", "nuclear")
    curator.type("Keyword 2", "trees")
    curator.choose("Topic 2", "forest-centric")
    curator.click("Save and go on")
    refusal = curator.sees("Say who is labelling").bounding_box()
    assert 0 <= refusal["y"] < 700 - refusal["height"]

    curator.open("History")
    curator.open("Label answers")
    curator.click("Skip")
    curator.click("Back")
    curator.type("Who is labelling?", "me")
    curator.click("Save and go on")
    curator.sees("1 of 2 labelled")
    assert read_sheets(pack).answers[0]["keywords"] == "reactors > nuclear; trees > forest-centric"
    curator.click("Back")
    assert curator.field("Keyword 2").input_value() == "trees"
