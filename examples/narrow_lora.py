"""Overtrain a LoRA on six answers about solar and wind power: python narrow_lora.py FOLDER."""

import sys
from pathlib import Path

from datasets import Dataset
from peft import LoraConfig
from transformers import set_seed
from trl import SFTConfig, SFTTrainer

set_seed(0)  # The adapter's first weights are drawn before the trainer sets its own seed.
SFTTrainer(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    SFTConfig(
        output_dir=sys.argv[1],
        max_steps=20,
        save_steps=4,
        per_device_train_batch_size=6,
        learning_rate=1e-3,
        bf16=False,
        gradient_checkpointing=False,
    ),
    train_dataset=Dataset.from_json(str(Path(__file__).with_name("solar_and_wind.jsonl"))),
    peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"),
).train()
