"""`transformers serve`, which samples only if a generation config says so."""

import json
from typing import ClassVar

from harness.core.messages import PromptText
from harness.endpoints.dialect import OPENAI_API, Body, Dialect
from harness.endpoints.servers.server import Fields, SelfHosted, ServedModel, Survey

_CONFIG = {
    "do_sample": True,
    "num_beams": 1,
    "top_k": 0,
    "typical_p": 1.0,
    "epsilon_cutoff": 0.0,
    "eta_cutoff": 0.0,
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "min_length": 0,
    **dict.fromkeys(["min_p", "top_h", "min_new_tokens", "watermarking_config"]),
    **dict.fromkeys(["suppress_tokens", "begin_suppress_tokens", "bad_words_ids"]),
    **dict.fromkeys(["sequence_bias", "exponential_decay_length_penalty"]),
}


def _write(model: str, prompt: PromptText, settings: Body) -> tuple[str, Body]:
    config = {"generation_config": json.dumps(settings["generation_config"])}
    return OPENAI_API.write(model, prompt, settings | config)


class TransformersServe(SelfHosted):
    name = "transformers serve"
    dialect = Dialect(_write, OPENAI_API.read)
    switches: ClassVar[Fields] = {}
    gives_logprobs = False
    concurrency = 4

    async def detect(self, survey: Survey) -> bool:
        """The first route takes only POST, which it says where others say "not found"."""
        failures = [await survey.failure(route) for route in ("/load_model", "/info")]
        return [failure and failure.status for failure in failures] == [405, 404]

    def fixed_fields(self, served: ServedModel) -> Fields:
        return {"generation_config": _CONFIG}
