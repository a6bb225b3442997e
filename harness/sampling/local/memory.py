"""A model that the caller has loaded, and may go on training, as a ModelSource."""

import hashlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch
from pydantic import JsonValue

from harness.core.errors import HarnessError
from harness.core.records import content_hash
from harness.runs.records import Origin, Sampling, Style
from harness.sampling.local.adapter import adapted_model
from harness.sampling.local.precision import dtype_name, precision
from harness.sampling.local.source import (
    BACKEND,
    LocalSource,
    config_stops,
    styled_source,
)
from harness.sampling.local.text import TextCodec
from harness.sampling.protocol import PromptText, Request, Session


@dataclass(frozen=True, slots=True)
class MemorySource:
    local: LocalSource
    tokenizer: Any

    @property
    def origin(self) -> Origin:
        """Checked each time, or a model trained since would be given its earlier answers."""
        origin = self.local.origin
        if _fingerprint(self.local.load(), self.tokenizer) != origin.fingerprint:
            raise HarnessError(
                f"The weights or adapters of {origin.model} have changed since `in_memory` was "
                "called. Call it again. To compare two states of one model, evaluate the first "
                "while it lasts, and name its run folder as the baseline."
            )
        return origin

    @property
    def style_reason(self) -> str:
        return self.local.style_reason

    def render(self, prompt: PromptText) -> str:
        return self.local.render(prompt)

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        return self.local.estimate(requests)

    def open(self, sampling: Sampling) -> AbstractContextManager[Session]:
        return self.local.open(sampling)


def memory_source(
    model: Any, tokenizer: Any, name: str | None, style: Style | None, batch_size: int | None
) -> MemorySource:
    model = adapted_model(model)
    origin = Origin(
        model=name or model.name_or_path or type(model).__name__,
        backend=BACKEND,
        fingerprint=_fingerprint(model, tokenizer),
        dtype=precision(dtype_name(model.dtype), model.config),
    )
    stops = [*config_stops(model.config), model.generation_config.eos_token_id]
    codec = TextCodec(tokenizer, stops)
    local = styled_source(origin, style, codec, str(model.device), lambda: model, batch_size)
    return MemorySource(local, tokenizer)


def _fingerprint(model: Any, tokenizer: Any) -> str:
    digest = hashlib.sha256()
    for tensor in model.state_dict().values():
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    # PEFT switches adapters off, swaps them and scales them without touching a weight.
    switches = [
        (layer.disable_adapters, layer.active_adapters, str(getattr(layer, "scaling", "")))
        for layer in model.modules()
        if hasattr(layer, "adapter_layer_names")
    ]
    return content_hash([digest.hexdigest(), tokenizer.get_vocab(), *switches])
