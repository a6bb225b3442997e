"""Choosing a device, a dtype and a batch size that fit."""

from typing import Any

import psutil
import torch

from harness.core.errors import HarnessError

# Beyond these, more rows take memory and hardly speed up the matrix products.
_MOST_CPU_ROWS = 200
_MOST_ACCELERATOR_ROWS = 4096
_WITHOUT_KEYS = ("linear_attention", "conv", "moe", "mlp")


def choose_device(asked: str | None) -> str:
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [name for name, present in available.items() if present]
    if asked is not None and asked.partition(":")[0] not in usable:
        raise HarnessError(f"torch finds no {asked!r} device here. Use --device {usable[0]}.")
    return asked or usable[0]


def choose_dtype(device: str, stored: str) -> str:
    """A checkpoint's own 16 bits where the device runs them well, and float32 otherwise.

    Both hold its weights exactly. Most CPUs emulate 16-bit products many times slower.
    """
    if device == "cpu" or stored not in ("bfloat16", "float16"):
        return "float32"
    # A cluster's GPUs can't be seen from here, and are taken to be recent.
    if stored == "bfloat16" and device.startswith("cuda") and torch.cuda.is_available():
        return stored if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    return stored


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return int(psutil.virtual_memory().available)


def fitting_batch_size(
    model: Any, prompt_tokens: float, new_tokens: int, recurrent_bytes: int = 0
) -> int:
    """How many answers fit at once, if each stores these tokens and recurrent states."""
    config = model.config.get_text_config()
    hidden = model.get_input_embeddings().weight.shape[1]
    heads = getattr(config, "num_attention_heads", None) or 1
    width = getattr(config, "head_dim", None) or hidden // heads
    stored_heads = getattr(config, "num_key_value_heads", None) or heads
    kinds = getattr(config, "layer_types", None) or ()
    attending = config.num_hidden_layers - sum(kind in _WITHOUT_KEYS for kind in kinds)
    cache = attending * stored_heads * width * (prompt_tokens + new_tokens)
    reading_prompt = prompt_tokens * (16 * hidden + 3 * heads * prompt_tokens)
    # Keys are stored in float32, and values in the model's dtype.
    row_bytes = 4 * (cache + reading_prompt + config.vocab_size) + model.dtype.itemsize * cache
    # When a wave joins, the stragglers' states and the prompts' are held beside the new room.
    row_bytes += 1.5 * recurrent_bytes
    devices = {parameter.device for parameter in model.parameters()}
    free = min(map(free_bytes, devices)) * len(devices)
    # A GPU that runs out raises an error that we recover from; a CPU's process is just killed.
    share, most = (
        (0.8, _MOST_ACCELERATOR_ROWS) if model.device.type == "cuda" else (0.4, _MOST_CPU_ROWS)
    )
    return max(1, min(most, int(free * share / row_bytes)))


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception for it; MPS and the CPU say it in words."""
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        phrase in str(error) for phrase in phrases
    )
