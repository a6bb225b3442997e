"""What a model is given."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


PromptText = str | tuple[Message, ...]
"""Text for a base model to continue, or a conversation for a chat model."""
