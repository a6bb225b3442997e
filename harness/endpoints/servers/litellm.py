"""LiteLLM's gateway, which passes a request on to a server that it doesn't name."""

from collections.abc import Mapping
from dataclasses import replace

from harness.endpoints.prices import Prices, dearest, listed_prices
from harness.endpoints.servers.server import (
    Fields,
    ServedModel,
    Server,
    ServerFacts,
    Survey,
    entries,
)


class LiteLlm(Server):
    name = "litellm"

    async def detect(self, survey: Survey) -> bool:
        return any("litellm_params" in each for each in await _deployments(survey))

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        behind = [d for d in await _deployments(survey) if d.get("model_name") == served.model]
        prices = [_prices(deployment.get("model_info") or {}) for deployment in behind]
        return replace(served, prices=dearest(prices))

    def fixed_fields(self, served: ServedModel) -> Fields:
        return {"cache": {"no-cache": True}}

    def is_cached(self, headers: Mapping[str, str]) -> bool:
        return "x-litellm-cache-key" in headers


async def _deployments(survey: Survey) -> list[ServerFacts]:
    return entries(await survey.facts("/model/info"), "data")


def _prices(info: ServerFacts) -> Prices | None:
    """It lists 0 for a model whose price it doesn't know."""
    listed = [info.get(f"{way}_cost_per_token") for way in ("input", "output")]
    return listed_prices(*listed) if any(listed) else None
