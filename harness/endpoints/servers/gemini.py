"""Google's Gemini API, by its OpenAI-compatible routes."""

from typing import ClassVar

from harness.endpoints.servers.server import Fields, Server, Survey


class Gemini(Server):
    name = "gemini"
    hosts = ("generativelanguage.googleapis.com",)
    api_path = "/v1beta/openai"
    key_variable = "GEMINI_API_KEY"
    switches: ClassVar[Fields] = {}
    quiet: ClassVar[Fields] = {"reasoning_effort": "none"}
    less_quiet = ("minimal", "low")
    gives_logprobs = False

    async def detect(self, survey: Survey) -> bool:
        names = [str(entry.get("id")) for entry in survey.models]
        return survey.owned_by("google") and all(name.startswith("models/") for name in names)
