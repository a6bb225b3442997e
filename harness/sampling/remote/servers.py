"""The table of what differs between servers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.sampling.remote.dialects import (
    OLLAMA_API,
    OPENAI_API,
    TGI_API,
    TRANSFORMERS_API,
    Dialect,
)

_NO_PENALTIES = {"presence_penalty": 0, "frequency_penalty": 0}
_NO_CUTS = {"top_k": -1, "min_p": 0, "repetition_penalty": 1}
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}


@dataclass(frozen=True)
class Server:
    name: str
    dialect: Dialect = OPENAI_API
    switches: Mapping[str, Any] = field(default_factory=dict)
    """What turns off everything but temperature and top-p."""
    quiet: Mapping[str, Any] = field(default_factory=dict)
    """What turns off reasoning in a chat."""
    less_quiet: tuple[Any, ...] = ()
    """The next best values of the one field in `quiet`, for a model that must reason."""
    limit_field: str = "max_tokens"
    headers: Mapping[str, str] = field(default_factory=dict)
    concurrency: int = 64
    self_hosted: bool = True
    """Known software: free, with no response cache, and no field that it refuses unnamed."""
    template_route: str | None = None
    """A route that applies the chat template without generating."""


# Its chat route turns a presence penalty of 0 into a repetition penalty of 2, and top-k 0 is an
# error. Left out, both are off.
TGI = Server("tgi", TGI_API, template_route="/chat_tokenize")
VLLM = Server(
    "vllm",
    switches={**_NO_CUTS, **_NO_PENALTIES, "watermarking": False},
    quiet=_NO_THINKING,
    template_route="/tokenize",
)
SGLANG = Server(
    "sglang",
    switches={**_NO_CUTS, **_NO_PENALTIES, "watermark": {"enabled": False}},
    quiet=_NO_THINKING,
)
LLAMA_CPP = Server(
    "llama.cpp",
    switches={
        "top_k": 0,
        "min_p": 0,
        "typical_p": 1,
        "repeat_penalty": 1,
        **_NO_PENALTIES,
        "dry_multiplier": 0,
        "xtc_probability": 0,
        "top_n_sigma": -1,
        "dynatemp_range": 0,
        "mirostat": 0,
        # Its own order applies the temperature after top-p.
        "samplers": ["temperature", "top_p"],
    },
    quiet=_NO_THINKING,
)
OLLAMA = Server(
    "ollama",
    OLLAMA_API,
    switches={"top_k": 0, "min_p": 0, "typical_p": 1, "repeat_penalty": 1, **_NO_PENALTIES},
    quiet={"think": False},
    less_quiet=("low",),
    limit_field="num_predict",
    concurrency=8,
)
TRANSFORMERS = Server(
    "transformers serve",
    TRANSFORMERS_API,
    switches={
        "generation_config": {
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
    },
    quiet=_NO_THINKING,
    concurrency=4,
)
OPENAI = Server(
    "openai",
    quiet={"reasoning_effort": "none"},
    less_quiet=("minimal", "low"),
    limit_field="max_completion_tokens",
    self_hosted=False,
)
OPENROUTER = Server(
    "openrouter",
    switches={"top_k": 0, "min_p": 0, "top_a": 0, "repetition_penalty": 1},
    quiet={"reasoning": {"effort": "none"}},
    less_quiet=({"effort": "minimal"}, {"effort": "low"}),
    headers={"X-OpenRouter-Cache": "false"},
    self_hosted=False,
)
# No penalties, since this may be a gateway in front of TGI.
COMPATIBLE = Server(
    "openai-compatible",
    switches=_NO_CUTS,
    quiet={**_NO_THINKING, "reasoning_effort": "none"},
    self_hosted=False,
)
