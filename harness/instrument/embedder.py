"""Embedding keywords on this machine."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from harness.core.errors import HarnessError
from harness.core.hub import hub_or_cache, load_remedy
from harness.core.prepack import prepacked
from harness.instrument.encoder import equal_length_batches, load_encoder, load_tokenizer
from harness.instrument.parts import Embedder, Vectors
from harness.packs.settings import MINILM, MULTILINGUAL_MINILM


def local_embedder(model: str) -> Embedder:
    """The embedder for `org/name@revision`. A tagger's own encoder is not loaded twice."""
    is_own = model in (MINILM, MULTILINGUAL_MINILM)
    return MiniLmEmbedder(model) if is_own else SentenceTransformerEmbedder(model)


class MiniLmEmbedder:
    def __init__(self, model: str) -> None:
        self._name = model

    def embed(self, texts: Sequence[str]) -> Vectors:
        encoder = load_encoder(self._name)
        tokens = [found.ids for found in load_tokenizer(self._name).encode_batch(list(texts))]
        vectors = np.empty((len(texts), encoder.width), np.float32)
        with torch.inference_mode(), prepacked(encoder):
            for rows in equal_length_batches([len(ids) for ids in tokens]):
                states = encoder(torch.tensor([tokens[row] for row in rows]))
                vectors[rows] = normalize(states.mean(dim=1), dim=-1)
        return vectors


class SentenceTransformerEmbedder:
    def __init__(self, model: str) -> None:
        self._name = model

    def embed(self, texts: Sequence[str]) -> Vectors:
        with prepacked(self._model):
            found = self._model.encode(
                list(texts), normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(found, np.float32)

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        name, _, revision = self._name.partition("@")
        try:
            with hub_or_cache(name):
                return SentenceTransformer(
                    name,
                    revision=revision or None,
                    device="cpu",
                    model_kwargs={"use_safetensors": True, "dtype": torch.float32},
                )
        except (OSError, ValueError) as error:
            remedy = (
                "Name a sentence-transformers model with safetensors weights, as org/name@commit."
            )
            raise HarnessError(
                f"The embedder {self._name!r} could not be loaded ({str(error).splitlines()[0]}). "
                + load_remedy(error, remedy)
            ) from error
