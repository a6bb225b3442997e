"""Ollama, by its own routes: those under /v1 drop top-k, and template even plain text."""

import re
from dataclasses import asdict, replace
from typing import Any, ClassVar

from harness.core.messages import PromptText
from harness.core.records import storable
from harness.endpoints.dialect import FINISHES, Body, Dialect, Reply, count
from harness.endpoints.failures import FailedAttempt
from harness.endpoints.servers.server import (
    NO_PENALTIES,
    Fields,
    SelfHosted,
    ServedModel,
    ServerFacts,
    Survey,
    entries,
    precision,
)

_ENDS_IN_A_LOOP = re.compile(r"(.{1,20}?)\1{25,}\s*\Z", re.DOTALL)


def _write(model: str, prompt: PromptText, settings: Body) -> tuple[str, Body]:
    options = dict(settings)
    body = {"model": model, "stream": False, "options": options}
    if "think" in options:
        body["think"] = options.pop("think")
    if isinstance(prompt, str):
        return "/api/generate", body | {"prompt": prompt, "raw": True}
    return "/api/chat", body | {"messages": [*map(asdict, prompt)]}


def _read(body: Any) -> Reply:
    message = body.get("message") or {"content": body["response"], "thinking": body.get("thinking")}
    text = storable(message["content"])
    # Ollama ends a generation that loops. That is the model's answer, and its seed repeats it.
    if not (body["done"] or _ENDS_IN_A_LOOP.search(text)):
        raise FailedAttempt("generation broke off")
    return Reply(
        text=text,
        finish=FINISHES.get(body.get("done_reason")) if body["done"] else "length",
        trace=message.get("thinking") or "",
        prompt_tokens=count(body, "prompt_eval_count"),
        tokens=count(body, "eval_count"),
    )


class Ollama(SelfHosted):
    name = "ollama"
    dialect = Dialect(_write, _read)
    switches: ClassVar[Fields] = {
        "top_k": 0,
        "min_p": 0,
        "typical_p": 1,
        "repeat_penalty": 1,
        **NO_PENALTIES,
    }
    quiet: ClassVar[Fields] = {"think": False}
    less_quiet = ("low",)
    limit_field = "num_predict"
    gives_logprobs = False
    concurrency = 8

    async def detect(self, survey: Survey) -> bool:
        # Other programs have an /api/version too.
        has_version = "version" in await survey.facts("/api/version")
        return has_version and "models" in await survey.facts("/api/tags")

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        tags = entries(await survey.facts("/api/tags"), "models")
        shown = await survey.facts("/api/show", {"model": served.model})
        names = (served.model, f"{served.model}:latest")
        tag = next((tag for tag in tags if tag.get("name") in names), {})
        # A built-in renderer stands in for the template of newer models.
        has_renderer = "RENDERER" in shown.get("modelfile", "")
        bare = shown.get("template") == "{{ .Prompt }}" and not has_renderer
        return replace(
            served,
            fingerprint=str(tag.get("digest", ""))[:16] or None,
            has_digest=bool(tag.get("digest")),
            dtype=precision((tag.get("details") or {}).get("quantization_level")),
            has_template=False if bare else None,
            named_as_base="text" in served.model.partition(":")[2].split("-"),
        )
