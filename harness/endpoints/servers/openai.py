"""OpenAI's API."""

from typing import ClassVar

from harness.endpoints.servers.server import Fields, Server


class OpenAi(Server):
    name = "openai"
    hosts: ClassVar[tuple[str, ...]] = ("api.openai.com",)
    key_variable: ClassVar[str | None] = "OPENAI_API_KEY"
    switches: ClassVar[Fields] = {}
    top_k_is_off = True
    quiet: ClassVar[Fields] = {"reasoning_effort": "none"}
    less_quiet = ("minimal", "low")
    limit_field = "max_completion_tokens"
