"""OpenAI's models on Azure, where a model goes by the name of its deployment."""

from collections.abc import Mapping
from typing import ClassVar

from harness.endpoints.servers.openai import OpenAi
from harness.endpoints.servers.server import ServerFacts, Survey


class Azure(OpenAi):
    name = "azure"
    hosts = ("*.openai.azure.com", "*.cognitiveservices.azure.com")
    api_path = "/openai/v1"
    # Any customer can own such a host.
    key_variable = None
    key_headers: ClassVar[Mapping[str, str]] = {"api-key": "{key}"}

    async def detect(self, survey: Survey) -> bool:
        return bool(_deployment(survey)) or survey.lists("capabilities", "lifecycle_status")

    async def listed(self, survey: Survey) -> dict[str, ServerFacts]:
        """Azure's own list shows the models that could be deployed, and not those that are."""
        return {name: {}} if (name := _deployment(survey)) else {}


def _deployment(survey: Survey) -> str:
    return survey.api_path.partition("/openai/deployments/")[2]
