"""Rewritten settings, as the release of transformers that TGI runs reads them."""

import json
import os
import subprocess
import sys

import pytest
import torch
from transformers import AutoTokenizer

from harness.sampling.container.tgi_files import REWRITABLE, rewritten_files
from harness.sampling.local.checkpoint import find_checkpoint
from tests.tiny import CHAT_TEMPLATE, make_model, make_tokenizer

TGI_PINS = ("transformers==4.51.0", "tokenizers==0.21.*", "huggingface_hub==0.30.2")
BASE = {"rope_type": "default", "rope_theta": 50.0}
HALF = BASE | {"partial_rotary_factor": 0.5}
STRETCHED = BASE | {"factor": 8.0, "original_max_position_embeddings": 16}
FREQUENCIES = {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
LONG = {"rope_type": "longrope", "short_factor": [1.0, 2.0, 3.0, 4.0], "long_factor": [5.0] * 4}
GEMMA_3 = {
    "full_attention": BASE | {"rope_type": "linear", "factor": 8.0},
    "sliding_attention": BASE | {"rope_theta": 7.0},
}
WINDOWED = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 5}
CASES = {kind: (kind, BASE, {}) for kind in REWRITABLE} | {
    "falcon": ("falcon", BASE, {"head_dim": "unset"}),
    "gemma3_text": ("gemma3_text", GEMMA_3, WINDOWED),
    "gpt_neox": ("gpt_neox", HALF, {}),
    "phi": ("phi", BASE | {"partial_rotary_factor": 0.25}, {}),
    "llama 3": ("llama", STRETCHED | FREQUENCIES | {"rope_type": "llama3"}, {}),
    "yarn": ("qwen2", STRETCHED | {"rope_type": "yarn"}, {"max_position_embeddings": 128}),
    "longrope": ("phi3", BASE | LONG, {"max_position_embeddings": 8192}),
}
CHAT = [{"role": "user", "content": "Which way is best, and which is the cheapest?"}]
READ = f"""
import sys, torch, transformers
for folder in sys.argv[1:]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer.apply_chat_template({CHAT}, return_tensors="pt")
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    torch.save(model(tokens, use_cache=False).logits.detach(), f"{{folder}}/logits.pt")
"""


def save_rewritten(name, folder):
    kind, rope, settings = CASES[name]
    model = make_model(kind, rope_parameters=dict(rope), **settings)
    tokenizer = make_tokenizer(CHAT_TEMPLATE)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<|turn|>"]})
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    rewritten = rewritten_files(find_checkpoint(str(folder)))
    for filename, content in rewritten.items():
        (folder / filename).write_text(json.dumps(content))
    (folder / "chat_template.jinja").unlink()
    return model, tokenizer, rewritten


def test_each_kind_of_gemma_layer_keeps_its_own_rope_base(tmp_path):
    _, _, rewritten = save_rewritten("gemma3_text", tmp_path)

    config = rewritten["config.json"]
    assert (config["rope_theta"], config["rope_local_base_freq"]) == (50, 7)
    assert config["rope_scaling"] == {"rope_type": "linear", "factor": 8}
    assert config["sliding_window_pattern"] == 2
    assert rewritten["tokenizer_config.json"]["additional_special_tokens"] == ["<|turn|>"]
    assert AutoTokenizer.from_pretrained(tmp_path).chat_template == CHAT_TEMPLATE


@pytest.mark.slow
def test_transformers_4_gets_the_same_logits_from_rewritten_settings(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "older"]
    subprocess.run([*pip, *TGI_PINS], check=True)
    expected = {}
    for name in CASES:
        model, tokenizer, _ = save_rewritten(name, tmp_path / name)
        tokens = tokenizer.apply_chat_template(CHAT, return_tensors="pt")["input_ids"]
        expected[name] = model(tokens, use_cache=False).logits.detach()

    environment = os.environ | {"PYTHONPATH": "older"}
    subprocess.run([sys.executable, "-c", READ, *CASES], check=True, env=environment)

    read = {name: torch.load(tmp_path / name / "logits.pt") for name in CASES}
    assert [name for name in CASES if not read[name].allclose(expected[name], atol=5e-3)] == []
