"""Write a SmolLM2 or GPT-2 checkpoint as unquantised GGUF, for llama.cpp and Ollama to serve.

python benchmarks/gguf_export.py HuggingFaceTB/SmolLM2-135M-Instruct smol.gguf
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
from transformers import AutoModelForCausalLM, AutoTokenizer


def export_gguf(model_id: str, path: Path) -> Path:
    """The same weights in float32, with the tokenizer and its chat template."""
    model = AutoModelForCausalLM.from_pretrained(model_id, dtype="float32")
    config = model.config
    architecture, pre_tokenizer = {
        "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
        "gpt2": (gguf.MODEL_ARCH.GPT2, "gpt-2"),
    }[config.model_type]
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_name(model_id.rpartition("/")[2])
    _add_shape(writer, config)
    _add_tokenizer(writer, AutoTokenizer.from_pretrained(model_id), pre_tokenizer)
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers rotates the two halves of a head; llama.cpp, neighbouring pairs.
            halves = weight.reshape(-1, 2, config.head_dim // 2, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        elif name.endswith(("c_attn.weight", "c_proj.weight", "c_fc.weight")):
            weight = weight.T.copy()
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    if config.model_type == "gpt2":
        writer.add_feed_forward_length(4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_dimension_count(config.head_dim)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Any, pre_tokenizer: str) -> None:
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    added = tokenizer.get_added_vocab()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.chat_template)


if __name__ == "__main__":
    export_gguf(sys.argv[1], Path(sys.argv[2]))
