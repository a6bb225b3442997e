"""What each page says, before any browser draws it."""

import csv
import io
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.analysis.topics import similarity_matrix
from harness.board.catalogue import BoardInputs, Catalogue
from harness.board.common import how_many
from harness.board.site import PAGES, screen_for
from harness.board.view import Download, Live, Visit
from harness.packs.pack import load_pack
from harness.report.blocks import Bullets, Heatmap, Paragraph, Quotes, Table, Tiles, text_of
from harness.report.measures import VARIETY_KEPT
from tests.board.world import NAME, RATES, TOPIC, WIDE, edit
from tests.report.made_up import make_run


@cache
def catalogue_for(world):
    return world.catalogue()


def parts(world, kind, **query):
    catalogue = catalogue_for(world)
    screen = screen_for(catalogue.titles, query, Live(), catalogue.board)
    return [part for part in screen.parts if isinstance(part, kind)]


def said(world, tone, **query):
    return [each.text for each in parts(world, Paragraph, **query) if each.tone == tone]


def names(world, **query):
    return [row[1].text for table in parts(world, Table, **query)[:1] for row in table.rows]


def test_filters_combine_and_leave_ranks_alone(world):
    [table] = parts(world, Table, q="ORG narrow")

    assert [text_of(cell) for cell in table.rows[0][:2]] == ["6", "narrow"]
    assert names(world, size="10B to 100B") == ["wide-70B"]
    assert names(world, source="private", q="check") == ["checkpoint (private)"]
    assert names(world, sort="repetitive")[:2] == ["canned", "narrow"]
    assert said(world, "warning", category="large", source="baseline") == ["No model matches."]


def test_csv_holds_the_filtered_rows_with_formulas_made_text(world):
    [download] = parts(world, Download, q="=1+1")

    [row] = csv.DictReader(io.StringIO(download.content()))

    assert row["model"] == f"'{NAME}"
    assert float(row["spread"]) == pytest.approx(0.7)


def test_card_can_be_quoted_with_rates_baseline_pack_and_date(world):
    [card] = said(world, "citation", page="model", model="narrow")

    assert card.startswith("narrow draws on about 2.8 ideas, against 5.4 for 2 baselines")
    assert card.endswith(
        "Measured against the pack's baselines: alpha-1B and beta-1B. Source: Monoculture "
        "Harness, tiny pack, not frozen; 200 answers, 2027-01-01."
    )
    [quick], [marked] = (
        said(world, "citation", page="model", model=m) for m in ("quick", "markup")
    )
    assert "The run is unranked" in quick and "100 private answers" in quick
    assert "It is marked" in marked


def test_quoted_sentences_tell_a_model_s_runs_apart_and_find_no_shift_in_silence(own_world):
    own_world.enter("cot", "org/narrow", {"solar": 0}, 0.6, cot_hash=own_world.pack.cot_hash)
    own_world.enter("mute", "org/mute", dict.fromkeys(RATES, 0), 0.5)

    [card] = said(own_world, "citation", page="model", model="cot")
    [pair] = said(own_world, "citation", page="compare", model="narrow", other="cot")
    [mute] = said(own_world, "citation", page="model", model="mute")

    assert card.startswith("narrow (chain of thought) draws on")
    assert "for narrow (chain of thought):" in pair
    assert mute.startswith("Only 0% of the answers name a solution.")


def test_the_ranking_has_only_the_columns_that_a_visitor_needs(world):
    [table] = parts(world, Table)

    assert table.columns[2:] == (
        "Variety (97% interval)",
        "Variety kept",
        "Suppressed topics",
        "On topic",
    )


def test_the_rate_of_the_most_dropped_topic_is_said_to_be_the_median_entry_s(world):
    assert parts(world, Tiles)[0].tiles[-1].detail == (
        "By 3 of 4 ranked entries. The median entry names it in 0% of answers, against 20%"
    )


@pytest.mark.parametrize(
    ("count", "total", "words"),
    [(0, 4, "no"), (1, 1, "the one"), (2, 2, "both"), (1, 2, "1 of 2"), (3, 3, "all 3")],
)
def test_entries_are_counted_in_plain_words(count, total, words):
    assert how_many(count, total).startswith(f"{words} ranked entr")


def test_method_gives_the_pack_s_own_limits():
    catalogue = Catalogue(BoardInputs(("democracy",)))
    screen = screen_for(catalogue.titles, {"page": "method"}, Live(), catalogue.board)

    [limits] = [part.texts for part in screen.parts if isinstance(part, Bullets)]
    assert set(limits) > set(load_pack("democracy").settings.limits) != set()


def test_map_puts_the_topic_that_most_drop_first_and_marks_credible_shifts(world):
    [heat] = parts(world, Heatmap, page="topics")
    topic, shades = heat.rows[0]
    cells = {c.text: s.sign + s.text for c, s in zip(heat.columns, shades, strict=True)}

    assert topic.text == "nuclear"
    assert (cells["Baselines"], cells["wide-70B"], cells["checkpoint (private)"]) == (
        "20%",
        "▼ 0%",
        "20%",
    )


def test_monoculture_counts_only_ranked_entries_and_gives_each_pair_s_similarity(world):
    [heat] = parts(world, Heatmap, page="monoculture")
    dropped = parts(world, Table, page="monoculture")[1]
    [(_, shades)] = [row for row in heat.rows if row[0].text == "alpha-1B"]
    alike = {column.text: s.sign for column, s in zip(heat.columns, shades, strict=True)}
    rates = np.array([[*each.values()] for each in (RATES, WIDE)])
    expected = similarity_matrix(rates)[0, 1]

    assert [text_of(cell) for cell in dropped.rows[0][:4]] == ["nuclear", "3 of 4", "0%", "20%"]
    assert (alike["alpha-1B"], alike["beta-1B"]) == ("", "100%")
    assert alike["wide-70B"] == f"{expected:.0%}"


def test_a_model_is_compared_with_its_own_base_by_default(world):
    [headline] = said(world, "citation", page="compare", model="narrow")

    assert headline.startswith("narrow draws on about 2.8 ideas, against 5.4 for alpha-1B")


def test_an_unfinished_baseline_is_marked_on_the_card_and_in_the_comparison(own_world):
    base = make_run(own_world.root / "runs/a/base", own_world.pack, "org/base", RATES).folder
    edit(base / "run.json", samples=60)
    own_world.score(base)
    own_world.run("tuned", "org/tuned", 0.6, base)

    for page in ("model", "compare"):
        warnings = " ".join(said(own_world, "warning", page=page, model="tuned"))
        assert "Its baseline is unfinished: 200 of 240 answers" in warnings


def test_answers_can_be_narrowed_to_a_topic_with_its_keywords_marked(world):
    query = {"page": "answers", "model": "wide", "topic": "dykes"}
    [(title, quotes)] = parts(world, Quotes, **query)[0].columns.items()

    assert title == "40 answers of 200"
    assert all(any(p.mark == "topic" and "dykes" in p.text for p in q.pieces) for q in quotes)


def test_a_long_list_is_paged_with_its_filters_kept(world):
    shown, [links] = Visit(world.board(), {"q": "x", "from": "51"}, Live()).paged(range(120), 50)

    assert shown == range(50, 100)
    assert links.title == "51 to 100 of 120"
    assert [link.href for link in links.links[1:3]] == ["?q=x", "?q=x&from=101"]


def test_a_link_to_a_missing_model_says_so(world):
    assert said(world, "warning", page="model", model="gone")[0] == (
        "The link names “gone”, which this board lacks."
    )


VALUES = st.sampled_from(
    ["wide", "canned", "quick", "alpha-1B", "wide,quick", "unicorns", TOPIC, "family", "net", "51"]
)
KEYS = st.sampled_from(
    ["model", "other", "models", "topic", "prompt", "by", "measure", "q", "from"]
)


@pytest.mark.parametrize("page", PAGES)
@settings(max_examples=8)
@given(query=st.dictionaries(KEYS, VALUES | st.text(max_size=4)))
def test_any_link_gives_a_page(world, page, query):
    assert parts(world, object, page=page, **query)


@pytest.mark.parametrize("entries", [0, 1])
def test_every_page_stands_with_one_entry_or_none(own_world, entries):
    for entry in sorted(own_world.entries.iterdir(), reverse=True)[entries:]:
        shutil.rmtree(entry)
    for run in (own_world.root / "runs" / "a").iterdir():
        (run / "run.json").write_text("")

    assert len(own_world.board().entries) == entries
    assert all(parts(own_world, object, page=page) for page in PAGES)


def test_a_pack_without_baselines_shows_a_run_against_its_own_base(own_world):
    bases = shutil.move(own_world.root / "pack" / "baselines", own_world.root / "bases")
    own_world.run("own", "org/own", 0.4, bases / "alpha-1B")

    [listing] = own_world.board().listings

    assert listing.figure(VARIETY_KEPT).value is None
    assert listing.paired[0].retention.value == pytest.approx(0.5)
    assert not any("Baselines" in table.columns for table in parts(own_world, Table, page="model"))
    assert all(parts(own_world, object, page=page) for page in PAGES)


def test_a_page_stays_up_when_answers_go_bad_after_the_board_was_made(own_world):
    board = own_world.board()
    (own_world.entries / "wide" / "answers.jsonl.gz").write_bytes(b"rot")
    query = {"page": "topic", "topic": "solar", "models": "wide,narrow"}

    shown = screen_for({"tiny": "Tiny"}, query, Live(), lambda _: board).parts

    [warning] = [each for each in shown if isinstance(each, Paragraph) and each.tone == "warning"]
    assert warning.text.startswith("The answers of wide-70B can't be shown.")
    assert any(isinstance(each, Quotes) for each in shown)


def test_the_page_stands_when_what_it_sorts_by_or_every_row_is_gone(own_world):
    assert names(own_world, sort="removed") == names(own_world)
    for folder in ("submissions/tiny", "pack/baselines"):
        shutil.rmtree(own_world.root / folder)
    catalogue = Catalogue(replace(own_world.sources, runs=()))

    for page in PAGES:
        query = {"page": page, "sort": "repetitive", "category": "large", "from": "51"}
        screen = screen_for(catalogue.titles, query, Live(), catalogue.board)
        assert screen.title == "Nothing is listed yet"
