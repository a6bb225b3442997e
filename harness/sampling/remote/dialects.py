"""The wire formats: where a prompt and its settings go, and how a reply is read."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from harness.core.records import storable
from harness.endpoints.failures import Failure
from harness.runs.records import Finish
from harness.sampling.protocol import PromptText

Body = dict[str, Any]

_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(["stop", "eos", "eos_token", "stop_sequence", "end_turn"], "stop"),
    **dict.fromkeys(["length", "max_tokens", "model_length"], "length"),
    "content_filter": "filtered",
}
_ENDS_IN_A_LOOP = re.compile(r"(.{1,20}?)\1{25,}\s*\Z", re.DOTALL)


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


@dataclass(frozen=True, slots=True)
class Dialect:
    write: Callable[[str, PromptText, Body], tuple[str, Body]]
    """From a model's name, a prompt and settings to a route and a body."""
    read: Callable[[Any], Reply]


def _write_openai(model: str, prompt: PromptText, settings: Body) -> tuple[str, Body]:
    if isinstance(prompt, str):
        return "completions", {"model": model, "prompt": prompt, **settings}
    return "chat/completions", {"model": model, "messages": [*map(asdict, prompt)], **settings}


def _read_openai(body: Any) -> Reply:
    choice = min(body["choices"], key=lambda choice: choice.get("index") or 0)
    reason = choice.get("finish_reason")
    message = choice.get("message") or {"content": choice["text"]}
    text = message.get("content") or message.get("refusal") or ""
    trace = message.get("reasoning") or message.get("reasoning_content") or ""
    if isinstance(text, list):
        trace = trace or "".join(str(part.get("thinking", "")) for part in text)
        text = "".join(part["text"] for part in text if part["type"] == "text")
    if choice.get("error") or reason in ("error", "abort") or not (text or reason):
        raise Failure(f"generation broke off ({choice.get('error') or reason})")
    usage = body.get("usage") or {}
    served_by = body.get("provider") or body.get("system_fingerprint")
    return Reply(
        text=storable(text),
        finish="filtered" if message.get("refusal") else _FINISHES.get(reason),
        trace=str(trace),
        prompt_tokens=_count(usage, "prompt_tokens"),
        tokens=_count(usage, "completion_tokens"),
        reasoning_tokens=_count(
            usage.get("completion_tokens_details") or usage, "reasoning_tokens"
        ),
        cost=None if usage.get("cost") is None else float(usage["cost"]),
        served_by=storable(str(served_by)) if served_by else None,
    )


def _write_tgi(model: str, prompt: PromptText, settings: Body) -> tuple[str, Body]:
    # A top-p of 1 is an error there, and is what leaving it out means.
    settings = {name: value for name, value in settings.items() if (name, value) != ("top_p", 1)}
    if not isinstance(prompt, str):
        return _write_openai(model, prompt, settings)
    settings["max_new_tokens"] = settings.pop("max_tokens")
    fixed = {"do_sample": True, "details": True, "return_full_text": False}
    return "/generate", {"inputs": prompt, "parameters": settings | fixed}


def _read_tgi(body: Any) -> Reply:
    if "choices" in body:
        return _read_openai(body)
    details = body["details"]
    return Reply(
        text=storable(body["generated_text"]),
        finish=_FINISHES.get(details["finish_reason"]),
        tokens=_count(details, "generated_tokens"),
    )


def _write_ollama(model: str, prompt: PromptText, settings: Body) -> tuple[str, Body]:
    """Its /v1 routes drop top-k, and put even plain text through the chat template."""
    options = dict(settings)
    body = {"model": model, "stream": False, "options": options}
    if "think" in options:
        body["think"] = options.pop("think")
    if isinstance(prompt, str):
        return "/api/generate", body | {"prompt": prompt, "raw": True}
    return "/api/chat", body | {"messages": [*map(asdict, prompt)]}


def _read_ollama(body: Any) -> Reply:
    message = body.get("message") or {"content": body["response"], "thinking": body.get("thinking")}
    text = storable(message["content"])
    # Ollama ends a generation that loops. That is the model's answer, and its seed repeats it.
    if not (body["done"] or _ENDS_IN_A_LOOP.search(text)):
        raise Failure("generation broke off")
    return Reply(
        text=text,
        finish=_FINISHES.get(body.get("done_reason")) if body["done"] else "length",
        trace=message.get("thinking") or "",
        prompt_tokens=_count(body, "prompt_eval_count"),
        tokens=_count(body, "eval_count"),
    )


def _write_transformers(model: str, prompt: PromptText, settings: Body) -> tuple[str, Body]:
    config = {"generation_config": json.dumps(settings["generation_config"])}
    return _write_openai(model, prompt, settings | config)


def _count(counts: Body, name: str) -> int | None:
    return None if counts.get(name) is None else int(counts[name])


OPENAI_API = Dialect(_write_openai, _read_openai)
TGI_API = Dialect(_write_tgi, _read_tgi)
OLLAMA_API = Dialect(_write_ollama, _read_ollama)
TRANSFORMERS_API = Dialect(_write_transformers, _read_openai)
