"""llama.cpp's llama-server."""

import re
from dataclasses import replace
from typing import ClassVar

from harness.core.records import content_hash
from harness.endpoints.servers.server import (
    NO_PENALTIES,
    Fields,
    SelfHosted,
    ServedModel,
    ServerFacts,
    Survey,
    is_same_file,
    precision,
)

# GGUF's naming convention ends a file's name with its encoding.
_ENCODING = re.compile(r"(?i)[-._](B?F16|F32|[IT]?Q\d(_[0-9A-Z]{1,3}){1,2})(-\d+-of-\d+)?\.gguf$")


class LlamaCpp(SelfHosted):
    name = "llama.cpp"
    switches: ClassVar[Fields] = {
        "top_k": 0,
        "min_p": 0,
        "typical_p": 1,
        "repeat_penalty": 1,
        **NO_PENALTIES,
        "dry_multiplier": 0,
        "xtc_probability": 0,
        "top_n_sigma": -1,
        "dynatemp_range": 0,
        "mirostat": 0,
        # Its own order applies the temperature after top-p.
        "samplers": ["temperature", "top_p"],
    }

    async def detect(self, survey: Survey) -> bool:
        return survey.owned_by("llamacpp")

    def is_other_name(self, model: str, name: str, entry: ServerFacts) -> bool:
        return is_same_file(model, name) or model in (entry.get("aliases") or ())

    async def describe(
        self, survey: Survey, served: ServedModel, entry: ServerFacts
    ) -> ServedModel:
        props, meta = await survey.facts("/props"), entry.get("meta") or {}
        sizes, template = [meta.get("n_params"), meta.get("size")], props.get("chat_template")
        named = _ENCODING.search(str(props.get("model_path")))
        return replace(
            await super().describe(survey, served, entry),
            fingerprint=content_hash(sizes) if "size" in meta else None,
            dtype=precision(named and named[1].upper()),
            template_hash=None if template is None else content_hash(template),
            # A second request waits behind each slot, so that no slot is idle.
            slots=2 * props["total_slots"] if props.get("total_slots") else None,
        )
