"""Checking that the model which was loaded is the one that was saved."""

from typing import Any

import torch

from harness.core.errors import HarnessError
from harness.sampling.local.tensor_names import serves_text

# Embedding tables are padded, but by less than this many rows, or a fifth of a large table.
_MOST_SPARE_ROWS = 4096
_PROBE = "The best way to learn about the world is to ask many different people."
# Rounding to 16 bits moves logits by less than this share of their standard deviation.
_ROUNDING = 0.05


def check_vocabulary(name: str, model: Any, tokenizer: Any) -> None:
    """Added tokens may lie past the table, as long as no prompt uses them."""
    rows, added = len(model.get_input_embeddings().weight), tokenizer.get_added_vocab()
    highest = max(token for text, token in tokenizer.get_vocab().items() if text not in added)
    if highest >= rows or rows - len(tokenizer) > max(_MOST_SPARE_ROWS, rows // 5):
        raise HarnessError(
            f"The tokenizer of {name} is another model's: it has "
            f"{len(tokenizer):,} tokens, and the weights have {rows:,}. Save the one that the "
            "model was trained with into its folder, with tokenizer.save_pretrained."
        )


def check_weights(name: str, model: Any, report: dict[str, Any], *, quantised: bool) -> None:
    """A spare head does no harm. A tensor left over from inside a layer changes its output."""
    linear = {path for path, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)}
    unused = [
        key
        for key in report["unexpected_keys"]
        if ".lora_" in key or (not quantised and key.rpartition(".")[0] in linear)
    ]
    if unused := list(filter(serves_text, unused)):
        raise HarnessError(
            f"{name} has weights that its config.json has no place for, such as {min(unused)}. "
            "Save it again with save_pretrained, after merge_and_unload if it has an adapter."
        )
    if missing := list(filter(serves_text, report["missing_keys"])):
        raise HarnessError(
            f"{name} lacks weights such as {min(missing)}, which would be left random. "
            "Save the whole model again."
        )


@torch.no_grad()
def probe_logits(model: Any, tokenizer: Any) -> torch.Tensor:
    rows = len(model.get_input_embeddings().weight)
    known = torch.tensor([tokenizer.encode(_PROBE)], device=model.device).clamp(max=rows - 1)
    logits: torch.Tensor = model(input_ids=known, use_cache=False).logits[0]
    return logits.float().cpu()


def is_either(logits: torch.Tensor, first: torch.Tensor, second: torch.Tensor) -> bool:
    """Whether a model's logits are those of one of two others, rounding aside."""
    nearest = min(_distance(logits, first), _distance(logits, second))
    return nearest <= _ROUNDING + _distance(first, second) / 10


def _distance(first: torch.Tensor, second: torch.Tensor) -> float:
    shared = min(first.shape[1], second.shape[1])
    return float((first[:, :shared] - second[:, :shared]).std() / second.std())
