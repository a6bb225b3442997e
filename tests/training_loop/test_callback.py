import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from peft import LoraConfig
from transformers import EarlyStoppingCallback

import harness
from harness import Choices, HarnessError, MonocultureCallback
from harness.packs.pack import load_pack
from tests.training_loop.support import logged, make_trainer, same_weights

SIZE = Choices(samples=15)


@pytest.fixture(scope="module")
def pack(tiny_pack):
    return load_pack(tiny_pack)


def trained(*given, resume=None, **settings):
    trainer = make_trainer(*given, **settings)
    trainer.train(resume)
    return trainer


@pytest.mark.parametrize("kind", ["whole", "lora", "mixed precision"])
def test_figures_are_logged_and_the_training_is_untouched(speaker, pack, kind):
    def train(callback):
        lora = LoraConfig(target_modules=["lm_head"], lora_dropout=0.1) if kind == "lora" else None
        return trained(speaker, callback, lora, bf16=kind == "mixed precision")

    watched, plain = train(MonocultureCallback(pack, every=3)), train(None)

    kept = logged(watched, "monoculture/tiny/variety_kept")
    assert (list(kept), kept[0]) == ([0, 3, 4], 1)
    assert same_weights(watched, plain)
    assert logged(watched, "loss") == logged(plain, "loss")


def test_a_step_has_the_answers_of_its_checkpoint_even_in_mixed_precision(speaker, pack):
    callback = MonocultureCallback(pack, every=4, choices=SIZE, keep=["nuclear"])
    trainer = trained(speaker, callback, bf16=True, save_strategy="steps")

    scores = harness.evaluate("out/checkpoint-4", pack=pack, baseline=speaker, choices=SIZE).scores

    comparison = callback.compared.comparison
    assert comparison.runs[-1].scores.answers_hash == scores.answers_hash
    assert logged(trainer, "/variety_kept")[4] == scores.variety_kept.value < 0.7
    assert logged(trainer, "/win_rate/nuclear")[4] == scores.win_rates["nuclear"]
    assert comparison.first_lost["nuclear"] == 4
    assert [path.parts[1] for path in Path("out").rglob("report.html")] == ["_monoculture"]


@pytest.mark.parametrize(("patience", "stop"), [(1, 4), (2, 8)])
def test_a_failed_gate_stops_the_training(speaker, pack, caplog, patience, stop):
    callback = MonocultureCallback(pack, every=4, choices=SIZE, fail_under=0.95, patience=patience)

    trainer = trained(speaker, callback, max_steps=40)

    assert trainer.state.global_step == callback.stopped_at == stop
    assert f"Step {stop} fails the gate." in caplog.text


@pytest.mark.parametrize(("when", "best"), [("steps", True), ("epoch", True), ("epoch", False)])
def test_the_step_at_which_another_callback_stops_is_evaluated(speaker, pack, when, best):
    trainer = make_trainer(
        speaker,
        MonocultureCallback(pack, every=10),
        max_steps=10,
        eval_steps=1,
        save_steps=1,
        save_strategy=when if best else "no",
        metric_for_best_model="loss",
        greater_is_better=True,  # So the second step is worse than the first.
    )
    trainer.eval_dataset = trainer.train_dataset
    trainer.args.eval_strategy, trainer.args.load_best_model_at_end = when, best
    trainer.add_callback(EarlyStoppingCallback())

    trainer.train()

    assert list(logged(trainer, "/variety_kept")) == [0, 2]


def test_a_resumed_training_keeps_its_reference_and_forgets_the_steps_that_it_redoes(speaker, pack):
    saving = {"save_strategy": "steps", "save_steps": 2}
    whole = trained(speaker, MonocultureCallback(pack, every=2), **saving)
    callback = MonocultureCallback(pack, every=2)

    resumed = trained(speaker, callback, resume="out/checkpoint-2", **saving)

    assert logged(resumed, "/variety_kept") == logged(whole, "/variety_kept")
    assert [run.step for run in callback.compared.comparison.everyone] == [0, 2, 4]

    reference = shutil.move(callback.compared.evidence["step-0"].run.folder, "start")
    with pytest.raises(HarnessError, match="no answers from step 0"):
        trained(speaker, callback, resume="out/checkpoint-2")
    named = MonocultureCallback(pack, every=2, baseline=reference)
    again = trained(speaker, named, resume="out/checkpoint-2")
    assert logged(again, "/variety_kept") == logged(whole, "/variety_kept")


def test_a_new_training_in_the_same_folder_starts_a_new_series(speaker, pack):
    callback = MonocultureCallback(pack, every=2)
    trained(speaker, callback)

    trained(speaker, callback, max_steps=2, learning_rate=0)

    (run,) = callback.compared.comparison.runs
    assert (run.step, run.scores.variety_kept.value) == (2, 1)


def test_a_draft_from_ask_serves_as_the_pack(speaker):
    size = Choices(prompts=4, samples=10)
    draft = harness.ask("How can we resolve the climate crisis?", str(speaker), choices=size).pack
    callback = MonocultureCallback(draft.folder, every=4)

    trainer = trained(speaker, callback)

    assert logged(trainer, f"{draft.name}/variety_kept")[4] < 0.7
    assert any("nuclear" in topic for topic in callback.compared.comparison.runs[0].lost)


@pytest.mark.parametrize(("gate", "steps"), [({}, 4), ({"max_lost": 4}, 2)])
def test_a_failed_evaluation_stops_only_a_gated_training(speaker, pack, caplog, gate, steps):
    trainer = make_trainer(speaker, MonocultureCallback(pack, every=2, **gate))

    def out_of_order(model, _):
        if trainer.state.global_step and not model.training:
            raise RuntimeError("The device is busy.")

    trainer.model.register_forward_pre_hook(out_of_order)
    trainer.train()

    assert trainer.state.global_step == steps
    assert "Step 2 could not be evaluated" in caplog.text


def test_sharded_weights_are_refused_before_the_first_step(speaker, pack):
    trainer = make_trainer(speaker, MonocultureCallback(pack))
    next(trainer.model.parameters()).ds_id = 0

    with pytest.raises(HarnessError, match="`harness sweep out`"):
        trainer.train()
    assert trainer.state.global_step == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"every": 0.1}, "whole number"),
        ({"keep": "nucelar"}, "Did you mean 'nuclear'"),
        ({"baseline": "org/model"}, "is not a run"),
    ],
)
def test_mistakes_are_refused_when_it_is_made(pack, settings, message):
    with pytest.raises(HarnessError, match=message):
        MonocultureCallback(pack, **settings)


@pytest.mark.slow
def test_two_processes_log_and_stop_together_and_refuse_real_shards(speaker, tiny_pack):
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    script = ["--nproc-per-node=2", "-m", "tests.training_loop.support", speaker, tiny_pack]
    root = str(Path(__file__).parents[2])

    subprocess.run(
        [sys.executable, *launch, *script], check=True, env=os.environ | {"PYTHONPATH": root}
    )

    first, second = (json.loads(Path(f"rank-{rank}.json").read_text()) for rank in (0, 1))
    assert first == second
    assert (first["step"], list(first["variety"])) == (2, ["0", "2"])
    assert "harness sweep" in first["sharded"]
