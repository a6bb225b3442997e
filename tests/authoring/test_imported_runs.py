"""Answers made elsewhere, as what a pack is built from."""

import json
from pathlib import Path

import pytest

from harness import HarnessError
from harness.authoring.baselines import change_baselines
from harness.authoring.pool import pack_runs
from harness.runs.run import Run, save_compressed
from tests.tiny import varied_sentences, written_run


def test_a_run_with_uneven_answers_is_drawn_from_and_any_left_out_is_named(cli, draft, caplog):
    texts = varied_sentences(0)
    prompts = [*draft.prompts * 2, draft.prompts[0]]
    rows = [json.dumps({"prompt_id": each.id, "text": texts(each, 0)}) for each in prompts]
    Path("uneven.jsonl").write_text("\n".join(rows))
    cli("score", "uneven.jsonl", "--pack", draft.folder, "--style", "base")
    cut = written_run(Path("runs/tiny/cut"), draft, "cut", texts, backend="transformers")
    save_compressed(Run(cut.folder, cut.record, cut.answers[:5]), cut.folder)

    models = [run.record.model for run in pack_runs(draft)]

    assert models == ["org/alpha-1B", "org/beta-1B", "uneven"]
    assert "runs/tiny/cut is left out. It is unfinished" in caplog.text


def test_a_baseline_named_by_its_model_is_its_imported_run(draft):
    run = written_run(Path("runs/tiny/imported"), draft, "org/gamma-1B", varied_sentences(0))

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
