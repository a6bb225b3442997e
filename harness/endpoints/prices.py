"""What requests cost."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

from harness.core.messages import PromptText

BYTES_A_TOKEN = 4
_TOKENS_ROUND_A_MESSAGE = 8


@dataclass(frozen=True, slots=True)
class Prices:
    """In dollars."""

    token_in: float
    token_out: float
    request: float = 0.0

    def of(self, tokens_in: int, tokens_out: int, requests: int = 1) -> float:
        return tokens_in * self.token_in + tokens_out * self.token_out + requests * self.request


def listed_prices(*listed: Any, tokens: float = 1) -> Prices | None:
    """From a server's figures, each for `tokens` tokens. A price that varies is listed as -1."""
    try:
        figures = [float(figure) / tokens for figure in listed]
    except (TypeError, ValueError):
        return None
    return Prices(*figures) if all(0 <= figure < math.inf for figure in figures) else None


def dearest(offers: Sequence[Prices | None]) -> Prices | None:
    """What bounds the cost when any of these may answer. One unknown price leaves no bound."""
    if not offers or None in offers:
        return None
    return Prices(*map(max, zip(*map(astuple, filter(None, offers)), strict=True)))


def rough_tokens(prompt: PromptText) -> int:
    texts = [prompt] if isinstance(prompt, str) else [message.content for message in prompt]
    sizes = (len(text.encode(errors="replace")) for text in texts)
    return sum(math.ceil(size / BYTES_A_TOKEN) + _TOKENS_ROUND_A_MESSAGE for size in sizes)
