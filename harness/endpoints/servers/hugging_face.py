"""Hugging Face's router. A dedicated endpoint is recognised as the server that it runs."""

from dataclasses import replace

from harness.endpoints.prices import dearest, listed_prices
from harness.endpoints.servers.server import ServedModel, Server, ServerFacts, Survey, entries


class HuggingFace(Server):
    name = "hugging face"
    hosts = ("router.huggingface.co",)
    key_variable = "HF_TOKEN"

    async def detect(self, survey: Survey) -> bool:
        return survey.lists("providers")

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        offers = entries(entry, "providers")
        pinned = [offer for offer in offers if served.model.endswith(f":{offer.get('provider')}")]
        listed = [offer.get("pricing") or {} for offer in pinned or offers]
        prices = [listed_prices(at.get("input"), at.get("output"), tokens=1e6) for at in listed]
        return replace(served, prices=dearest(prices))
