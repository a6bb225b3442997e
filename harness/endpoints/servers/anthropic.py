"""Anthropic's API, by its OpenAI-compatible routes."""

from collections.abc import Mapping
from typing import ClassVar

from harness.endpoints.servers.server import Fields, Server, ServerFacts, Survey


class Anthropic(Server):
    name = "anthropic"
    hosts = ("api.anthropic.com",)
    api_path = "/v1"
    key_variable = "ANTHROPIC_API_KEY"
    # Its list of models doesn't take the key as a Bearer token.
    key_headers: ClassVar[Mapping[str, str]] = {
        **Server.key_headers,
        "x-api-key": "{key}",
        "anthropic-version": "2023-06-01",
    }
    switches: ClassVar[Fields] = {}
    quiet: ClassVar[Fields] = {}
    gives_logprobs = False

    async def detect(self, survey: Survey) -> bool:
        return survey.lists("display_name", "created_at", "type")

    def is_other_name(self, model: str, name: str, entry: ServerFacts) -> bool:
        """It lists dated snapshots, and answers to their names without the date."""
        return name.startswith(f"{model}-") and name.removeprefix(f"{model}-").isdigit()
