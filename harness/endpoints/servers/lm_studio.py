"""LM Studio."""

from dataclasses import replace
from typing import ClassVar

from harness.endpoints.failures import NO_ROUTE
from harness.endpoints.servers.server import (
    NO_PENALTIES,
    Fields,
    ServedModel,
    Server,
    ServerFacts,
    Survey,
    entries,
    precision,
)

_MODELS = "/api/v0/models"


class LmStudio(Server):
    name = "lm studio"
    switches: ClassVar[Fields] = {"top_k": 0, "min_p": 0, "repeat_penalty": 1, **NO_PENALTIES}
    marks = ("LM Studio documents no field for min-p, so the model's own setting may apply.",)
    concurrency = 4

    async def detect(self, survey: Survey) -> bool:
        unknown = await survey.failure("/info")
        return bool(unknown and unknown.message.startswith(NO_ROUTE))

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        models = {each.get("id"): each for each in entries(await survey.facts(_MODELS), "data")}
        return replace(served, dtype=precision(models.get(served.model, {}).get("quantization")))
