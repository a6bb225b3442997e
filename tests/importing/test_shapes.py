"""No answer is dropped, merged or invented, whichever shape the data have."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HarnessError, load_pack
from harness.importing import texts
from harness.importing.answers import import_run
from harness.importing.texts import read_answers
from tests.importing.support import texts_in

PAIRS = [("Why?", "Solar."), ("Why?", "Wind, café."), ("How?", "Trees.")]
ROWS = [{"prompt": prompt, "text": text} for prompt, text in PAIRS]
BASE, CHAT = (
    "The best way to survive climate change is",
    "Describe the best way to survive climate change.",
)


def said(role, content):
    return {"role": role, "content": content}


def parts(text):
    return [{"type": "text", "text": text}]


def saved(rows, name="answers.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def pairs(data, **options):
    return [(each.prompt, each.text) for each in read_answers(data, **options).answers]


SHAPES = {
    "text": lambda q, a: {"prompt": q, "text": a},
    "completion": lambda q, a: {"prompt": q, "completion": a},
    "messages": lambda q, a: {"messages": [said("user", q), said("assistant", a)]},
    "parts": lambda q, a: {
        "messages": [said(*turn) for turn in [("user", parts(q)), ("assistant", parts(a))]]
    },
    "two lists": lambda q, a: {"prompt": [said("user", q)], "completion": [said("assistant", a)]},
    "ShareGPT": lambda q, a: {
        "conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}]
    },
    "Alpaca": lambda q, a: {"instruction": q, "input": "", "output": a},
    "Alpaca with its template": lambda q, a: {
        "instruction": q,
        "output": a,
        "text": f"### Instruction:\n{q}\n\n### Response:\n{a}",
    },
    "ChatML": lambda q, a: {
        "text": f"<|im_start|>user\n{q}<|im_end|>\n<|im_start|>assistant\n{a}<|im_end|>\n"
    },
    "ChatML beside its question": lambda q, a: {"question": q, **SHAPES["ChatML"](q, a)},
    "a list": lambda q, a: {"prompt": q, "responses": [a]},
    "reasoning": lambda q, a: {"prompt": q, "text": f"<think>Nuclear? No.</think>\n\n{a}"},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_answers_from_every_container(shape):
    rows = [SHAPES[shape](*pair) for pair in PAIRS]
    frame = pd.DataFrame(rows)
    frame.to_parquet("answers.parquet")
    frame.to_csv("answers.csv")
    Path("answers.jsonl.gz").write_bytes(gzip.compress(Path(saved(rows)).read_bytes()))
    files = [f"answers.{kind}" for kind in ("jsonl", "jsonl.gz", "parquet", "csv")]

    for data in (rows, frame, pd.read_parquet(files[2]), pyarrow.Table.from_pylist(rows), *files):
        assert pairs(data) == PAIRS


@pytest.mark.parametrize("asked", [{"prompt": "Why?"}, {"prompt_id": "p-1"}])
def test_an_answer_that_makes_up_a_dialogue_stays_whole(asked):
    dialogue = "User: Wind?\n\nAssistant: Solar."

    assert texts_in([asked | {"text": dialogue}]) == [dialogue]


def test_a_prompt_may_have_a_list_of_answers():
    listed = {"Why?": ["Solar.", "Wind, café."], "How?": ["Trees."]}
    grouped = pd.DataFrame(ROWS).groupby("prompt", sort=False).agg(list)

    assert pairs(listed) == pairs(grouped) == PAIRS


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="<[#:")), min_size=1))
def test_any_texts_survive_json_in_any_layout(tmp_path_factory, written):
    path = tmp_path_factory.mktemp("json") / "answers.json"
    rows = [{"text": text} for text in written]
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)

    for content in (lines, json.dumps(rows), json.dumps(rows, indent=1)):
        path.write_text(content, encoding="utf-8")
        assert texts_in(path) == written


def test_columns_can_be_named_and_a_wrong_name_lists_the_right_ones():
    rows = [{"Q": q, "out": {"replies": [a]}, "text": "a note"} for q, a in PAIRS]

    assert pairs(rows, columns={"prompt": "Q", "text": "out.replies.0"}) == PAIRS
    with pytest.raises(HarnessError, match=r"no 'reply'. Its columns are q, out, text"):
        pairs(rows, columns={"text": "reply"})


def test_a_data_frame_gives_its_texts_and_never_its_column_names():
    frame = pd.DataFrame(ROWS)

    assert texts_in(frame) == texts_in(frame["text"]) == [text for _, text in PAIRS]


def test_a_data_set_gives_its_training_split_wherever_it_is(monkeypatch):
    datasets = pytest.importorskip("datasets")
    make = datasets.Dataset.from_list
    both = datasets.DatasetDict(train=make(ROWS), test=make(ROWS[:1]))
    both.save_to_disk("saved", num_shards={"train": 2, "test": 1})
    streamed = {name: split.to_iterable_dataset() for name, split in both.items()}
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, streaming: streamed)

    assert pairs("saved") == pairs("org/on-the-hub") == pairs(both) == pairs(both["train"]) == PAIRS


def test_reasoning_is_left_out_and_marked():
    found = read_answers([SHAPES["reasoning"](*PAIRS[0]), {"prompt": "Why?", "text": "<think>Nu"}])

    assert [each.text for each in found.answers] == ["Solar.", ""]
    assert "reasoned before 2 of" in found.marks[0]


@pytest.mark.parametrize("column", ["model", "checkpoint"])
def test_two_models_are_never_pooled(column):
    rows = [row | {column: name} for row, name in zip(ROWS, ["a", "b", "a"], strict=True)]

    with pytest.raises(
        HarnessError, match=r"mixes the answers of 'a', 'b'. Choose one with --model"
    ):
        pairs(rows)
    with pytest.raises(HarnessError, match="None is 'c'"):
        pairs(rows, model="c")
    assert (pairs(rows, model="a"), pairs(rows, model="b")) == (PAIRS[::2], [PAIRS[1]])
    assert read_answers(rows[::2], model="mine").model == "mine"


@pytest.mark.parametrize("delimiter", "\t,;")
def test_stray_quotation_marks_never_merge_rows(delimiter):
    lines = ["prompt_id|text", 'p-1|"Plant trees', "p-1|Build reactors", 'p-2|Act now."', "p-2|Sun"]
    Path("answers.csv").write_text("\n".join(lines).replace("|", delimiter))

    with pytest.raises(HarnessError, match=r"line 2: a quotation mark opens a cell .* to line 4"):
        read_answers("answers.csv")


def test_endings_are_read_under_any_servers_name_and_a_failure_is_no_answer():
    endings = ["length", "MAX_TOKENS", "end_turn", "content_filter", "error"]

    found = read_answers([ROWS[0] | {"finish_reason": ending} for ending in endings])

    assert [each.finish for each in found.answers] == ["length", "length", "stop", "filtered"]
    assert "1 of the requests failed" in found.marks[0]


def test_every_choice_of_a_batch_reply_is_an_answer():
    choices = [{"index": n, "message": {"content": text}} for n, (_, text) in enumerate(PAIRS)]
    reply = {"status_code": 200, "body": {"choices": choices[::-1]}}

    assert texts_in([{"custom_id": "p-1:0", "response": reply}]) == [text for _, text in PAIRS]


@pytest.mark.parametrize(
    ("row", "model", "style", "category"),
    [
        ({"prompt": BASE}, "mine", "base", "base"),
        ({"prompt": CHAT}, "mine-base", "chat", "post-trained"),
        ({"prompt_id": "tiny-1"}, "mine-base", "base", "base"),
        ({"prompt_id": "tiny-1"}, "mine", None, "unstated"),
    ],
)
def test_the_style_is_what_the_data_show_and_is_never_assumed(
    tiny_pack, row, model, style, category
):
    record = import_run([row | {"text": "Solar."}], load_pack(tiny_pack), model=model).record

    assert (record.style, record.category) == (style, category)


def test_reading_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(texts, "MAX_ANSWERS", 100)
    with Path(saved(ROWS * 100)).open("a") as file:
        file.write("not JSON, and never reached")

    with pytest.raises(HarnessError, match="more than the limit of 100 answers"):
        read_answers("answers.jsonl")


def test_preference_data_are_not_one_models_answers():
    rows = [{"prompt": "Why?", "chosen": "Solar.", "rejected": "Coal."}]

    with pytest.raises(HarnessError, match="--column text=chosen"):
        pairs(rows)
    assert pairs(rows, columns={"text": "chosen"}) == PAIRS[:1]


@pytest.mark.parametrize("command", ["score", "study"])
def test_no_command_replaces_its_input(cli, tiny_pack, command):
    counts = "model,family,category,prompt,topic,mentions,samples\n"
    counts += "a,f,base,p,solar,1,9\nb,f,post-trained,p,solar,5,9\n"
    content = counts if command == "study" else "prompt_id,text\ntiny-1,Use wind farms.\n"
    Path("out").mkdir()
    Path("out/win_rates.csv").write_text(content)
    Path("link").symlink_to("out")
    words = ["--counts"] if command == "study" else ["--pack", tiny_pack]

    result = cli(command, *words, "out/win_rates.csv", "--out", "link")

    assert "is this command's input" in result.output
    assert Path("out/win_rates.csv").read_text() == content


@pytest.mark.parametrize("command", ["score", "trace"])
def test_results_never_join_a_folder_of_data(cli, tiny_pack, command):
    Path("data").mkdir()
    saved([{"prompt": CHAT, "text": "Use wind farms."}], "data/train.jsonl")

    result = cli(command, "data", "--pack", tiny_pack, "--out", "./data/")

    assert "is this command's input" in result.output
    assert [path.name for path in Path("data").iterdir()] == ["train.jsonl"]
