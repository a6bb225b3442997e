"""The fast engine: the model's own forward pass, with our attention plugged into it."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

from harness.sampling.local.decode import Tokens
from harness.sampling.local.hardware import is_out_of_memory
from harness.sampling.local.native_cache import cache_argument
from harness.sampling.local.recurrent_cache import RecurrentRows, StatesOnlyCache, cache_for
from harness.sampling.local.recurrent_steps import replaceable_steps, steps_in_place
from harness.sampling.local.rows import Indices
from harness.sampling.local.wave_cache import AttentionRule, WaveCache

_IMPLEMENTATION = "harness_shared_prefix"
# Each of these hides earlier tokens in a way that our attention doesn't know.
_OTHER_LIMITS = ("attention_chunk_size", "window_size", "index_topk")
_RECURRENT_LAYERS = {"linear_attention", "conv", "hybrid", "hybrid_sliding"}
_OTHER_LAYERS = {"full_attention", "sliding_attention", "chunked_attention", "moe", "mlp"}
_MISFITS = (RuntimeError, TypeError, LookupError, ValueError, AttributeError)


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
    sliding_window: int | None = None,
    s_aux: Tensor | None = None,
    **extras: Any,
) -> tuple[Tensor, None]:
    biases = [name for name, extra in extras.items() if torch.is_tensor(extra)]
    if attention_mask is not None or set(biases) - {"position_ids"}:
        raise NotImplementedError("this attention takes a mask or a bias")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    scoring = AttentionRule(scale, softcap, sliding_window or None, s_aux)
    return harness_attend(query, key, value, scoring), None


@dataclass(frozen=True, slots=True)
class WaveState:
    attention: WaveCache
    recurrent: RecurrentRows | None


class SharedPrefixEngine:
    """For models whose tokens meet only in attention and in recurrent layers. `fits` tells."""

    mixes_lengths = True

    def __init__(self, model: Any) -> None:
        AttentionInterface.register(_IMPLEMENTATION, _attention)
        self._model = model
        self._config = model.config.get_text_config()
        self._layer_types = list(getattr(self._config, "layer_types", None) or ())
        self._is_recurrent = not _RECURRENT_LAYERS.isdisjoint(self._layer_types)
        self._cache_argument = cache_argument(model)
        self._steps = replaceable_steps(model)
        self.recurrent_bytes = 0
        """The size of one row's recurrent states, which `fits` measures."""

    def fits(self, prompt: Tokens, longest: int) -> bool:
        """Whether this engine gives the model's own logits, for texts of up to `longest` tokens."""
        if any(_cuts(getattr(self._config, name, None), longest) for name in _OTHER_LIMITS):
            return False
        if set(self._layer_types) - _RECURRENT_LAYERS - _OTHER_LAYERS:
            return False
        if getattr(self._model, "_is_stateful", False) and not self._is_recurrent:
            return False
        # Real text, as 16-bit logits for arbitrary tokens are mostly rounding error.
        text = (prompt * 8)[:8]
        try:
            state, logits = self._probe(text)
        except _MISFITS as error:
            if is_out_of_memory(error):
                raise
            return False
        self.recurrent_bytes = state.recurrent.row_bytes if state.recurrent else 0
        return self._knows_windows(state.attention, longest) and self._are_plain(logits, text)

    def start(self, prompts: Sequence[Tokens], rows: int) -> tuple[WaveState, Tensor]:
        if not self._is_recurrent:
            attention, logits = self._read(prompts, rows, None)
            return WaveState(attention, None), logits
        # Recurrent layers would read padding as text, so each length is read apart.
        groups = [list(group) for _, group in itertools.groupby(prompts, len)]
        caches = [StatesOnlyCache(config=self._config) for _ in groups]
        read = [self._read(group, rows, cache) for group, cache in zip(groups, caches, strict=True)]
        attention = WaveCache.joined([part for part, _ in read], rows)
        state = WaveState(attention, RecurrentRows.after_prompts(caches, rows))
        return state, torch.cat([logits for _, logits in read])

    def branch(self, state: WaveState, parents: Sequence[int], rows: int) -> None:
        state.attention.branch(parents, rows)
        if state.recurrent:
            state.recurrent.branch(parents, rows)

    def step(self, states: Sequence[WaveState], tokens: Sequence[int]) -> Tensor:
        waves = [state.attention for state in states]
        sizes = [len(wave) for wave in waves]
        depths = itertools.count()

        def attend(query: Tensor, key: Tensor, value: Tensor, scoring: AttentionRule) -> Tensor:
            depth = next(depths)
            parts = zip(
                waves, query.split(sizes), key.split(sizes), value.split(sizes), strict=True
            )
            mixed = [wave.attend(depth, q, k, v, scoring) for wave, q, k, v in parts]
            return torch.cat(mixed) if len(mixed) > 1 else mixed[0]

        recurrent = [state.recurrent for state in states if state.recurrent]
        cache = cache_for(recurrent) if recurrent else None
        positions = np.concatenate([wave.positions() for wave in waves])
        with steps_in_place(self._steps):
            logits = self._forward(np.stack([tokens, positions])[..., None], attend, cache)
        for wave in waves:
            wave.written += 1
        return logits

    def _read(
        self, prompts: Sequence[Tokens], rows: int, cache: StatesOnlyCache | None
    ) -> tuple[WaveCache, Tensor]:
        wave = WaveCache([len(prompt) for prompt in prompts], rows)
        width = max(map(len, prompts))
        tokens = [prompt[:1] * (width - len(prompt)) + prompt for prompt in prompts]
        positions = [[max(at, 0) for at in range(len(p) - width, len(p))] for p in prompts]
        return wave, self._forward(np.array([tokens, positions]), wave.read_prompts, cache)

    def _forward(
        self, inputs: Indices, attend: Callable[..., Tensor], cache: StatesOnlyCache | None
    ) -> Tensor:
        """`inputs` holds the tokens and then their positions."""
        tokens, positions = torch.from_numpy(inputs).to(self._model.device)
        caching = {} if cache is None else {self._cache_argument: cache}
        # Set for one call at a time, because the model may be the caller's own.
        own = self._config._attn_implementation
        self._config._attn_implementation = _IMPLEMENTATION
        try:
            output = self._model(
                input_ids=tokens,
                position_ids=positions,
                use_cache=cache is not None,
                logits_to_keep=1,
                harness_attend=attend,
                **caching,
            )
        finally:
            self._config._attn_implementation = own
        logits: Tensor = output.logits[:, -1]
        return logits

    def _probe(self, text: Tokens) -> tuple[WaveState, Tensor]:
        """Decode the shorter of two prompts for two steps. State kept elsewhere would be missed."""
        state, first = self.start([text[:-2], text], rows=2)
        self.branch(state, [0], rows=1)
        return state, torch.cat([first[:1], *(self.step([state], [token]) for token in text[-2:])])

    def _are_plain(self, logits: Tensor, text: Tokens) -> bool:
        tokens = torch.tensor([text], device=self._model.device)
        plain = self._model(input_ids=tokens, use_cache=False).logits[0, -len(logits) :].float()
        error = (logits.float() - plain).std(dim=-1) / plain.std(dim=-1)
        return bool(error.max() < (1e-4 if self._model.dtype == torch.float32 else 0.1))

    def _knows_windows(self, wave: WaveCache, longest: int) -> bool:
        """Some models keep a window in their mask alone, and the probe is too short to show it."""
        window = getattr(self._config, "sliding_window", None)
        kinds = self._layer_types or ["sliding_attention"] * self._config.num_hidden_layers
        stated = [window for kind in kinds if "sliding" in kind and _cuts(window, longest)]
        return stated == [given for given in wave.windows() if _cuts(given, longest)]


def _cuts(limit: object, longest: int) -> bool:
    return isinstance(limit, int) and 0 < limit < longest
