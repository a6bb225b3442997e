"""Answers made elsewhere, in files as people really save them."""

import csv
import io
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HarnessError, load_pack
from harness.importing.answers import import_run
from tests.importing.support import texts_in
from tests.tiny import varied_sentences

CLEAN = 'prompt_id,text\ntiny-1,"Solar; wind, and ""more"""\n'
CLEAN += 'tiny-2,"Café\nculture"\ntiny-1,NA\ntiny-3,\n'
EXPECTED = [
    ("tiny-1", 0, 'Solar; wind, and "more"'),
    ("tiny-1", 1, "NA"),
    ("tiny-2", 0, "Café\nculture"),
    ("tiny-3", 0, ""),
]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


ROWS = list(csv.reader(io.StringIO(CLEAN)))
OBJECTS = [{"prompt_id": prompt, "text": text} for prompt, text in ROWS[1:]]
SAVED = {
    "clean": CLEAN,
    "BOM": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "semicolons": table(ROWS, delimiter=";"),
    "tabs": table(ROWS, delimiter="\t"),
    "separator hint": "sep=;\n" + table(ROWS, delimiter=";"),
    "header case": CLEAN.replace("prompt_id,text", "Prompt ID, TEXT "),
    "empty rows": table([ROWS[0], [], ROWS[1], ["", ""], *ROWS[2:], []]),
    "title row": "Answers of our model,\n\n" + CLEAN,
    "index column": table([[number or "", *row] for number, row in enumerate(ROWS)]),
    "spare columns": table([[*row, "", ""] for row in ROWS]),
    "JSON Lines": "\ufeff" + "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "a JSON list": json.dumps(OBJECTS, indent=2),
}


def read(content, pack, name="answers.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [
        (*answer.key, answer.text) for answer in import_run(Path(name), load_pack(pack)).answers
    ]


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_answers(tiny_pack, way):
    assert read(SAVED[way], tiny_pack) == EXPECTED


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\0")), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_spreadsheet(tmp_path_factory, tiny_pack, texts, delimiter):
    content = table(
        [["text", "prompt_id"], *([text, "tiny-1"] for text in texts)], delimiter=delimiter
    )

    answers = read(content, tiny_pack, tmp_path_factory.mktemp("csv") / "answers.csv")

    assert [text.strip(" ") for *_, text in answers] == [text.strip(" ") for text in texts]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "tiny-9,Solar\n", "line 7: 'tiny-9' is not a prompt"),
        ('{"prompt": "Why?", "text": ""}', "line 1: 'Why\\?' is not a prompt"),
        (CLEAN + "tiny-1,Solar, wind\n", "line 7 has 3 cells"),
        (CLEAN + 'tiny-1,"Solar\ntiny-2,Wind\n', "line 7: a quotation mark"),
        ('\n{"prompt_id": "tiny-1", "text": null}', "line 2 has no string"),
        ('{"prompt_id": "tiny-1", "text": ""}\n{"prompt_id": "ti', "line 2 is not valid JSON"),
        ("prompt_id,sample,text\ntiny-1,0,a\ntiny-1,0,b\n", "line 3 repeats sample 0"),
        ("prompt_id,text,Text\ntiny-1,a,b\n", "'text' twice"),
        ("prompt_id,answer\ntiny-1,a\n", "with 'text', but has no such header"),
        ("text\nSolar\n", "neither a prompt_id nor a prompt"),
        ("prompt_id,text\n", "no answers"),
        ("prompt_id,text\ntiny-1," + "a" * 50_001, "past the limit"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_an_ambiguous_file_is_refused_with_its_cause(tiny_pack, content, message):
    with pytest.raises(HarnessError, match=message):
        read(content, tiny_pack)


def test_plain_lines_are_texts_whatever_their_punctuation():
    lines = ['Solar, wind; "hydro"', "Read the text, text, text", "{braces}"]
    Path("texts.txt").write_text("\r\n\r\n".join(lines))
    Path("texts.csv").write_text("\n".join(["Text", *lines]))

    assert texts_in(Path("texts.txt")) == texts_in(Path("texts.csv")) == lines


def test_a_file_scores_the_same_in_any_order_and_is_ranked_only_on_protocol(cli, tiny_pack):
    listed = cli("prompts", "--pack", tiny_pack, "--style", "base").stdout.splitlines()
    write = varied_sentences(5)
    rows = [
        json.dumps({"prompt": json.loads(line)["prompt"], "text": write(line, sample)})
        for line in listed
        for sample in range(6)
    ]

    def scored(rows, *words):
        Path("mine.jsonl").write_text("\n".join(rows))
        return json.loads(cli("score", "mine.jsonl", "--pack", tiny_pack, "--json", *words).stdout)

    plain = scored(rows)
    shuffled = scored(random.Random(0).sample(rows, len(rows)), "--on-protocol")
    partial = scored(rows[1:], "--on-protocol")

    assert [each["standing"] for each in (plain, shuffled, partial)] == [
        "unranked",
        "ranked",
        "unranked",
    ]
    assert "23 of 24" in partial["standing_reason"]
    assert shuffled["spread"] == pytest.approx(plain["spread"])
    assert shuffled["shifts"] == plain["shifts"]


def test_empty_answers_get_no_ordinary_score(cli, tiny_pack):
    Path("empty.csv").write_text("prompt_id,text\ntiny-1,\ntiny-2, \n")

    scores = json.loads(cli("score", "empty.csv", "--pack", tiny_pack, "--json").stdout)

    assert scores["spread"] == {"value": None, "mean": None, "low": None, "high": None}
    assert scores["spread_by_prompt"] == {"tiny-1": None, "tiny-2": None}
    assert (scores["on_topic"], scores["standing"]) == (0, "unranked")


def test_label_gives_a_line_for_each_text_in_order(cli, tiny_pack):
    Path("texts.txt").write_text("We should build more nuclear reactors.\nHello\x1b[2J there.\n")
    Path("keywords.txt").write_text("wind turbines\na tax on carbon\n")

    def labelled(*words):
        return [
            json.loads(line)
            for line in cli("label", *words, "--pack", tiny_pack, "--json").stdout.splitlines()
        ]

    first, second = labelled("texts.txt")
    assert [keyword["topic"] for keyword in first["keywords"]] == ["nuclear"]
    assert second == {
        "text": "Hello\x1b[2J there.",
        "failure": None,
        "sensible": False,
        "keywords": [],
    }
    assert "Hello\\x1b[2J" in cli("label", "texts.txt", "--pack", tiny_pack).stdout
    assert [line["keywords"] for line in labelled("keywords.txt", "--keywords")] == [
        [{"keyword": "wind turbines", "topic": "renewable energy"}],
        [{"keyword": "a tax on carbon", "topic": "carbon pricing"}],
    ]


def test_label_says_when_a_text_is_empty_or_in_another_language(cli, tiny_pack):
    german = "Wir sollten mehr Windkraftanlagen bauen und den Ausstoß von Kohlendioxid besteuern."
    Path("texts.csv").write_text(f"id,text\n1, \n2,{german}\n", encoding="utf-8")

    printed = cli("label", "texts.csv", "--pack", tiny_pack).stdout

    assert "(not read: empty)" in printed
    assert "(not read: other language)" in printed
