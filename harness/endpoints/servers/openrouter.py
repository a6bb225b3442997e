"""OpenRouter, which spreads requests over providers unless one is pinned."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from harness.core.errors import HarnessError
from harness.core.records import storable
from harness.endpoints.dialect import OPENAI_API, Dialect, Reply
from harness.endpoints.failures import FailedAttempt
from harness.endpoints.prices import dearest
from harness.endpoints.servers.server import (
    Fields,
    ServedModel,
    Server,
    ServerFacts,
    Survey,
    entries,
    precision,
    published_prices,
)


def _read(body: Any) -> Reply:
    reply = OPENAI_API.read(body)
    routing = (body.get("openrouter_metadata") or {}).get("endpoints")
    offers = entries(routing, "available") if isinstance(routing, dict) else []
    chosen = [offer.get("provider") for offer in offers if offer.get("selected")]
    return replace(reply, served_by=storable(str(chosen[0]))) if any(chosen) else reply


class OpenRouter(Server):
    name = "openrouter"
    hosts = ("openrouter.ai",)
    api_path = "/api/v1"
    key_variable = "OPENROUTER_API_KEY"
    dialect = Dialect(OPENAI_API.write, _read)
    switches: ClassVar[Fields] = {"top_k": 0, "min_p": 0, "top_a": 0, "repetition_penalty": 1}
    quiet: ClassVar[Fields] = {"reasoning": {"effort": "none"}}
    less_quiet = ({"effort": "minimal"}, {"effort": "low"})
    # Asking for them would change which providers may answer.
    gives_logprobs = False
    headers: ClassVar[Mapping[str, str]] = {
        "X-OpenRouter-Cache": "false",
        "X-OpenRouter-Metadata": "enabled",
    }
    has_providers = True

    async def detect(self, survey: Survey) -> bool:
        return survey.lists("supported_parameters", "pricing")

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        found = await survey.facts(f"models/{served.model}/endpoints")
        offers = entries(found.get("data") or {}, "endpoints")
        if served.provider and offers:
            offers = _pinned(offers, served.provider, served.model)
            entry = offers[0]
        supported = entry.get("supported_parameters")
        stated = {precision(offer.get("quantization")) for offer in offers}
        return replace(
            served,
            dtype=stated.pop() if served.provider and len(stated) == 1 else None,
            prices=dearest([*filter(None, map(published_prices, [entry, *offers]))]),
            supported=frozenset(supported) if supported else None,
        )

    def fixed_fields(self, served: ServedModel) -> Fields:
        pinned = {"only": [served.provider], "allow_fallbacks": False} if served.provider else {}
        return {"provider": {**pinned, "require_parameters": True}}

    def refuses_a_field(self, failure: FailedAttempt) -> bool:
        """It says "not found" where no provider takes all the fields together."""
        return failure.refused or failure.status == 404

    def is_cached(self, headers: Mapping[str, str]) -> bool:
        return headers.get("X-OpenRouter-Cache-Status") == "HIT"


def _pinned(offers: list[ServerFacts], provider: str, model: str) -> list[ServerFacts]:
    tags = {str(offer.get("tag")): offer for offer in offers}
    matches = [tags[tag] for tag in tags if provider.lower() in (tag, tag.partition("/")[0])]
    if not matches:
        raise HarnessError(f"{provider!r} doesn't serve {model}. Name one of {', '.join(tags)}.")
    return matches
