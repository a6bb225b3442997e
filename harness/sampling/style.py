"""Deciding whether a model is asked as a base model or as a chat model."""

import re
from dataclasses import dataclass

from harness.core.errors import HarnessError
from harness.runs.records import Style
from harness.runs.run import short_name

_NAME_HINTS: dict[Style, set[str]] = {
    "chat": {"instruct", "instruction", "chat", "it", "assistant", "sft", "dpo", "grpo", "rlhf"},
    "base": {"base", "pt", "pretrain", "pretrained"},
}


@dataclass(frozen=True, slots=True)
class StyleChoice:
    style: Style
    reason: str


def style_in_name(model: str) -> Style | None:
    """What the name says. Tuned models often keep "base" in theirs, so a chat word wins."""
    words = set(re.findall(r"[a-z]+", short_name(model).lower()))
    return next((style for style, hints in _NAME_HINTS.items() if words & hints), None)


def choose_style(
    model: str, asked: Style | None, *, has_template: bool, stops_at_end_of_turn: bool
) -> StyleChoice:
    """Weigh the evidence: some base checkpoints ship a chat template that they never learnt."""
    named = style_in_name(model)
    if (asked or named) == "chat" and not has_template:
        raise HarnessError(
            f"{model} has no chat template, so it can't be asked as a chat model. Save the "
            "template with its tokenizer, or pass --style base to have it continue text."
        )
    if asked:
        return StyleChoice(asked, "as you asked")
    if not has_template:
        return StyleChoice("base", "it has no chat template")
    if named == "base" and not stops_at_end_of_turn:
        return StyleChoice("base", "its name says so, although it ships a chat template")
    if named == "chat":
        return StyleChoice("chat", "its name says so, and it has a chat template")
    if stops_at_end_of_turn and named is None:
        return StyleChoice("chat", "it has a chat template, and stops at that template's turn end")
    conflict = (
        "its name says base, but it stops where its chat template ends a turn"
        if named
        else "it has a chat template, but isn't set to stop where that ends a turn"
    )
    raise HarnessError(
        f"Cannot tell whether {model} is a base or a chat model: {conflict}. "
        "Pass --style base or --style chat, or --baseline-style if it is the baseline."
    )
