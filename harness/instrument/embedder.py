"""Embedding keywords on this machine."""

from collections.abc import Sequence

import numpy as np
import torch

from harness.instrument.encoder import equal_length_batches, load_encoder, pooled
from harness.instrument.parts import Vectors
from harness.prepack import prepacked


class LocalEmbedder:
    """A mean-pooled BERT sentence encoder, named as `org/name@revision`."""

    def __init__(self, model: str) -> None:
        self._model = model

    def embed(self, texts: Sequence[str]) -> Vectors:
        encoder = load_encoder(self._model)
        tokens = [found.ids for found in encoder.tokenizer.encode_batch(list(texts))]
        vectors = np.empty((len(texts), encoder.width), np.float32)
        with torch.inference_mode(), prepacked(encoder):
            for rows in equal_length_batches([len(ids) for ids in tokens]):
                vectors[rows] = pooled(encoder(torch.tensor([tokens[row] for row in rows]))[-1])
        return vectors
