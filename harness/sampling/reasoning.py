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
    return _TRACE.sub("", text)


def with_reasoning_closed(templated: str) -> str:
    """End the trace that a chat template forces open, so that the model answers at once."""
    for opening, close in _MARKERS.items():
        if templated.rstrip().endswith(opening):
            return f"{templated.rstrip()}\n\n{close}\n\n"
    if templated.endswith("<|start|>assistant"):
        return templated + "<|channel|>final<|message|>"
    return templated
