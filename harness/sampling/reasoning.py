"""Keeping a model's reasoning out of its answer."""

import re

_MARKERS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
}
_TRACE = re.compile(
    "|".join(
        # A template may have opened the trace, and the token limit may have cut it short.
        rf"\A.*{re.escape(close)}\s*|\s*{re.escape(opening)}.*\Z"
        for opening, close in _MARKERS.items()
    ),
    re.DOTALL,
)


def without_reasoning(text: str) -> str:
    # The search is slow, and most texts have no mark that could open or close a trace.
    return _TRACE.sub("", text) if "<" in text or "[" in text else text


def holds_reasoning(text: str) -> bool:
    """Templates that switch thinking off leave an empty trace behind, which doesn't count."""
    trace = text.replace(without_reasoning(text), "", 1)
    return bool(re.sub(r"<[^>]*>|\[/?THINK]", "", trace).strip())


def with_reasoning_closed(templated: str) -> str:
    """End the trace that a chat template forces open, so that the model answers at once."""
    for opening, close in _MARKERS.items():
        if templated.rstrip().endswith(opening):
            return f"{templated.rstrip()}\n\n{close}\n\n"
    if templated.endswith("<|start|>assistant"):
        return templated + "<|channel|>final<|message|>"
    return templated
