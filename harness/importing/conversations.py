"""The turns of a conversation, from a list of messages or from a chat template's text."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from harness.core.errors import HarnessError

Speaker = Literal["system", "user", "assistant", "tool"]

_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human", "prompter", "instruction", "input", "inst"], "user"),
    **dict.fromkeys(["assistant", "gpt", "chatgpt", "bing", "bard", "model", "bot"], "assistant"),
    **dict.fromkeys(["response", "/inst"], "assistant"),
    **dict.fromkeys(["tool", "function", "function_call", "observation", "ipython"], "tool"),
}
_TEXT_PARTS = ("text", "input_text", "output_text")
# For each chat template: what may precede its first turn, and a marker that captures the speaker.
_TEMPLATES = [
    (re.compile(rf"{before}\s*(?:{marker})", re.DOTALL), re.compile(marker))
    for before, marker in [
        (r"(?:<[^<>]*>)?", r"<\|im_start\|>(\w+)"),
        (r"(?:<[^<>]*>)?", r"<\|start_header_id\|>(\w+)<\|end_header_id\|>"),
        (r"(?:<[^<>]*>)?", r"<start_of_turn>(\w+)"),
        (r"(?:<[^<>]*>)?", r"<\|(system|user|assistant)\|>"),
        (r"(?:<[^<>]*>)?", r"\[(/?INST)\]"),
        (r"(?:Below is an instruction.{0,300}?)?", r"### (Instruction|Input|Response):"),
        ("", r"(?:### |\n\n|^)(Human|User|Assistant):"),
    ]
]
_TURN_END = re.compile(r"<\|(im_end|eot_id|end|endoftext)\|>|<end_of_turn>|</s>")


@dataclass(frozen=True, slots=True)
class Turn:
    speaker: Speaker
    text: str


def is_conversation(cell: Any) -> bool:
    first = cell[0] if isinstance(cell, list) and cell else cell
    return isinstance(first, dict) and ("role" in first or "from" in first)


def listed(cell: Any) -> Any:
    """A list, if a spreadsheet's cell spells one as JSON or as pandas writes it."""
    if isinstance(cell, str) and cell.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                # NumPy prints no commas, and Python would read the texts as one.
                if parse is json.loads or not re.search(r"""['"]\s+['"]""", cell):
                    return parse(cell)
    return cell


def turns(cell: Any, where: str) -> list[Turn]:
    """Messages with `role` and `content`, or with ShareGPT's `from` and `value`."""
    found = []
    for number, message in enumerate(cell if isinstance(cell, list) else [cell], 1):
        if not isinstance(message, dict):
            raise HarnessError(f"{where}: message {number} is not an object with a role.")
        role = str(message.get("role") or message.get("from")).strip()
        if role.lower() not in _SPEAKERS:
            raise HarnessError(
                f"{where}: message {number} has the role {role[:40]!r}. "
                "Call it system, user, assistant or tool."
            )
        text = content_text(message.get("content", message.get("value")))
        if message.get("tool_calls") and not text:
            found.append(Turn("tool", ""))
        elif text is None:
            raise HarnessError(f"{where}: message {number} has no text under `content`.")
        else:
            found.append(Turn(_SPEAKERS[role.lower()], text))
    return found


def content_text(content: Any) -> str | None:
    """Without images, and without reasoning that is kept in a part of its own."""
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        parts = (part for part in content if part.get("type", "text") in _TEXT_PARTS)
        return "\n".join(str(part.get("text") or "") for part in parts)
    return content if isinstance(content, str) else None


def templated_turns(text: str) -> list[Turn] | None:
    """The turns of a text that opens as a well-known chat template does."""
    marker = next((marker for opening, marker in _TEMPLATES if opening.match(text)), None)
    if marker is None:
        return None
    _, *pieces = marker.split(text)
    return [
        Turn(_SPEAKERS.get(role.lower(), "tool"), _TURN_END.split(said)[0].strip())
        for role, said in zip(pieces[::2], pieces[1::2], strict=True)
    ]
