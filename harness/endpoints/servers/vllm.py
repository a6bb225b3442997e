"""vLLM."""

from dataclasses import replace
from typing import ClassVar

from harness.core.records import content_hash
from harness.endpoints.servers.server import (
    NO_CUTS,
    NO_PENALTIES,
    Fields,
    SelfHosted,
    ServedModel,
    ServerFacts,
    Survey,
)


class Vllm(SelfHosted):
    name = "vllm"
    switches: ClassVar[Fields] = {**NO_CUTS, **NO_PENALTIES, "watermarking": False}
    template_route: ClassVar[str | None] = "/tokenize"

    async def detect(self, survey: Survey) -> bool:
        return survey.owned_by("vllm")

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        """It says which path stands behind a served name, but not what is in it."""
        renamed = entry.get("root") not in (None, served.model)
        served = await super().describe(survey, served, entry)
        return replace(served, fingerprint=content_hash(entry["root"]) if renamed else None)
