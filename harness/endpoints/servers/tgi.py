"""Hugging Face's Text Generation Inference."""

import re
from dataclasses import replace
from typing import Any, ClassVar

from harness.core.messages import PromptText
from harness.core.records import storable
from harness.endpoints.dialect import FINISHES, OPENAI_API, Body, Dialect, Reply, count
from harness.endpoints.servers.server import (
    Fields,
    SelfHosted,
    ServedModel,
    ServerFacts,
    Survey,
    is_same_file,
    precision,
)

_BUILD = re.compile(r"\d+\.\d+\.\d+(-dev\d+)?-(native|sha-\w+)")


def _write(model: str, prompt: PromptText, settings: Body) -> tuple[str, Body]:
    # A top-p of 1 is an error there, and is what leaving it out means.
    settings = {name: value for name, value in settings.items() if (name, value) != ("top_p", 1)}
    if not isinstance(prompt, str):
        return OPENAI_API.write(model, prompt, settings)
    settings["max_new_tokens"] = settings.pop("max_tokens")
    settings.pop("logprobs", None)  # TGI gives log probabilities in its details.
    fixed = {"do_sample": True, "details": True, "return_full_text": False}
    return "/generate", {"inputs": prompt, "parameters": settings | fixed}


def _read(body: Any) -> Reply:
    if "choices" in body:
        return OPENAI_API.read(body)
    details = body["details"]
    scored = [token for token in details.get("tokens") or () if token["logprob"] is not None]
    return Reply(
        text=storable(body["generated_text"]),
        finish=FINISHES.get(details["finish_reason"]),
        tokens=count(details, "generated_tokens"),
        logprobs=tuple((str(token["id"]), float(token["logprob"])) for token in scored),
    )


class Tgi(SelfHosted):
    name = "tgi"
    dialect = Dialect(_write, _read)
    # Its chat route turns a presence penalty of 0 into a repetition penalty of 2, and top-k 0 is
    # an error. Left out, both are off.
    switches: ClassVar[Fields] = {}
    quiet: ClassVar[Fields] = {}
    template_route = "/chat_tokenize"
    # Each join restarts every running request's random generator, so its noise repeats.
    joins_metric = "tgi_batch_concat"

    async def detect(self, survey: Survey) -> bool:
        return (await survey.facts("/info")).get("router") == "text-generation-router"

    def wrote(self, reply: Reply) -> bool:
        return bool(_BUILD.fullmatch(reply.served_by or ""))

    async def listed(self, survey: Survey) -> dict[str, ServerFacts]:
        info = await survey.facts("/info")
        return {info["model_id"]: info}

    def is_other_name(self, model: str, name: str, entry: ServerFacts) -> bool:
        return is_same_file(model, name)

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        return replace(
            served,
            revision=entry.get("model_sha"),
            has_digest=bool(entry.get("model_sha")),
            dtype=precision(entry.get("model_dtype")),
        )
