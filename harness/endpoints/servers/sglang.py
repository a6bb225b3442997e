"""SGLang."""

from dataclasses import replace
from typing import ClassVar

from harness.endpoints.servers.server import (
    NO_CUTS,
    NO_PENALTIES,
    Fields,
    ServedModel,
    ServerFacts,
    Survey,
    precision,
)
from harness.endpoints.servers.vllm import Vllm


class SgLang(Vllm):
    name = "sglang"
    switches: ClassVar[Fields] = {**NO_CUTS, **NO_PENALTIES, "watermark": {"enabled": False}}
    template_route = None

    async def detect(self, survey: Survey) -> bool:
        return survey.owned_by("sglang")

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        launch = await survey.facts("/server_info")
        served = await super().describe(survey, served, entry)
        return replace(served, dtype=precision(launch.get("quantization") or launch.get("dtype")))
