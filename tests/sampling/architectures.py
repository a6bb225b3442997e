"""Tiny models of each kind of architecture, and work for them."""

from harness.sampling.local.native_cache import NativeCacheEngine
from harness.sampling.local.shared_prefix import SharedPrefixEngine
from harness.sampling.protocol import Request

UNGROUPED = {"num_key_value_heads": "unset", "head_dim": "unset"}
GEMMA = {
    "layer_types": ["sliding_attention", "full_attention"],
    "query_pre_attn_scalar": 4,
    "tie_word_embeddings": False,
}
MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 8, "mamba_chunk_size": 4}
QWEN_3_5 = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 6,
}
EXPERTS = {"num_local_experts": 4}
ARCHITECTURES = {
    "llama": ("llama", {}, SharedPrefixEngine),
    "gpt2": ("gpt2", UNGROUPED, SharedPrefixEngine),
    "qwen2": ("qwen2", {}, SharedPrefixEngine),
    "qwen3": ("qwen3", {}, SharedPrefixEngine),
    "olmo2": ("olmo2", {}, SharedPrefixEngine),
    "gemma, text inside the window": ("gemma3_text", GEMMA, SharedPrefixEngine),
    "gemma, text past the window": (
        "gemma3_text",
        GEMMA | {"sliding_window": 5},
        SharedPrefixEngine,
    ),
    "a window longer than a block": ("mistral", {"sliding_window": 35}, SharedPrefixEngine),
    "mixture of experts": ("mixtral", EXPERTS, SharedPrefixEngine),
    "attention sinks": ("gpt_oss", EXPERTS | {"sliding_window": 6}, SharedPrefixEngine),
    "linear attention": ("qwen3_5_text", QWEN_3_5, SharedPrefixEngine),
    "hybrid state space": ("bamba", MAMBA | {"attn_layer_indices": [1]}, SharedPrefixEngine),
    "pure state space": ("mamba", {"state_size": 4}, SharedPrefixEngine),
    "a window in the mask alone": ("phimoe", EXPERTS | {"sliding_window": 5}, NativeCacheEngine),
    "a cache of its own": ("minimax", EXPERTS, NativeCacheEngine),
    "alibi": ("bloom", UNGROUPED, NativeCacheEngine),
}
PROMPTS = [(0, 50, 60), (0, 70, 80), (0, 90, 91, 92, 93, 94, 95, 96)]


def requests(prompts, samples, tokens):
    return [
        (Request(str(number), sample, "", 1000 * number + sample, tokens), prompt)
        for number, prompt in enumerate(prompts)
        for sample in range(samples)
    ]
