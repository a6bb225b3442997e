"""A wire format: where a prompt and its settings go, and how a reply is read."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from harness.core.messages import PromptText
from harness.core.records import storable
from harness.endpoints.failures import FailedAttempt
from harness.runs.records import Finish

Body = dict[str, Any]

FINISHES: dict[str, Finish] = {
    **dict.fromkeys(["stop", "eos", "eos_token", "stop_sequence", "end_turn"], "stop"),
    **dict.fromkeys(["length", "max_tokens", "model_length"], "length"),
    "content_filter": "filtered",
}


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    finish: Finish | None
    trace: str = ""
    """Reasoning that the server kept apart from the text."""
    prompt_tokens: int | None = None
    tokens: int | None = None
    """All that were generated, reasoning included."""
    reasoning_tokens: int | None = None
    cost: float | None = None
    served_by: str | None = None
    model: str | None = None
    """The name in the reply, which on a hosted API is that of a dated snapshot."""
    logprobs: tuple[tuple[str, float], ...] = ()
    """Each token with its log probability, where the server gives them."""


@dataclass(frozen=True, slots=True)
class Dialect:
    write: Callable[[str, PromptText, Body], tuple[str, Body]]
    """From a model's name, a prompt and settings to a route and a body."""
    read: Callable[[Any], Reply]


def count(counts: Body, name: str) -> int | None:
    return None if counts.get(name) is None else int(counts[name])


def _write(model: str, prompt: PromptText, settings: Body) -> tuple[str, Body]:
    if isinstance(prompt, str):
        return "completions", {"model": model, "prompt": prompt, **settings}
    return "chat/completions", {"model": model, "messages": [*map(asdict, prompt)], **settings}


def _read(body: Any) -> Reply:
    choice = min(body["choices"], key=lambda choice: choice.get("index") or 0)
    reason = choice.get("finish_reason")
    # A filtered choice may hold neither a message nor a text.
    plain = {"text": ""} | choice if reason == "content_filter" else choice
    message = choice.get("message") or {"content": plain["text"]}
    text = message.get("content") or message.get("refusal") or ""
    trace = message.get("reasoning") or message.get("reasoning_content") or ""
    if isinstance(text, list):
        trace = trace or "".join(str(part.get("thinking", "")) for part in text)
        text = "".join(part["text"] for part in text if part["type"] == "text")
    if choice.get("error") or reason in ("error", "abort") or not (text or reason):
        raise FailedAttempt(f"generation broke off ({choice.get('error') or reason})")
    usage = body.get("usage") or {}
    tokens, reasoning_tokens = _generated(usage)
    served_by = body.get("provider") or body.get("system_fingerprint")
    return Reply(
        text=storable(text),
        finish="filtered" if message.get("refusal") else FINISHES.get(reason),
        trace=str(trace),
        prompt_tokens=count(usage, "prompt_tokens"),
        tokens=tokens,
        reasoning_tokens=reasoning_tokens,
        cost=None if usage.get("cost") is None else float(usage["cost"]),
        served_by=storable(str(served_by)) if served_by else None,
        model=str(body["model"]) if body.get("model") else None,
        logprobs=_logprobs(choice.get("logprobs") or {}),
    )


def _generated(usage: Body) -> tuple[int | None, int | None]:
    """All tokens, and those of reasoning. Some providers count reasoning only in the total."""
    tokens, prompt, total = (
        count(usage, f"{part}_tokens") for part in ("completion", "prompt", "total")
    )
    if prompt and total and tokens is not None and total > prompt + tokens:
        return total - prompt, total - prompt - tokens
    return tokens, count(usage.get("completion_tokens_details") or usage, "reasoning_tokens")


def _logprobs(given: Body) -> tuple[tuple[str, float], ...]:
    pairs = [(each["token"], each["logprob"]) for each in given.get("content") or ()]
    pairs += zip(given.get("tokens") or (), given.get("token_logprobs") or (), strict=False)
    return tuple((storable(str(token)), float(log)) for token, log in pairs if log is not None)


OPENAI_API = Dialect(_write, _read)
