"""Loading a checkpoint's parts through transformers, with its failures put in plain words."""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer

from harness.core.errors import HarnessError
from harness.core.hub import hub_or_cache, load_remedy
from harness.core.randomness import own_randomness
from harness.sampling.local.checkpoint import Checkpoint, spare_weights_remedy
from harness.sampling.local.checks import check_vocabulary, check_weights, is_either, probe_logits
from harness.sampling.local.hardware import is_out_of_memory
from harness.sampling.local.precision import quantisation_explained, quantisation_method
from harness.sampling.local.tensor_names import TORCH_WRAPPERS

log = logging.getLogger(__name__)

_VOCABULARY_FILES = ("tokenizer.json", "tokenizer.model", "tekken.json", "vocab.json", "vocab.txt")
_MOST_LAYERS = 1000
_UNWRAPPED = {rf"(?<!\w){wrapper}\.": "" for wrapper in TORCH_WRAPPERS}
# transformers would apply an adapter that lies in the folder, so it is sent to look elsewhere.
_NO_ADAPTER = {"subfolder": "no-adapter"}


@dataclass(frozen=True, slots=True)
class CheckpointLoader:
    checkpoint: Checkpoint
    trust_remote_code: bool

    def config(self) -> Any:
        config = self._load(AutoConfig, self.checkpoint.base or self.checkpoint)
        heads = config.architectures or [""]
        encoder = heads[0].endswith(("ForMaskedLM", "BertModel", "Classification"))
        if _auto_class(config) is None or encoder or config.is_encoder_decoder:
            raise HarnessError(
                f"{self.checkpoint.name} is a {heads[0] or config.model_type}, not a causal "
                "language model. Name one that AutoModelForCausalLM loads."
            )
        return config

    def parameters(self) -> int:
        """Counted on an empty model, so that no weights are fetched."""
        config = self.config()
        if getattr(config.get_text_config(), "num_hidden_layers", 0) > _MOST_LAYERS:
            raise HarnessError(f"{self.checkpoint.name} has over {_MOST_LAYERS:,} layers.")
        with self._explained(), torch.device("meta"):
            empty = _auto_class(config).from_config(
                config, trust_remote_code=self.trust_remote_code
            )
        return int(empty.num_parameters())

    def tokenizer(self) -> Any:
        holder = self._holder_of("tokenizer_config.json", *_VOCABULARY_FILES)
        tokenizer = self._tokenizer_of(holder)
        # A template may lie apart from the tokenizer, or have been left behind with the base.
        for checkpoint in filter(None, (self.checkpoint, self.checkpoint.base)):
            own = tokenizer.chat_template if checkpoint is holder else None
            if template := own or self._template_of(checkpoint):
                tokenizer.chat_template = template
                break
        return tokenizer

    def generation_stops(self) -> Any:
        """The one thing that is taken from generation_config.json."""
        holder = self._holder_of("generation_config.json")
        with self._explained():
            return holder.settings("generation_config.json").get("eos_token_id")

    @own_randomness(seed=0)
    def model(self, device: str, dtype: str, tokenizer: Any) -> Any:
        if self.checkpoint.base is None:
            model = self._whole_model(self.checkpoint, device, dtype)
        elif self.checkpoint.has_spare_weights:
            model = self._model_beside_weights(self.checkpoint.base, device, dtype, tokenizer)
        else:
            model = self._with_adapter(self._whole_model(self.checkpoint.base, device, dtype))
        check_vocabulary(self.checkpoint.name, model, tokenizer)
        return model

    def _whole_model(self, checkpoint: Checkpoint, device: str, dtype: str) -> Any:
        # An earlier model's hooks form cycles, and its memory would count as taken.
        gc.collect()
        torch.cuda.empty_cache()
        config = self._load(AutoConfig, checkpoint)
        with quantisation_explained(checkpoint.name, config):
            model, report = self._load(
                _auto_class(config),
                checkpoint,
                dtype=dtype,
                # "auto" spreads the layers evenly over every visible GPU.
                device_map="auto" if device == "cuda" else device,
                generation_config=transformers.GenerationConfig(),
                key_mapping=_UNWRAPPED,
                adapter_kwargs=_NO_ADAPTER,
                output_loading_info=True,
            )
        check_weights(checkpoint.name, model, report, quantised=bool(quantisation_method(config)))
        if device == "cuda" and {"cpu", "disk"} & {*getattr(model, "hf_device_map", {}).values()}:
            log.warning("The model doesn't fit on the GPUs, so sampling will be very slow.")
        return model

    def _with_adapter(self, model: Any) -> Any:
        from harness.sampling.local.adapter import with_adapter

        with self._explained(), hub_or_cache(self.checkpoint.name):
            return with_adapter(model, self.checkpoint)

    def _model_beside_weights(
        self, base: Checkpoint, device: str, dtype: str, tokenizer: Any
    ) -> Any:
        """Base plus adapter is what was meant, if the spare weights are the base's or the sum."""
        spare = probe_logits(self._whole_model(self.checkpoint, device, dtype), tokenizer)
        model = self._whole_model(base, device, dtype)
        before = probe_logits(model, tokenizer)
        if not is_either(spare, before, probe_logits(self._with_adapter(model), tokenizer)):
            raise HarnessError(
                f"{self.checkpoint.name} holds an adapter for {base.name}, and also whole weights "
                "that are neither that model nor the two merged. "
                + spare_weights_remedy(self.checkpoint)
            )
        return model

    def _tokenizer_of(self, holder: Checkpoint) -> Any:
        missing = HarnessError(
            f"{holder.name} has no tokenizer. Save the one that it was trained with into that "
            "folder, with AutoTokenizer.from_pretrained(BASE).save_pretrained(FOLDER)."
        )
        try:
            tokenizer = self._load(AutoTokenizer, holder, mistral_format=False)
        except HarnessError as error:
            if "trust-remote-code" in str(error) or any(map(holder.file, _VOCABULARY_FILES)):
                raise
            raise missing from error
        # With no vocabulary file, transformers may build an empty tokenizer rather than fail.
        if len(tokenizer) <= len(tokenizer.get_added_vocab()) + 1:
            raise missing
        return tokenizer

    def _template_of(self, checkpoint: Checkpoint) -> Any:
        with self._explained():
            if path := checkpoint.file("chat_template.jinja"):
                return path.read_text(encoding="utf-8")
            settings = map(checkpoint.settings, ("tokenizer_config.json", "chat_template.json"))
            found = next(filter(None, (each.get("chat_template") for each in settings)), None)
            if isinstance(found, list):
                return {each["name"]: each["template"] for each in found}
            return found

    def _holder_of(self, *filenames: str) -> Checkpoint:
        """An adapter's own file wins over its base model's."""
        own = self.checkpoint
        return own.base if own.base and not any(map(own.file, filenames)) else own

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
        except HarnessError:
            raise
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


def _auto_class(config: Any) -> Any:
    """A multimodal model with no text class of its own is loaded whole, and given only text."""
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or (
        "AutoModelForCausalLM" in getattr(config, "auto_map", {})
    ):
        return transformers.AutoModelForCausalLM
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return None
