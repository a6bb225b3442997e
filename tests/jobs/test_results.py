"""Results as Python callers and notebooks see them."""

from html import escape

import pandas as pd
from markdown_it import MarkdownIt

import harness
from tests.report.made_up import USUAL, make_pack, make_run

NAME = "<b>tuned | [a](https://example.org) *$x$*"


def test_results_are_tables_short_lines_and_inert_views(tmp_path):
    pack = make_pack(tmp_path / "pack", USUAL)
    base = make_run(tmp_path / "base", pack, "base", USUAL, style="base")
    tuned = make_run(tmp_path / "tuned", pack, NAME, USUAL | {"solar": 0})
    (tmp_path / "suite.toml").write_text('[[models]]\nrun = "base"\n[[models]]\nrun = "tuned"\n')

    scored = harness.score(tuned.folder, pack=pack, baseline=base.folder, out="out")
    compared = harness.compare([base.folder, tuned.folder], pack=pack)
    studied = harness.study(tmp_path / "suite.toml", pack=pack)

    for result in (scored, compared, studied):
        topics = result.to_pandas().set_index("topic")
        assert topics.loc["solar", ["rate", "baseline_rate"]].tolist() == [0, USUAL["solar"]]
        assert len(repr(result)) < 300
        assert "solar" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
    card = scored.model_card()
    shown = MarkdownIt().enable("table").render(card)
    assert card == (tmp_path / "out/model_card.md").read_text(encoding="utf-8")
    assert escape(NAME) in shown
    assert "<td>solar" in shown
    assert str(tmp_path) not in card


def test_label_takes_a_data_frame_and_gives_one(tiny_pack):
    frame = pd.DataFrame(
        {"id": range(5), "reply": ["We should build nuclear reactors.", ""] * 2 + [" "]}
    )

    labelled = harness.label(frame, pack=tiny_pack, columns={"text": "reply"})

    assert labelled.to_pandas()["topics"].tolist() == [["nuclear"], [], ["nuclear"], [], []]
    assert repr(labelled).endswith("and 2 more")
