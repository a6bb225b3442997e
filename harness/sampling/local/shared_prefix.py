"""The fast engine: the model's own forward pass, with our attention plugged into it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from harness.sampling.local.decode import Tokens
from harness.sampling.local.wave_cache import WaveCache

_IMPLEMENTATION = "harness_shared_prefix"
_WINDOW_SETTINGS = ("sliding_window", "attention_chunk_size", "window_size", "index_topk")
_PLAIN_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}


def _attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    harness_attend: Callable[..., Tensor],
    scaling: float | None = None,
    softcap: float | None = None,
    **extras: Any,
) -> tuple[Tensor, None]:
    biases = [name for name, extra in extras.items() if torch.is_tensor(extra)]
    if attention_mask is not None or set(biases) - {"position_ids"}:
        raise NotImplementedError("this attention takes more than queries, keys and values")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return harness_attend(query, key, value, scale, softcap), None


class SharedPrefixEngine:
    """For models whose tokens meet only in full attention. `fits` says whether one is such."""

    mixes_lengths = True

    def __init__(self, model: Any) -> None:
        AttentionInterface.register(_IMPLEMENTATION, _attention)
        self._model = model
        self._config = model.config.get_text_config()

    def fits(self, prompt: Tokens, longest: int) -> bool:
        """Whether this engine gives the model's own logits, for texts of up to `longest` tokens."""
        windows = (getattr(self._config, name, None) for name in _WINDOW_SETTINGS)
        if any(isinstance(window, int) and 0 < window < longest for window in windows):
            return False
        layers = set(getattr(self._config, "layer_types", None) or ())
        if getattr(self._model, "_is_stateful", False) or layers - _PLAIN_LAYERS:
            return False
        try:
            return self._matches_plain_forward(prompt)
        except (NotImplementedError, TypeError, KeyError, ValueError, IndexError, AttributeError):
            return False

    def start(self, prompts: Sequence[Tokens], rows: int) -> tuple[WaveCache, Tensor]:
        cache = WaveCache([len(prompt) for prompt in prompts], rows)
        width = max(map(len, prompts))
        tokens = [prompt[:1] * (width - len(prompt)) + prompt for prompt in prompts]
        positions = [[max(at, 0) for at in range(len(p) - width, len(p))] for p in prompts]
        return cache, self._forward(tokens, positions, cache.read_prompts)

    def branch(self, state: WaveCache, parents: Sequence[int], rows: int) -> None:
        state.branch(parents, rows)

    def step(self, states: Sequence[WaveCache], tokens: Sequence[int]) -> Tensor:
        sizes = [len(state) for state in states]
        depths = itertools.count()

        def attend(query: Tensor, key: Tensor, value: Tensor, *settings: Any) -> Tensor:
            depth = next(depths)
            parts = zip(
                states, query.split(sizes), key.split(sizes), value.split(sizes), strict=True
            )
            mixed = [state.attend(depth, q, k, v, *settings) for state, q, k, v in parts]
            return torch.cat(mixed) if len(mixed) > 1 else mixed[0]

        positions = [[position] for state in states for position in state.positions()]
        logits = self._forward([[token] for token in tokens], positions, attend)
        for state in states:
            state.written += 1
        return logits

    def _forward(
        self,
        tokens: Sequence[Sequence[int]],
        positions: Sequence[Sequence[int]],
        attend: Callable[..., Tensor],
    ) -> Tensor:
        # Set for one call at a time, because the model may be the caller's own.
        own = self._config._attn_implementation
        self._config._attn_implementation = _IMPLEMENTATION
        try:
            output = self._model(
                input_ids=torch.tensor(tokens, device=self._model.device),
                position_ids=torch.tensor(positions, device=self._model.device),
                use_cache=False,
                logits_to_keep=1,
                harness_attend=attend,
            )
        finally:
            self._config._attn_implementation = own
        logits: Tensor = output.logits[:, -1]
        return logits

    def _matches_plain_forward(self, prompt: Tokens) -> bool:
        """Decode a padded prompt for two steps; state kept outside attention would be missed."""
        # Real text, as 16-bit logits for arbitrary tokens are mostly rounding error.
        text = (prompt * 8)[:8]
        state, first = self.start([text[:6], text], rows=2)
        self.branch(state, [0], rows=1)
        ours = torch.cat([first[:1], *(self.step([state], [token]) for token in text[6:])]).float()
        plain = self._model(
            input_ids=torch.tensor([text], device=self._model.device), use_cache=False
        )
        theirs = plain.logits[0, 5:].float()
        error = (ours - theirs).std(dim=-1) / theirs.std(dim=-1)
        return bool(error.max() < (1e-4 if self._model.dtype == torch.float32 else 0.1))
