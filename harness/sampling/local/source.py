"""A model that runs in this process as a ModelSource."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from harness.core.prepack import prepacked
from harness.core.records import content_hash
from harness.runs.records import Origin, Sampling, Style
from harness.sampling.local.checkpoint import Checkpoint
from harness.sampling.local.hardware import choose_dtype
from harness.sampling.local.loading import CheckpointLoader
from harness.sampling.local.precision import dtype_name, precision, quantisation_method
from harness.sampling.local.text import TextCodec
from harness.sampling.protocol import PromptText, Request, Session
from harness.sampling.style import choose_style

BACKEND = "transformers"


@dataclass(frozen=True, slots=True)
class LocalSource:
    origin: Origin
    style_reason: str
    codec: TextCodec
    device: str
    load: Callable[[], Any]
    batch_size: int | None

    def render(self, prompt: PromptText) -> str:
        return self.codec.decode(self.codec.encode(prompt))

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        return {"device": self.device}

    @contextmanager
    def open(self, sampling: Sampling) -> Iterator[Session]:
        # It imports transformers' model code, which a dry run or a finished one can do without.
        from harness.sampling.local.sampler import LocalSampler

        model = self.load()
        training = [module for module in model.modules() if module.training]
        model.eval()
        try:
            with prepacked(model):
                sampler = LocalSampler(model, self.codec, sampling, self.batch_size)
                yield Session(sampler, sampling.model_dump())
        finally:
            for module in training:
                module.training = True


def checkpoint_source(
    checkpoint: Checkpoint,
    *,
    device: str,
    style: Style | None = None,
    dtype: str | None = None,
    batch_size: int | None = None,
    trust_remote_code: bool = False,
) -> LocalSource:
    """The weights load only when the source is opened."""
    loader = CheckpointLoader(checkpoint, trust_remote_code)
    config, tokenizer = loader.config(), loader.tokenizer()
    codec = TextCodec(tokenizer, [*config_stops(config), loader.generation_stops()])
    # AWQ's kernels have no bfloat16, and transformers would change it unseen.
    stored = "float16" if quantisation_method(config) == "awq" else dtype_name(config.dtype)
    chosen_dtype = dtype or choose_dtype(device, stored)
    origin = Origin(
        model=checkpoint.name,
        backend=BACKEND,
        revision=checkpoint.revision,
        fingerprint=checkpoint.fingerprint,
        dtype=precision(chosen_dtype, config),
        base=checkpoint.stated_base(),
    )

    def load() -> Any:
        return loader.model(device, chosen_dtype, tokenizer)

    return styled_source(origin, style, codec, device, load, batch_size)


def styled_source(
    origin: Origin,
    style: Style | None,
    codec: TextCodec,
    device: str,
    load: Callable[[], Any],
    batch_size: int | None,
) -> LocalSource:
    choice = choose_style(
        origin.model,
        style,
        has_template=bool(codec.template),
        stops_at_end_of_turn=codec.stops_at_end_of_turn,
    )
    template_hash = content_hash(codec.template) if choice.style == "chat" else None
    styled = origin.model_copy(update={"style": choice.style, "chat_template_hash": template_hash})
    return LocalSource(styled, choice.reason, codec, device, load, batch_size)


def config_stops(config: Any) -> list[Any]:
    return [getattr(part, "eos_token_id", None) for part in (config, config.get_text_config())]
