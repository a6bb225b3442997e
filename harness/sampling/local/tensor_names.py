"""Matching the names that tensors had in training to those of the model that we load."""

import re
from collections.abc import Collection
from typing import Any

TORCH_WRAPPERS = ("module", "_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module")
"""What data parallelism, compiling, gradient checkpointing and FSDP put into a name."""
_PEFT_WRAPPERS = ("base_model", "modules_to_save", "default")
# These come and go between a multimodal class and its text class, and between releases.
_HOLDERS = ("model", "language_model", "text_model")
_NOT_TEXT = re.compile(r"vision|visual|image|audio|multi_modal|mm_projector|connector|merger")


def serves_text(name: str) -> bool:
    """False for the parts of a multimodal model that no text passes through."""
    return not _NOT_TEXT.search(name)


class ModelNames:
    def __init__(self, model: Any, stored: Collection[str]) -> None:
        self._ignored = {*TORCH_WRAPPERS, *_PEFT_WRAPPERS, *_HOLDERS, model.base_model_prefix}
        self._modules = {self._core(name): name for name, _ in model.named_modules()}
        # Any other wrapper shows as a first word that all the names share and the model lacks.
        known = {word for core in self._modules for word in core}
        for words in zip(*map(self._core, stored), strict=False):
            if len(set(words)) > 1 or words[0] in known:
                break
            self._ignored.add(words[0])

    def own(self, name: str) -> str:
        """The model's name for a tensor or layer, or the same name if it has no such part."""
        core = self._core(name)
        for end in range(len(core), 0, -1):
            if module := self._modules.get(core[:end]):
                return ".".join([module, *core[end:]])
        return name

    def own_target(self, name: str) -> str:
        """An ending alone, such as q_proj or norm, stands for every layer that has it."""
        return name if self._core(name) == tuple(name.split(".")) else self.own(name)

    def _core(self, name: str) -> tuple[str, ...]:
        return tuple(word for word in name.split(".") if word not in self._ignored)
