"""The curation page in Chromium."""

import pytest
from streamlit.testing.v1 import AppTest

from harness import load_pack
from harness.authoring import draw, edits
from harness.authoring.keyword_map import keyword_map
from harness.authoring.labels import read_audit, read_validation
from harness.authoring.new import new_pack
from harness.authoring.page import app as curation
from harness.authoring.sheets import read_sheets
from harness.packs.taxonomy import NOT_A_SOLUTION, UNSORTED
from tests.authoring.curating import Curator
from tests.browser import served
from tests.tiny import SOLUTIONS

MARKUP = "<img src=x> ![x](http://127.0.0.1:1/x.png) [link](http://127.0.0.1:1) www.example.org"


@pytest.fixture
def curator(draft, browser):
    edits.add_topic(draft, MARKUP, MARKUP, [MARKUP])
    edits.move_keywords(draft, ["wind farms", "tree planting"], UNSORTED)
    # Drawn here, where UMAP is compiled already.
    keyword_map(draft, {k: row["topic"] for k, row in read_sheets(draft).references.items()})
    with served("pack", "curate", draft.folder) as address:
        curator = Curator(browser, address, draft)
        yield curator
        curator.page.close()


def test_a_curator_edits_topics_undoes_and_labels(curator):
    page, folder = curator.page, curator.pack.folder
    curator.tick("Fusion", 3)
    curator.click("New topic", "tab")
    curator.type("Name of the new topic", "fusion")
    curator.type("Its definition", "Fusing nuclei.")
    curator.click("Make a topic of 3")
    assert curator.under("fusion") == {f"{w}nuclear fusion" for w in ("", "more ", "expanding ")}

    curator.click("Move", "tab")
    curator.click("Tick all 3")
    curator.click("Mark 3 as not a solution")
    assert "nuclear fusion" in curator.under(NOT_A_SOLUTION)
    curator.click("Undo")
    assert len(curator.under("fusion")) == 3

    curator.click("Add keywords", "tab")
    curator.type("Keywords that no model said, one a line", "Tokamaks\nstellarators")
    curator.choose("Under", "fusion")
    curator.click("Add")
    assert {"tokamaks", "stellarators"} < curator.under("fusion")

    curator.type("Search", "")
    curator.click("Move", "tab")
    box = page.locator("[data-testid=stVegaLiteChart]").bounding_box()
    page.mouse.move(box["x"] + 8, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 70, steps=4)
    page.mouse.up()
    curator.button(f"Tick all {len(read_sheets(curator.pack).references)}").wait_for(
        state="detached"
    )
    assert int(curator.sees("Tick all").inner_text().split()[-1]) > 0

    curator.open("Topics")
    curator.choose("Topic to rename", "fusion")
    curator.type("New name", "nuclear")
    curator.click("Save")
    page.get_by_text("nuclear exists already").wait_for()
    curator.type("New name", "stars")
    curator.click("Save")
    curator.click("Merge", "tab")
    curator.choose("Topics to merge", "stars")
    curator.choose("Into", "nuclear")
    curator.click("Merge 1 topic with 5 keywords")
    assert "tokamaks" in curator.under("nuclear")

    curator.click("Split", "tab")
    curator.choose("Topic to split", "carbon pricing")
    curator.type("Name of the new topic", "trading")
    curator.type("Its definition", "Markets.")
    curator.sees("Split off").click()
    curator.sees("Last change: Add the topic trading")
    parts = [len(curator.under(topic)) for topic in ("trading", "carbon pricing")]
    assert min(parts) > 0 and sum(parts) == 12

    curator.click("Drop", "tab")
    curator.choose("Topics to drop", MARKUP)
    curator.click("Drop 1 topic with 1 keyword")
    assert MARKUP not in load_pack(folder).topics
    assert MARKUP in page.get_by_text("Last change").inner_text()
    assert page.locator("[data-testid=stMain] :is(img, a[href])").count() == 0

    curator.open("Blind audit")
    curator.click("Draw a sample")
    curator.type("Who is labelling?", "a tset")
    curator.type("Who is labelling?", "a test")
    curator.choose("Its topic", "nuclear")
    curator.click("Save and go on")
    assert [(a.topic, a.labeller) for a in read_audit(load_pack(folder))] == [("nuclear", "a test")]

    curator.open("Label answers")
    curator.click("Draw a sample")
    word = read_sheets(curator.pack).answers[0]["text"].split()[-1].strip(".")
    curator.type("Keyword 1", "a slip")
    curator.type("Keyword 2", word)
    curator.choose("Topic 2", "nuclear")
    curator.type("Keyword 1", "")
    page.get_by_role("button", name="Save and go on").dblclick(delay=50)
    page.get_by_text("1 of 8 labelled").wait_for()
    page.get_by_role("textbox", name="Keyword 2").wait_for(state="detached")
    curator.settle()
    curator.click("Save and go on")
    page.get_by_text("Either give its keywords").wait_for()
    (answer,) = read_validation(load_pack(folder))
    assert (answer.keywords[0].keyword, answer.labeller) == (word, "a test")

    page.get_by_text("It names no solution", exact=True).click()
    page.get_by_text("Either give its keywords").wait_for(state="detached")
    curator.click("Save and go on")
    page.get_by_text("2 of 8 labelled").wait_for()
    assert [len(answer.keywords) for answer in read_validation(load_pack(folder))] == [1, 0]


def opened(monkeypatch, view, folder="water"):
    monkeypatch.setattr("sys.argv", ["app.py", str(folder)])
    app = AppTest.from_file(curation.__file__, default_timeout=90)
    app.session_state["view"] = view
    return app.run()


def test_a_late_second_click_finds_none_of_the_buttons_that_it_was_meant_for(monkeypatch):
    edits.add_topic(new_pack("water"), "supply", "More water.", ["wells", "dams"])
    app = opened(monkeypatch, "Keywords")
    next(button for button in app.button if button.label == "Tick all 2").click().run()
    before = {button.label: button for button in app.button}

    before["Mark 2 as not a solution"].click().run()

    assert read_sheets(load_pack("water")).references["wells"]["topic"] == NOT_A_SOLUTION
    assert {button.id for button in app.button}.isdisjoint(b.id for b in before.values())


def test_a_finished_audit_can_be_extended(monkeypatch, draft):
    edits.move_keywords(draft, [k for words in SOLUTIONS.values() for k in words], UNSORTED)
    monkeypatch.setattr(draw, "AUDITED_A_TOPIC", 1)
    monkeypatch.setitem(draw.draw_audit.__kwdefaults__, "each", 1)
    first = draw.draw_audit(draft.folder)
    for row in read_sheets(draft).audit:
        edits.label_keyword(draft, row["keyword"], "nuclear", "me")

    app = opened(monkeypatch, "Blind audit", draft.folder)
    next(button for button in app.button if button.label == "Draw more").click().run()

    assert len(read_sheets(draft).audit) == 2 * first == 8


@pytest.mark.parametrize("view", ["Keywords", "Topics", "Blind audit", "Label answers"])
@pytest.mark.parametrize("keywords", [None, [], ["wells"]])
def test_a_pack_with_next_to_nothing_in_it_can_be_curated(monkeypatch, view, keywords):
    pack = new_pack("water")
    if keywords is not None:
        edits.add_topic(pack, "supply", "More water.", keywords)
    app = opened(monkeypatch, view)

    assert not app.exception
    for button in app.button:
        if button.label.startswith("Draw"):
            assert not button.click().run().exception
