"""Embedding keywords through an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.core.errors import HarnessError
from harness.core.progress import silent
from harness.endpoints.client import Client
from harness.instrument.judge_cache import cached_replies
from harness.instrument.parts import Vectors
from harness.packs.settings import RemoteModel

# The least that common servers take in one request.
_INPUTS_AT_ONCE = 32


@dataclass(frozen=True)
class ApiEmbedder:
    remote: RemoteModel

    def embed(self, texts: Sequence[str]) -> Vectors:
        stored = cached_replies(self.remote, "embedding", texts, self._ask, _INPUTS_AT_ONCE, silent)
        if len(set(map(len, stored))) > 1:
            raise HarnessError(
                f"{self.remote.model} at {self.remote.public} has given vectors of different "
                "sizes, so the model behind that name has changed. Serve it under a new name."
            )
        return np.array([np.frombuffer(vector, "<f4") for vector in stored], np.float32)

    async def _ask(self, client: Client, texts: Sequence[str]) -> dict[str, bytes]:
        def read(body: Any) -> dict[str, bytes]:
            # Some servers leave out an index of 0.
            rows = {row.get("index", 0): row["embedding"] for row in body["data"]}
            vectors = np.array([rows[index] for index in range(len(texts))], np.float64)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if vectors.ndim != 2 or not (np.isfinite(lengths).all() and lengths.all()):
                raise ValueError("a vector is zero, or is not a list of numbers")
            unit = (vectors / lengths).astype("<f4")
            return {text: row.tobytes() for text, row in zip(texts, unit, strict=True)}

        body = {"model": self.remote.model, "input": list(texts), "encoding_format": "float"}
        return await client.post("embeddings", body, read)
