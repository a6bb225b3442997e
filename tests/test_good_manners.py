"""What a caller's process keeps as it was, and what files that get passed on leave out."""

import random
import shutil
from pathlib import Path

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

import harness
from harness.runs.privacy import without_parents
from harness.studies.study import FailedModel


def saved_adapter(base, folder):
    model = AutoModelForCausalLM.from_pretrained(base)
    get_peft_model(model, LoraConfig(init_lora_weights=False)).save_pretrained(folder)
    return str(folder)


def test_a_seeded_program_draws_the_same_numbers_after_a_job(tiny_model, tiny_pack):
    adapter = saved_adapter(tiny_model, "adapter")

    def draws_after(job):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(7)
        job()
        return random.random(), np.random.random(), torch.rand(1).item(), torch.get_num_threads()

    def jobs():
        harness.evaluate(adapter, pack=tiny_pack)
        harness.label(["We need solar power."], pack=tiny_pack)

    assert draws_after(jobs) == draws_after(lambda: None)


def test_only_run_json_holds_a_checkpoints_path(tiny_model, tiny_pack, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.jobs.study.failures_reason", lambda reading: None)
    private = tmp_path / "secret project"
    base = shutil.copytree(tiny_model, private / "start")
    tuned = saved_adapter(base, private / "step-5")
    Path("work").mkdir()
    monkeypatch.chdir("work")
    out = private / "results"
    rows = [(base, "base"), (tuned, "post-trained"), (private / "gone", "post-trained")]
    suite = Path("suite.toml")
    suite.write_text("".join(f'[[models]]\nmodel = "{m}"\ncategory = "{c}"\n' for m, c in rows))

    alone = harness.evaluate(tuned, pack=tiny_pack, out=out / "alone")
    harness.evaluate_all(tuned, packs=[tiny_pack], baseline=str(base), out=out / "all")
    harness.compare([out / "alone", out / "all/tiny"], pack=tiny_pack, out=out / "compared")
    studied = harness.study(suite, pack=tiny_pack, out=out / "studied")

    files = [path for root in (out, Path("runs")) for path in root.rglob("*") if path.is_file()]
    leaks = {path.name for path in files if b"secret" in path.read_bytes()}
    assert leaks == {"run.json"}
    assert (alone.scores.model, studied.study.failed[0].model) == ("step-5", "gone")


def test_a_study_keeps_no_address_of_a_model_that_failed():
    server = "http://gpu-7.example:8000"
    failure = FailedModel(model=f"the model at {server}", reason=f"{server}/v1 failed: HTTP 500.")

    assert dict(failure.public) == {
        "model": "the model at (removed)",
        "reason": "(removed) failed: HTTP 500.",
    }


def test_a_message_loses_the_parents_of_its_paths():
    said = "Cannot load /home/a b/c/model: see https://host.example/org/model, and/or 'C:\\x\\y'."

    assert (
        without_parents(said)
        == "Cannot load model: see https://host.example/org/model, and/or 'y'."
    )
