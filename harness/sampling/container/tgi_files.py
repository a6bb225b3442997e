"""A checkpoint's settings in the form that TGI reads.

TGI runs transformers 4.51. Given what transformers 5 saves, that takes 10,000 for the RoPE base
without a word, and can't load the tokenizer. TGI also never looks at chat_template.jinja.
"""

from typing import Any

from harness.core.errors import HarnessError
from harness.sampling.local.checkpoint import MODEL_CONFIG, Checkpoint

JsonObject = dict[str, Any]

_TOKENIZER_CONFIG = "tokenizer_config.json"
# Rewritten, each of these gives the same logits in transformers 4.51 as in 5.
REWRITABLE = frozenset(
    {
        *("cohere", "falcon", "gemma", "gemma2", "gemma3_text", "gpt_neox", "granite", "llama"),
        *("mistral", "mixtral", "olmo", "olmo2", "phi", "phi3", "qwen2", "qwen3", "starcoder2"),
    }
)
_NEOX_NAMES = {"rope_theta": "rotary_emb_base", "partial_rotary_factor": "rotary_pct"}


def rewritten_files(checkpoint: Checkpoint) -> dict[str, JsonObject]:
    """The files that TGI would misread, each with what it should hold."""
    config, tokenizer = map(checkpoint.settings, (MODEL_CONFIG, _TOKENIZER_CONFIG))
    files = {
        MODEL_CONFIG: (config, _older_config(config, checkpoint.name)),
        _TOKENIZER_CONFIG: (tokenizer, _older_tokenizer(tokenizer) | _template(checkpoint)),
    }
    return {name: wanted for name, (saved, wanted) in files.items() if wanted != saved}


def _older_config(config: JsonObject, model: str) -> JsonObject:
    if text_config := config.get("text_config"):
        return config | {"text_config": _older_config(text_config, model)}
    if not (rope := config.get("rope_parameters")):
        return config
    kind = config.get("model_type")
    if kind not in REWRITABLE:
        raise _unreadable(model, f"the RoPE settings of a {kind} model")
    older = {name: value for name, value in config.items() if name != "rope_parameters"}
    if kind == "gemma3_text":
        return older | _older_gemma3(config, model)
    older |= _older_rope(rope)
    if kind == "gpt_neox":
        older |= {old: older[new] for new, old in _NEOX_NAMES.items() if new in older}
    if kind == "phi3" and (scaling := older["rope_scaling"]):
        older["original_max_position_embeddings"] = scaling["original_max_position_embeddings"]
        older["rope_scaling"] = {key: scaling[key] for key in ("short_factor", "long_factor")}
        older["rope_scaling"]["type"] = "longrope"
    return older


def _older_rope(rope: JsonObject) -> JsonObject:
    apart = {name: rope[name] for name in ("rope_theta", "partial_rotary_factor") if name in rope}
    scaling = {name: value for name, value in rope.items() if name not in apart}
    is_plain = scaling.get("rope_type", "default") == "default"
    return apart | {"rope_scaling": None if is_plain else scaling}


def _older_gemma3(config: JsonObject, model: str) -> JsonObject:
    """Every nth layer has full attention, and the others have a RoPE base of their own."""
    rope, is_full = (
        config["rope_parameters"],
        [k == "full_attention" for k in config["layer_types"]],
    )
    period = [*is_full, True].index(True) + 1
    windowed = _older_rope(rope["sliding_attention"])
    if windowed["rope_scaling"] or is_full != [(n + 1) % period == 0 for n in range(len(is_full))]:
        raise _unreadable(model, "the settings of its windowed layers")
    return _older_rope(rope["full_attention"]) | {
        "rope_local_base_freq": windowed["rope_theta"],
        "sliding_window_pattern": period,
    }


def _older_tokenizer(settings: JsonObject) -> JsonObject:
    older = dict(settings)
    if isinstance(older.get("extra_special_tokens"), list):
        older["additional_special_tokens"] = older.pop("extra_special_tokens")
    # This class takes tokenizer.json as it is, which is all that transformers 5 saves.
    if older.get("backend") == "tokenizers" or older.get("tokenizer_class") == "TokenizersBackend":
        older["tokenizer_class"] = "PreTrainedTokenizerFast"
    return older


def _template(checkpoint: Checkpoint) -> JsonObject:
    path = checkpoint.file("chat_template.jinja")
    return {"chat_template": path.read_text(encoding="utf-8")} if path else {}


def _unreadable(model: str, what: str) -> HarnessError:
    return HarnessError(
        f"{model} was saved by transformers 5, and TGI would misread {what}. "
        "Pass --serve vllm, or leave out --serve."
    )
