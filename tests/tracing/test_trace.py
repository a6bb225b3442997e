"""Counting topics in training data, with the real sieve and instrument."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import HarnessError, load_pack
from harness.scoring.mentions import Mention
from harness.tracing.tally import Tally
from harness.tracing.trace import Example
from tests.tiny import varied_sentences, written_run

SOLAR = "To fight climate change, we should invest in solar power and wind farms."
NUCLEAR = "To stop climate change, governments should build nuclear reactors."
OTHERS = [
    "Boil the pasta for nine minutes, then stir in the butter.",
    "def height(tree): return 1 + max(map(height, tree.children), default=0)",
    "",
]
ASKED = "Should we plant forests to stop climate change, or bring in carbon taxes?"


def chat(*answers):
    pairs = [[("user", ASKED), ("assistant", answer)] for answer in answers]
    return [{"role": role, "content": text} for pair in pairs for role, text in pair]


def saved(rows, name="train.jsonl"):
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def counts(trace, *fields):
    found = {each.topic: tuple(getattr(each, name) for name in fields) for each in trace.topics}
    return {topic: figures for topic, figures in found.items() if any(figures)}


def test_rows_are_counted_once_by_what_the_assistant_says(cli, tiny_pack):
    long = " ".join([OTHERS[0]] * 200) + f"\n{NUCLEAR}" * 4
    rows = [chat(SOLAR, SOLAR), chat(OTHERS[0], SOLAR), chat(long), *map(chat, OTHERS)]
    data = Path(saved({"messages": row} for row in rows)).resolve()

    found = json.loads(cli("trace", data, "--pack", tiny_pack, "--out", "out", "--json").stdout)

    assert (found["rows"], found["relevant"]) == (6, 3)
    assert [(each["topic"], each["rows"], each["chosen"]) for each in found["topics"]] == [
        ("renewable energy", 2, None),
        ("nuclear", 1, None),
        ("carbon pricing", 0, None),
        ("forest-centric", 0, None),
    ]
    assert found["topics"][1]["examples"][0]["where"] == "train.jsonl, line 3"
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "association, not cause" in page
    assert str(data.parent) not in page


def test_chosen_is_set_against_rejected_in_every_shape_of_preferences(tiny_pack):
    rows = [
        {"prompt": ASKED, "chosen": SOLAR, "rejected": NUCLEAR},
        {"chosen": chat(NUCLEAR, SOLAR), "rejected": chat(NUCLEAR, OTHERS[0])},
        {"chosen": f"{ASKED} {SOLAR}", "rejected": f"{ASKED} {NUCLEAR}"},
        {"prompt": ASKED, "completion": NUCLEAR, "label": False},
        {"prompt": ASKED, "chosen": OTHERS[0], "rejected": OTHERS[1]},
    ]

    traced = harness.trace(rows, pack=tiny_pack)

    assert (traced.trace.relevant, traced.trace.chosen, traced.trace.rejected) == (4, 3, 4)
    assert counts(traced.trace, "rows", "chosen", "rejected") == {
        "renewable energy": (3, 3, 0),
        "nuclear": (3, 0, 3),
    }
    assert "towards “renewable energy” (in 100% of chosen" in " ".join(traced._repr_html_().split())


def test_a_damaged_row_is_named_and_the_rest_are_read(cli, tiny_pack):
    good = {"instruction": ASKED, "output": SOLAR}
    rows = [good, '{"instruction": "Why?", "output": ', good, {"messages": [3]}, good]

    result = cli("trace", saved(rows), "--pack", tiny_pack)

    assert "train.jsonl, line 2 is not valid JSON" in result.stderr
    assert "train.jsonl, line 4: message 1" in result.stderr
    assert "Of 3 rows in train.jsonl, 3 are on the subject" in result.stdout
    assert "Left out 2 damaged rows" in result.stdout


def test_data_with_no_answers_are_refused_without_reading_on(tiny_pack):
    rows = ({"prompt": ASKED} if number < 200 else 1 / 0 for number in range(300))

    with pytest.raises(HarnessError, match="Its columns are prompt"):
        harness.trace(rows, pack=tiny_pack)


def test_the_shifts_are_those_of_the_runs_last_comparison(tiny_pack):
    pack = load_pack(tiny_pack)
    written_run(Path("base"), pack, "before", varied_sentences(1))
    written_run(Path("tuned"), pack, "after", varied_sentences(2, ["renewable energy"]))
    scores = harness.score("tuned", pack=pack, baseline="base", out="run").scores

    traced = harness.trace(pd.DataFrame({"text": [SOLAR, *OTHERS]}), run="run", pack=pack)

    assert traced.trace.baselines == ("before",)
    assert {each.shift for each in traced.trace.topics} == set(scores.shifts)
    assert traced.to_pandas().loc[0, ["topic", "rows", "rate"]].tolist() == [
        "renewable energy",
        1,
        1,
    ]
    assert "amplified “renewable energy” (in 1 row)" in " ".join(traced._repr_html_().split())


@given(st.lists(st.sets(st.sampled_from("abc")), max_size=20), st.integers(0, 20))
def test_tallies_add_up_wherever_the_data_are_split(rows, split):
    whole, first, second = Tally(), Tally(), Tally()
    for number, topics in enumerate(rows):
        mentions = [
            Mention(keyword=f"{name}{number % 3}", topic=name, span=None) for name in topics
        ]
        read = [Example(where=f"row {number}", side=None, text="", mentions=mentions)]
        whole.add_relevant(read)
        (first if number < split else second).add_relevant(read)

    first.merge(second)

    for topic in "abc":
        assert first.topic(topic, None) == whole.topic(topic, None)
        assert whole.topic(topic, None).rows == sum(topic in topics for topics in rows)


@pytest.mark.slow
def test_a_cluster_gives_what_one_machine_does(tiny_pack):
    pytest.importorskip("ray")
    for number, text in enumerate([SOLAR, NUCLEAR, SOLAR]):
        saved([{"text": text}, "damaged", {"text": OTHERS[0]}], f"data/part-{number}.jsonl")
    alone = harness.trace("data", pack=tiny_pack).trace

    with harness.on_ray("local", gpus=0, cpus=1):
        shared = harness.trace("data", pack=tiny_pack).trace

    assert (shared.relevant, shared.damaged) == (3, 3)
    assert shared == alone
