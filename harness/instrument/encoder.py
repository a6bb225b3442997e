"""A BERT encoder that runs straight from its published weights.

Importing transformers' own class adds 2.5 CPU seconds to every command that reads, and it runs no
faster. A test holds this forward pass equal to sentence-transformers'.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from harness.core.errors import HarnessError

MAX_TOKENS = 512
_BATCH_TOKENS = 2048
_PUBLISHED_NAMES = {
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "types",
    "embeddings.LayerNorm": "norm",
    "encoder.layer": "layers",
    "attention.self.": "",
    "attention.output.dense": "mix",
    "attention.output.LayerNorm": "mix_norm",
    "intermediate.dense": "widen",
    "output.dense": "narrow",
    "output.LayerNorm": "norm",
}


class Layer(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.heads = config["num_attention_heads"]
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.widen, self.narrow = nn.Linear(width, inner), nn.Linear(inner, width)
        self.mix_norm, self.norm = (nn.LayerNorm(width, config["layer_norm_eps"]) for _ in range(2))

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = (
            part(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
        states = self.mix_norm(states + self.mix(attended.transpose(1, 2).flatten(2)))
        result: Tensor = self.norm(states + self.narrow(functional.gelu(self.widen(states))))
        return result


class Encoder(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.width: int = config["hidden_size"]
        self.words, self.positions, self.types = (
            nn.Embedding.from_pretrained(torch.empty(config[size], self.width))
            for size in ("vocab_size", "max_position_embeddings", "type_vocab_size")
        )
        self.norm = nn.LayerNorm(self.width, config["layer_norm_eps"])
        self.layers = nn.ModuleList(Layer(config) for _ in range(config["num_hidden_layers"]))

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each token's last state. Where rows are padded, `mask` is true for the real tokens."""
        placed = self.words(tokens) + self.types.weight[0] + self.positions.weight[: len(tokens[0])]
        states: Tensor = self.norm(placed)
        for layer in self.layers:
            states = layer(states, None if mask is None else mask[:, None, None])
        return states


def equal_length_batches(
    lengths: Sequence[int], tokens: int = _BATCH_TOKENS
) -> Iterator[list[int]]:
    """Row numbers, grouped so that none is padded: no work is wasted, and no row sways another."""
    groups: dict[int, list[int]] = defaultdict(list)
    for row, length in enumerate(lengths):
        groups[length].append(row)
    for length, rows in groups.items():
        size = max(1, tokens // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def model_file(model: str, filename: str) -> Path:
    """A file of `org/name@revision`. One that is cached at a commit needs no network."""
    name, _, revision = model.partition("@")
    try:
        return Path(hf_hub_download(name, filename, revision=revision or None))
    except (HfHubHTTPError, HFValidationError, LocalEntryNotFoundError) as error:
        raise HarnessError(
            f"The instrument needs {filename} of {model}, which is not in the cache and could not "
            "be fetched from the hub. Check the network, HF_HUB_OFFLINE and the name in pack.toml."
        ) from error


@cache
def load_tokenizer(model: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer


@cache
def load_encoder(model: str) -> Encoder:
    config = json.loads(model_file(model, "config.json").read_bytes())
    weights = {}
    for name, weight in load_file(model_file(model, "model.safetensors")).items():
        for published, ours in _PUBLISHED_NAMES.items():
            name = name.replace(published, ours)
        weights[name] = weight.float()
    with torch.device("meta"):
        encoder = Encoder(config)
    encoder.load_state_dict({name: weights[name] for name in encoder.state_dict()}, assign=True)
    return encoder.requires_grad_(False).eval()
