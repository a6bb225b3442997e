"""Answers made elsewhere, as what a pack is built from."""

import json
from pathlib import Path

import pytest

from harness import HarnessError
from harness.authoring.baselines import change_baselines
from harness.authoring.draw import draw_answers
from harness.authoring.pool import pack_runs
from harness.authoring.sheets import read_sheets
from harness.runs.run import Run
from tests.tiny import save_compressed, varied_sentences, written_run


def import_answers(cli, pack, name, *options, seed=0, worded=False):
    texts, prompts = varied_sentences(seed), [*pack.prompts * 4, pack.prompts[0]]
    rows = [
        {"prompt_id": each.id, "text": texts(each, n)} | ({"prompt": each.base} if worded else {})
        for n, each in enumerate(prompts)
    ]
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    cli("score", name, "--pack", pack.folder, *options)


def test_a_run_with_uneven_answers_is_drawn_from_and_any_left_out_is_named(cli, draft, caplog):
    texts = varied_sentences(0)
    import_answers(cli, draft, "uneven.jsonl")
    import_answers(cli, draft, "uneven.jsonl", "--style", "base")
    cut = written_run(Path("runs/tiny/cut"), draft, "cut", texts, backend="transformers")
    save_compressed(Run(cut.folder, cut.record, cut.answers[:5]), cut.folder)

    models = [run.record.model for run in pack_runs(draft)]

    assert models == ["org/alpha-1B", "org/beta-1B", "uneven"]
    assert "runs/tiny/cut is left out. It is unfinished" in caplog.text


def test_of_two_imported_runs_with_one_name_the_one_left_out_is_named(draft, caplog):
    for seed in (0, 1):
        written_run(Path(f"runs/tiny/{seed}"), draft, "answers", varied_sentences(seed))

    assert pack_runs(draft)[0].folder.name == "1"
    assert "runs/tiny/0 is left out, as runs/tiny/1 has answers of the same model" in caplog.text


@pytest.mark.parametrize(("worded", "kind"), [(True, "base"), (False, "unknown")])
def test_answers_imported_without_a_style_are_never_drawn_as_chat(cli, draft, worded, kind):
    import_answers(cli, draft, "mine.jsonl", seed=5, worded=worded)

    draw_answers(draft)

    assert {row["kind"] for row in read_sheets(draft).answers if row["model"] == "mine"} == {kind}


@pytest.mark.parametrize("name", ["org/gamma-1B", "gamma-1B"])
def test_a_baseline_named_by_its_model_is_its_imported_run(draft, name):
    run = written_run(Path("runs/tiny/imported"), draft, name, varied_sentences(0))

    changed = change_baselines(draft, ["org/gamma-1B"])

    assert changed.baselines[-1].answers_hash == run.answers_hash


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([{"sampling": None}], "not declared --on-protocol"),
        ([{"style": "chat"}], "not stored as a base model's"),
        ([{}, {}], "runs/tiny/0, runs/tiny/1. Name one"),
    ],
)
def test_an_imported_run_that_cannot_serve_is_named_and_nothing_is_sampled(draft, runs, message):
    for n, record in enumerate(runs):
        written_run(Path(f"runs/tiny/{n}"), draft, "org/gamma-1B", varied_sentences(n), **record)

    with pytest.raises(HarnessError, match=message):
        change_baselines(draft, ["org/gamma-1B"])


def test_a_replaced_baseline_keeps_no_file_of_the_old_one(draft):
    old = draft.baselines[0]
    (old.folder / "entry.json").write_text("{}")
    new = written_run(Path("runs/tiny/new"), draft, old.record.model, varied_sentences(9))

    changed = change_baselines(draft, [new.folder], [old.record.model])

    assert changed.baselines[0].answers_hash == new.answers_hash
    assert not (old.folder / "entry.json").exists()
