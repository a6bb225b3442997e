"""Loading a checkpoint's parts through transformers, with its failures put in plain words."""

import gc
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from harness.core.errors import HarnessError
from harness.core.hub import hub_or_cache, load_remedy
from harness.sampling.local.checkpoint import Checkpoint
from harness.sampling.local.hardware import is_out_of_memory

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CheckpointLoader:
    checkpoint: Checkpoint
    trust_remote_code: bool

    def config(self) -> Any:
        config = self._load(AutoConfig, self.checkpoint.base or self.checkpoint)
        causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or (
            "AutoModelForCausalLM" in getattr(config, "auto_map", {})
        )
        heads = config.architectures or [""]
        encoder = heads[0].endswith(("ForMaskedLM", "BertModel", "Classification"))
        if not causal or encoder or config.is_encoder_decoder:
            raise HarnessError(
                f"{self.checkpoint.name} is a {heads[0] or config.model_type}, not a causal "
                "language model. Name one that AutoModelForCausalLM loads."
            )
        return config

    def tokenizer(self) -> Any:
        holder = self._holder_of("tokenizer_config.json")
        tokenizer = self._load(AutoTokenizer, holder, mistral_format=False)
        # With no vocabulary file, transformers builds an empty tokenizer rather than fail.
        if len(tokenizer) <= len(tokenizer.get_added_vocab()) + 1:
            raise HarnessError(
                f"{holder.name} has no tokenizer. Save it there with tokenizer.save_pretrained."
            )
        return tokenizer

    def generation_stops(self) -> Any:
        """The one thing that is taken from generation_config.json."""
        holder = self._holder_of("generation_config.json")
        path = holder.file("generation_config.json")
        with self._explained():
            return json.loads(path.read_bytes()).get("eos_token_id") if path else None

    def model(self, device: str, dtype: str, vocabulary: int) -> Any:
        # An earlier model's hooks form cycles, and its memory would count as taken.
        gc.collect()
        torch.cuda.empty_cache()
        base = self.checkpoint.base
        model, report = self._load(
            AutoModelForCausalLM,
            base or self.checkpoint,
            dtype=dtype,
            # "auto" spreads the layers evenly over every visible GPU.
            device_map="auto" if device == "cuda" else device,
            generation_config=transformers.GenerationConfig(),
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise HarnessError(
                f"{self.checkpoint.name} lacks weights such as {min(report['missing_keys'])}, "
                "which would be left random. Save the whole model again."
            )
        if device == "cuda" and {"cpu", "disk"} & {*getattr(model, "hf_device_map", {}).values()}:
            log.warning("The model doesn't fit on the GPUs, so sampling will be very slow.")
        return self._with_adapter(model, vocabulary) if base else model

    def _with_adapter(self, model: Any, vocabulary: int) -> Any:
        from peft import PeftModel

        if vocabulary > model.get_input_embeddings().num_embeddings:
            model.resize_token_embeddings(vocabulary, mean_resizing=False)
        with self._explained(), hub_or_cache(self.checkpoint.name):
            adapted = PeftModel.from_pretrained(
                model, self.checkpoint.name, revision=self.checkpoint.revision
            )
        return adapted_model(adapted)

    def _holder_of(self, filename: str) -> Checkpoint:
        """An adapter's own file wins over its base model's."""
        own = self.checkpoint
        return own.base if own.base and not own.file(filename) else own

    def _load(self, auto_class: Any, checkpoint: Checkpoint, **options: Any) -> Any:
        with self._explained(), hub_or_cache(checkpoint.name):
            return auto_class.from_pretrained(
                checkpoint.name,
                revision=checkpoint.revision,
                trust_remote_code=self.trust_remote_code,
                **options,
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        name = self.checkpoint.name
        try:
            yield
        except Exception as error:  # Each reader of a damaged file raises an error of its own.
            if "trust_remote_code" in str(error):
                raise HarnessError(
                    f"{name} only loads by running code that comes with it. "
                    "If you trust that code, pass --trust-remote-code."
                ) from error
            remedy = (
                "Pass --dtype bfloat16, or serve it elsewhere and pass --endpoint."
                if is_out_of_memory(error)
                else "Check that its files are whole and that transformers is recent enough."
            )
            said = repr(error) if isinstance(error, LookupError) else str(error)
            cause = said.strip().partition("\n")[0].rstrip(".")
            raise HarnessError(
                f"Cannot load {name}: {cause}. {load_remedy(error, remedy)}"
            ) from error


def adapted_model(model: Any) -> Any:
    """The transformers model inside a PEFT wrapper, with the adapter's layers still in it."""
    if not hasattr(model, "active_peft_config"):
        return model
    if model.active_peft_config.is_prompt_learning:
        raise HarnessError(
            "Prompt-tuning and prefix-tuning adapters can't be sampled locally, as they change "
            "the input and not the weights. Serve the model and pass --endpoint."
        )
    return model.get_base_model()
