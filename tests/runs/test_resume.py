"""The run folder: nothing lost, doubled or torn, and nothing mixed."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Choices, HarnessError, Model, load_pack
from harness.collecting.collect import collect
from harness.collecting.models import find_source
from harness.collecting.plan import make_plan
from harness.core.files import read_bounded, write_atomically
from harness.runs.folder import append_answers, default_folder, locked
from harness.runs.records import Answer
from harness.runs.run import answer_line, load_run, model_family
from tests.tiny import make_model, save_compressed, save_model, written_run


def collected(model, pack, folder, **choices):
    source = find_source(str(model))
    with locked(folder):
        return collect(
            source, make_plan(source.origin, load_pack(pack), Choices(**choices)), folder
        )


def test_a_run_killed_again_and_again_ends_with_the_same_answers(
    tiny_model, tiny_pack, tmp_path, cli
):
    words = ["eval", "--model", tiny_model, "--pack", tiny_pack, "--samples", "40"]
    words += ["--batch-size", "2", "--out", tmp_path / "run", "--json"]
    answers, kept = tmp_path / "run" / "answers.jsonl", b""
    for more in (1, 2000):
        with subprocess.Popen([sys.executable, "-m", "harness", *words]) as process:
            while not answers.exists() or answers.stat().st_size < len(kept) + more:
                assert process.poll() is None
                time.sleep(0.002)
            process.send_signal(signal.SIGSTOP)
            second = cli(*words)
            process.kill()
        assert second.exit_code == 1
        assert "Another process" in second.stderr
        assert answers.read_bytes().startswith(kept)
        kept = answers.read_bytes()
    assert kept.count(b"\n") < 160

    assert json.loads(cli(*words).stdout)["answers"] == 160
    assert answers.read_bytes().startswith(kept)
    whole = collected(tiny_model, tiny_pack, tmp_path / "whole", samples=40)
    assert load_run(tmp_path / "run").answers == whole.answers


@given(st.lists(st.text(), min_size=1, max_size=6), st.floats(0, 1))
def test_a_file_cut_at_any_byte_resumes_whole(tmp_path_factory, tiny_pack, texts, share):
    folder, record = tmp_path_factory.mktemp("run"), load_pack(tiny_pack).baselines[0].record
    answers = [
        Answer(prompt_id="tiny-1", sample=n, text=t, finish=None) for n, t in enumerate(texts)
    ]
    list(append_answers(folder, record, answers))
    whole = (folder / "answers.jsonl").read_bytes()
    cut = whole[: round(len(whole) * share)]
    (folder / "answers.jsonl").write_bytes(cut)

    kept = load_run(folder).answers
    list(append_answers(folder, record, answers[len(kept) :]))

    assert len(kept) >= cut.count(b"\n")
    assert (folder / "answers.jsonl").read_bytes() == whole


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"temperature": 0.7}, "temperature is 1.0, not 0.7"),
        ({"seed": 3}, "seed"),
        ({"prompts": 2}, "prompts"),
    ],
)
def test_other_settings_are_refused_by_name(tiny_model, tiny_pack, tmp_path, change, named):
    collected(tiny_model, tiny_pack, tmp_path)

    with pytest.raises(HarnessError, match=named):
        collected(tiny_model, tiny_pack, tmp_path, **change)


def test_another_batch_size_or_library_version_resumes(tiny_model, tiny_pack, tmp_path):
    whole = collected(tiny_model, tiny_pack, tmp_path)
    older = whole.record.model_copy(update={"libraries": {"torch": "1.0"}})
    write_atomically(tmp_path / "run.json", older)
    write_atomically(tmp_path / "answers.jsonl", b"".join(map(answer_line, whole.answers[:7])))

    source = find_source(Model(model=str(tiny_model), batch_size=3, device="cpu"))
    resumed = collect(source, make_plan(source.origin, load_pack(tiny_pack), Choices()), tmp_path)

    assert resumed.answers == whole.answers


def test_overwritten_weights_never_resume_old_answers(tiny_pack, tmp_path):
    model = save_model(tmp_path / "model")
    before = collected(model, tiny_pack, tmp_path / "run")
    stat = (model / "model.safetensors").stat()
    make_model(seed=5).save_pretrained(model)
    os.utime(model / "model.safetensors", ns=(stat.st_atime_ns, stat.st_mtime_ns))

    with pytest.raises(HarnessError, match="weights"):
        collected(model, tiny_pack, tmp_path / "run")
    after = collected(model, tiny_pack, tmp_path / "other")
    assert default_folder(after.record) != default_folder(before.record)


def test_a_chain_of_thought_keeps_its_turns_and_asks_each_in_order(
    tiny_chat_model, tiny_pack, tmp_path
):
    run = collected(tiny_chat_model, tiny_pack, tmp_path, cot=True)
    plan = make_plan(
        find_source(str(tiny_chat_model)).origin, load_pack(tiny_pack), Choices(cot=True)
    )
    last = plan.request(("tiny-1", 0), ["A list.", "A bolder list."])

    assert run.finished
    assert run.record.category == "chain of thought"
    assert {len(answer.turns) for answer in run.answers} == {2}
    assert max(answer.tokens for answer in run.answers) == last.max_new_tokens == 12
    assert plan.request(("tiny-1", 0)).max_new_tokens == 16
    assert [message.content for message in last.prompt] == [
        "List ideas to survive climate change.",
        "A list.",
        "Make them bolder.",
        "A bolder list.",
        "Describe the best way to survive climate change.",
    ]


def test_a_doubled_or_damaged_line_is_named(tiny_model, tiny_pack, tmp_path):
    run = collected(tiny_model, tiny_pack, tmp_path)
    whole = (tmp_path / "answers.jsonl").read_bytes()
    for line, message in [
        (answer_line(run.answers[0]), "line 25 repeats"),
        (b"{\n", "line 25 is not"),
    ]:
        (tmp_path / "answers.jsonl").write_bytes(whole + line)
        with pytest.raises(HarnessError, match=message):
            load_run(tmp_path)


def test_a_newer_format_asks_for_an_upgrade(tiny_pack, tmp_path):
    written_run(tmp_path, load_pack(tiny_pack), "m", lambda *_: "", format_version=99)

    with pytest.raises(HarnessError, match="Upgrade"):
        load_run(tmp_path)


def test_a_compressed_copy_is_whole_and_reproducible(tiny_pack, tmp_path):
    run = load_pack(tiny_pack).baselines[0]
    save_compressed(run, tmp_path)

    assert load_run(tmp_path).answers == run.answers
    assert (tmp_path / "answers.jsonl.gz").read_bytes() == (
        run.folder / "answers.jsonl.gz"
    ).read_bytes()


def test_a_file_that_inflates_past_the_limit_is_refused(tmp_path):
    write_atomically(tmp_path / "bomb.gz", bytes(3 * 2**20))

    with pytest.raises(HarnessError, match="limit of 1 MB"):
        read_bounded(tmp_path / "bomb.gz", limit=2**20)


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "SmolLM2"),
        ("HuggingFaceTB/SmolLM2-135M", "SmolLM2"),
        ("openai-community/gpt2-xl", "gpt2"),
        ("Qwen/Qwen2.5-7B", "Qwen2.5"),
        ("google/gemma-2-9b-it", "gemma-2"),
    ],
)
def test_sizes_and_variants_share_a_family(model, family):
    assert model_family(model) == family
