"""Putting a PEFT adapter on its base model, with each of its tensors used exactly once.

PEFT alone skips a tensor whose name it doesn't know, which would leave the base model's answers.
"""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from peft import PeftConfig, PeftModel, load_peft_weights
from peft.utils import WEIGHTS_NAME
from torch import Tensor

from harness.core.errors import HarnessError
from harness.sampling.local.checkpoint import ADAPTER_CONFIG, Checkpoint
from harness.sampling.local.tensor_names import ModelNames, serves_text

Tensors = dict[str, Tensor]

_PREFIX = "base_model.model."
_TABLE_ENDINGS = (".weight", ".base_layer.weight", ".token_adapter.base_layer.weight")
_OTHER_BASE = (
    f"Check that base_model_name_or_path in its {ADAPTER_CONFIG} is the model it was trained on"
)


class _ReportingPeftModel(PeftModel):  # type: ignore[misc]
    """Keeps the list of stray and missing tensors that `from_pretrained` throws away."""

    def load_adapter(self, *arguments: Any, **options: Any) -> Any:
        self.loading_report = super().load_adapter(*arguments, **options)
        return self.loading_report


def with_adapter(model: Any, adapter: Checkpoint) -> Any:
    """Changes `model` in place, and returns it."""
    config = PeftConfig.from_pretrained(adapter.name, revision=adapter.revision)
    _check_samplable(config)
    stored = load_peft_weights(adapter.name, device="cpu", revision=adapter.revision)
    stored = {name: tensor for name, tensor in stored.items() if serves_text(name)}
    names = ModelNames(model, stored)
    tensors = _renamed(stored, names, adapter.name)
    _retarget(config, stored, names)
    added = _fit_embeddings(model, tensors, config)
    # Any other task would have PEFT choose the wrapper's class itself.
    config.task_type = None
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        torch.save({_PREFIX + name: tensors[name] for name in tensors}, Path(folder, WEIGHTS_NAME))
        try:
            adapted = _ReportingPeftModel.from_pretrained(
                model, folder, config=config, key_mapping={}, strict_adapter_check="ignore"
            )
        except KeyError as error:
            raise _lacking(adapter, error.args) from error
        except (RuntimeError, ValueError) as error:
            if misfit := re.search(
                r"size mismatch for \S+\w|Target modules .* not found", str(error)
            ):
                cause = misfit[0].replace(_PREFIX, "")
                raise HarnessError(
                    f"The weights of {adapter.name} don't fit its base model: {cause}. "
                    f"{_OTHER_BASE}."
                ) from error
            raise
    if stray := adapted.loading_report.unexpected_keys:
        raise HarnessError(
            f"{adapter.name} has weights with no place in its base model, such as "
            f"{min(stray).removeprefix(_PREFIX)}, so it would be applied only in part. "
            f"{_OTHER_BASE}, and that target_modules lists the layers that were trained."
        )
    if missing := [name for name in adapted.loading_report.missing_keys if serves_text(name)]:
        raise _lacking(adapter, missing)
    if added and not _are_set(model, added):
        raise HarnessError(
            f"{adapter.name} adds {len(added)} tokens to its base model, but lacks their "
            "embedding weights. Save it again with save_embedding_layers=True."
        )
    return model


def adapted_model(model: Any) -> Any:
    """The transformers model inside a PEFT wrapper, with the adapter's layers still in it."""
    if not hasattr(model, "active_peft_config"):
        return model
    _check_samplable(model.active_peft_config)
    return model.get_base_model()


def _check_samplable(config: Any) -> None:
    """We run the layers without PEFT's wrapper, which these kinds of adapter need."""
    if config.is_prompt_learning:
        raise HarnessError(
            "Prompt-tuning and prefix-tuning adapters can't be sampled locally, as they change "
            "the input and not the weights. Serve the model and pass --endpoint."
        )
    if config.peft_type == "XLORA" or getattr(config, "alora_invocation_tokens", None):
        raise HarnessError(
            "X-LoRA and activated LoRA adapters can't be sampled locally, as they are switched "
            "on token by token. Serve the model and pass --endpoint."
        )


def _lacking(adapter: Checkpoint, names: Iterable[str]) -> HarnessError:
    return HarnessError(
        f"{adapter.name} lacks weights that its {ADAPTER_CONFIG} calls for, such as "
        f"{min(names).removeprefix(_PREFIX)}. {_OTHER_BASE}, or save the adapter again."
    )


def _renamed(stored: Tensors, names: ModelNames, adapter: str) -> Tensors:
    if not stored or any(tensor.shape == (0,) for tensor in stored.values()):
        raise HarnessError(
            f"{adapter} holds no weights for the text model, or empty ones. If it was trained "
            "with DeepSpeed or FSDP, gather the weights from all processes and save it again."
        )
    tensors: Tensors = {}
    for name, tensor in stored.items():
        first = tensors.setdefault(names.own(name), tensor)
        if first is not tensor and not torch.equal(first, tensor):
            raise HarnessError(
                f"{adapter} holds two different weights for {names.own(name)}. "
                "Save one adapter alone, with save_pretrained."
            )
    return tensors


def _retarget(config: Any, stored: Tensors, names: ModelNames) -> None:
    """The settings name layers too, as they were called in training."""
    layers = {
        name.partition(".lora_")[0].removeprefix(_PREFIX) for name in stored if ".lora_" in name
    }
    moved = any(names.own(layer) != layer for layer in layers)
    for setting in ("target_modules", "exclude_modules", "modules_to_save", "target_parameters"):
        listed = getattr(config, setting, None)
        if isinstance(listed, list | set):
            own = (names.own_target(name) for name in listed if serves_text(name))
            setattr(config, setting, type(listed)(own))
    if moved and isinstance(config.target_modules, str):
        config.target_modules = set(map(names.own, layers))
        config.exclude_modules = None
    for setting in ("rank_pattern", "alpha_pattern"):
        if moved and (patterns := getattr(config, setting, None)):
            # The first pattern that matches counts, so the earlier ones are written last.
            exact = {
                names.own(layer): value
                for pattern, value in reversed(patterns.items())
                for layer in layers
                if re.fullmatch(rf"(.*\.)?({pattern})", layer)
            }
            setattr(config, setting, exact)


def _fit_embeddings(model: Any, tensors: Tensors, config: Any) -> range:
    """Give the model as many tokens as it had in training. Returns the ids of the new ones."""
    paths = {module: name for name, module in model.named_modules()}
    inputs, outputs = paths[model.get_input_embeddings()], paths[model.get_output_embeddings()]
    tables = [
        next((tensors[path + end] for end in _TABLE_ENDINGS if path + end in tensors), None)
        for path in (inputs, outputs)
    ]
    # PEFT saves the trained tokens of tied tables twice, and reads them once.
    trained, copy = (f"{path}.token_adapter.trainable_tokens_delta" for path in (inputs, outputs))
    tied = model.get_input_embeddings().weight is model.get_output_embeddings().weight
    if tied and {trained, copy} <= set(tensors) and torch.equal(tensors[trained], tensors[copy]):
        del tensors[copy]
    axes = {f"{inputs}.lora_embedding_A": 1, f"{outputs}.lora_B.weight": 0}
    sizes = [len(table) for table in tables if table is not None]
    sizes += [tensors[name].shape[axis] for name, axis in axes.items() if name in tensors]
    before = len(model.get_input_embeddings().weight)
    size = sizes[0] if sizes else max([before, *(token + 1 for token in _trained_tokens(config))])
    if size != before:
        model.resize_token_embeddings(size, mean_resizing=False)
        for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
            layer.weight.data[before:] = torch.nan
    if tables[0] is not None and tables[1] is not None and not torch.equal(tables[0], tables[1]):
        # Were the two tied, one table would overwrite the other.
        head = model.get_output_embeddings()
        head.weight = torch.nn.Parameter(head.weight.detach().clone())
    return range(before, size)


def _trained_tokens(config: Any) -> list[int]:
    listed = getattr(config, "trainable_token_indices", None) or getattr(
        config, "token_indices", []
    )
    groups = listed.values() if isinstance(listed, dict) else [listed]
    return [token for group in groups for token in group]


@torch.no_grad()
def _are_set(model: Any, tokens: range) -> bool:
    """New rows start as NaN, so one that the adapter left alone shows in the logits."""
    logits = model(input_ids=torch.tensor(tokens, device=model.device)[:, None]).logits
    return bool(logits.isfinite().all())
