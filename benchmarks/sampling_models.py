"""Models with random weights, for architectures and sizes that can't be downloaded everywhere.

Their next token is nearly uniform, so their answers share no rows and never end early.
"""

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from harness.core.locations import cache_folder

PREFIX = "random:"
TOKENIZER = "HuggingFaceTB/SmolLM2-135M"
SHAPE = (
    *("model_type", "num_hidden_layers", "hidden_size", "intermediate_size"),
    *("num_attention_heads", "num_key_value_heads", "head_dim"),
)
MODELS = {
    "linear-attention": (
        ("qwen3_5_text", 8, 1024, 3584, 8, 2, 256),
        {"linear_num_value_heads": 16},
    ),
    "attention-sinks": (("gpt_oss", 8, 768, 768, 16, 2, 64), {"num_local_experts": 16}),
    "short-window": (("gemma3_text", 18, 640, 2048, 4, 1, 256), {"sliding_window": 64}),
    "8b": (("llama", 32, 4096, 14336, 32, 8, 128), {"vocab_size": 128_256}),
}


def saved(name: str) -> str:
    """The folder of a name such as random:8b, made on first use. Other names stay as they are."""
    if not name.startswith(PREFIX):
        return name
    folder = cache_folder("benchmarks") / name.replace(":", "-")
    if not (folder / "tokenizer.json").exists():
        shape, more = MODELS[name.removeprefix(PREFIX)]
        tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
        tokens = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0}
        config = AutoConfig.for_model(**dict(zip(SHAPE, shape, strict=True)) | tokens | more)
        tokenizer.add_tokens([f"<spare {n}>" for n in range(len(tokenizer), config.vocab_size)])
        torch.manual_seed(0)
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return str(folder)
