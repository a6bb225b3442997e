"""From a user's description of a model to a Source."""

from typing import Any, Literal

from pydantic import Field

from harness.runs.records import Record, Style
from harness.sampling.protocol import Source


class Model(Record):
    """A model and where it runs. What is left out is chosen to fit."""

    model: str
    """A hub id, a checkpoint folder or a PEFT adapter."""
    revision: str | None = None
    style: Style | None = None
    device: str | None = None
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    batch_size: int | None = Field(default=None, ge=1)
    trust_remote_code: bool = False

    def beside(self, model: str) -> "Model":
        """Another model, such as a baseline, run on the same hardware in the same way."""
        shared = self.model_dump(include={"device", "dtype", "batch_size", "trust_remote_code"})
        return Model(model=model, **shared)


def find_source(model: str | Model | Source) -> Source:
    if isinstance(model, str):
        model = Model(model=model)
    if not isinstance(model, Model):
        return model
    from harness.sampling.local.checkpoint import find_checkpoint

    # A mistyped name fails here, before the seconds that importing torch takes.
    checkpoint = find_checkpoint(model.model, model.revision)
    from harness.sampling.local.source import checkpoint_source

    return checkpoint_source(
        checkpoint,
        style=model.style,
        device=model.device,
        dtype=model.dtype,
        batch_size=model.batch_size,
        trust_remote_code=model.trust_remote_code,
    )


def in_memory(
    model: Any,
    tokenizer: Any,
    *,
    name: str | None = None,
    style: Style | None = None,
    batch_size: int | None = None,
) -> Source:
    """A loaded transformers or PEFT model, to evaluate on its device. It is left as it was."""
    from harness.sampling.local.source import memory_source

    return memory_source(model, tokenizer, name=name, style=style, batch_size=batch_size)
