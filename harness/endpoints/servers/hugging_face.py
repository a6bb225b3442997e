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
        served = await super().describe(survey, served, entry)
        listed = [offer.get("pricing") or {} for offer in entries(entry, "providers")]
        offers = [listed_prices(at.get("input"), at.get("output"), tokens=1e6) for at in listed]
        return replace(served, prices=dearest([served.prices, *offers]))
