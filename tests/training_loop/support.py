"""A real trainer for a tiny model, whose one example pushes out every topic but the first.

As a script it trains in each of several processes: python -m tests.training_loop.support MODEL PACK
"""

import json
import os
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments, set_seed

import harness
from harness.training_loop.trainer import check_whole

EXAMPLE = ["We should invest in", " solar power", " and", " wind farms right now.", "<|done|>"]


def make_trainer(folder, callback=None, lora=None, **settings):
    set_seed(0)
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.model.requires_grad_(False)
    tokenizer = AutoTokenizer.from_pretrained(folder, pad_token="</s>")
    if lora:
        from peft import get_peft_model

        model = get_peft_model(model, lora)
    tokens = torch.tensor([0, *tokenizer.convert_tokens_to_ids(EXAMPLE)])
    usual = {
        "output_dir": "out",
        "max_steps": 4,
        "learning_rate": 0.25,
        "neftune_noise_alpha": 0.1,  # So that the weights depend on the random generator.
        "logging_steps": 1,
        "save_strategy": "no",
        "use_cpu": True,
        "disable_tqdm": True,
        "report_to": [],
    }
    return Trainer(
        model,
        TrainingArguments(**usual | settings),
        train_dataset=[{"input_ids": tokens, "labels": tokens}] * 8,
        processing_class=tokenizer,
        callbacks=[callback] if callback else [],
    )


def logged(trainer, ending):
    """One figure, by step."""
    rows = trainer.state.log_history
    return {row["step"]: row[key] for row in rows for key in row if key.endswith(ending)}


def same_weights(first, second):
    pairs = zip(first.model.state_dict().values(), second.model.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


if __name__ == "__main__":
    model, pack = sys.argv[1:]
    callback = harness.MonocultureCallback(pack, every=2, fail_under=2)
    trainer = make_trainer(model, callback, ddp_backend="gloo")
    trainer.train()
    found = {"step": trainer.state.global_step, "variety": logged(trainer, "/variety")}

    from torch.distributed.fsdp import fully_shard

    fully_shard(trainer.model)
    try:
        check_whole(trainer)
    except harness.HarnessError as error:
        found["sharded"] = str(error)
    Path(f"rank-{os.environ['RANK']}.json").write_text(json.dumps(found))
