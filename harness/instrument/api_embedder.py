"""Embedding keywords through an OpenAI-compatible endpoint."""

import math
from collections.abc import AsyncIterator, Sequence
from typing import Any

import numpy as np

from harness.core.errors import HarnessError
from harness.core.progress import silent
from harness.endpoints.caller import Caller
from harness.endpoints.meter import Charge
from harness.endpoints.prices import Prices, rough_tokens
from harness.instrument.judge_cache import cached_replies
from harness.instrument.parts import Vectors
from harness.instrument.remote_part import RemotePart, Workload, refusal_is_fine
from harness.packs.settings import RemoteModel

# The least that common servers take in one request.
_INPUTS_AT_ONCE = 32
_QUESTION = "embedding"
_TOKENS_A_KEYWORD = 4

_Embedded = tuple[dict[str, bytes], int]
"""The vectors by their texts, and the tokens that were billed."""


class ApiEmbedder:
    def __init__(self, remote: RemoteModel) -> None:
        self.remote = remote
        self.part = RemotePart("embedder", remote)

    def embed(self, texts: Sequence[str]) -> Vectors:
        stored = cached_replies(self.part, _QUESTION, texts, self._ask, _INPUTS_AT_ONCE, silent)
        if len(set(map(len, stored))) > 1:
            raise HarnessError(
                f"{self.remote.model} at {self.remote.public} has given vectors of different "
                "sizes, so the model behind that name has changed. Serve it under a new name."
            )
        return np.array([np.frombuffer(vector, "<f4") for vector in stored], np.float32)

    def greet(self) -> None:
        """One word, which settles whether the key and the address work."""
        with self.part.connected() as caller, refusal_is_fine():
            caller.client.run(self._post(caller, ["Hello"]))

    def workload(self, texts: Sequence[str], unwritten: int, tokens_each: int) -> Workload:
        """At most, as if every word of the texts were part of a new keyword."""
        tokens = sum(map(rough_tokens, texts)) + unwritten * tokens_each
        return Workload(math.ceil(tokens / _TOKENS_A_KEYWORD / _INPUTS_AT_ONCE), tokens)

    async def _ask(self, caller: Caller, texts: Sequence[str]) -> AsyncIterator[dict[str, bytes]]:
        yield (await self._post(caller, texts))[0]

    async def _post(self, caller: Caller, texts: Sequence[str]) -> _Embedded:
        tokens = sum(map(rough_tokens, texts))

        def read(body: Any) -> _Embedded:
            # Some servers leave out an index of 0.
            rows = {row.get("index", 0): row["embedding"] for row in body["data"]}
            vectors = np.array([rows[index] for index in range(len(texts))], np.float64)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if vectors.ndim != 2 or not (np.isfinite(lengths).all() and lengths.all()):
                raise ValueError("a vector is zero, or is not a list of numbers")
            unit = (vectors / lengths).astype("<f4")
            found = {text: row.tobytes() for text, row in zip(texts, unit, strict=True)}
            return found, int((body.get("usage") or {}).get("prompt_tokens") or tokens)

        def cost(embedded: _Embedded, prices: Prices) -> float:
            return prices.of(embedded[1], 0)

        body = {"model": self.remote.model, "input": list(texts), "encoding_format": "float"}
        return await caller.client.post(
            "embeddings", body, read, Charge(caller.meter, tokens, 0, cost)
        )
