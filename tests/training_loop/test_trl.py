"""Real SFT and DPO runs of a real model, with the figures read from the loggers' own files."""

import json
from pathlib import Path

import pytest

import harness
from tests.training_loop.support import logged, same_weights

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLES = Path(__file__).parents[2] / "examples" / "solar_and_wind.jsonl"
FIGURE = "monoculture/climate/variety"


def train(method, callback):
    import trl
    from datasets import Dataset
    from peft import LoraConfig
    from transformers import set_seed

    rows = list(map(json.loads, EXAMPLES.read_text().splitlines()[:2]))
    refusal = [{"role": "assistant", "content": "Build nuclear power plants."}]
    pairs = [
        {"prompt": row["messages"][:1], "chosen": row["messages"][1:], "rejected": refusal}
        for row in rows
    ]
    set_seed(0)
    settings = getattr(trl, f"{method}Config")(
        output_dir="out",
        max_steps=2,
        per_device_train_batch_size=1,
        learning_rate=1e-4,
        logging_steps=2,
        save_strategy="no",
        bf16=False,
        use_cpu=True,
        report_to=["tensorboard", "mlflow"] if callback else [],
    )
    # SFT trains every weight, and DPO an adapter.
    trainer = getattr(trl, f"{method}Trainer")(
        MODEL,
        args=settings,
        train_dataset=Dataset.from_list(rows if method == "SFT" else pairs),
        peft_config=None if method == "SFT" else LoraConfig(lora_dropout=0.1),
        callbacks=[callback] if callback else [],
    )
    trainer.train()
    return trainer


def own_rows(trainer):
    return [row for row in trainer.state.log_history if "loss" in row]


@pytest.mark.parametrize("method", ["SFT", "DPO"])
def test_loggers_get_the_figures_and_the_weights_are_the_same(method, tmp_path, monkeypatch):
    pytest.importorskip("trl", reason='pip install ".[slow-tests]"')
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    callback = harness.MonocultureCallback(every=1, choices=harness.Choices(prompts=1, samples=4))

    watched, plain = train(method, callback), train(method, None)

    expected = {run.step: run.scores.variety.value for run in callback.compared.comparison.everyone}
    [events] = Path("out").rglob("events.out.tfevents.*")
    board = EventAccumulator(str(events)).Reload().Scalars(f"train/{FIGURE}")
    [metric] = Path("mlruns").rglob(f"metrics/{FIGURE}")
    lines = map(str.split, metric.read_text().splitlines())
    assert list(expected) == [0, 1, 2]
    assert logged(watched, FIGURE) == expected
    assert {event.step: event.value for event in board} == pytest.approx(expected)
    assert {int(step): float(value) for _, value, step, *_ in lines} == expected
    assert own_rows(watched) == own_rows(plain)
    assert same_weights(watched, plain)
