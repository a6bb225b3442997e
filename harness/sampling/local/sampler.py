"""A loaded model as a Sampler."""

import gc
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from harness.core.errors import HarnessError
from harness.runs.records import Answer, Sampling
from harness.sampling.local.decode import Engine, Tokens, decode
from harness.sampling.local.hardware import fitting_batch_size, is_out_of_memory
from harness.sampling.local.native_cache import NativeCacheEngine
from harness.sampling.local.shared_prefix import SharedPrefixEngine
from harness.sampling.local.text import TextCodec
from harness.sampling.local.wave_cache import slots_for
from harness.sampling.protocol import Request, TokenWatcher

log = logging.getLogger(__name__)

_UNANSWERED_LIMIT = 16


class LocalSampler:
    """Draws with temperature and top-p alone: the checkpoint's generation settings are not read."""

    def __init__(
        self, model: Any, codec: TextCodec, sampling: Sampling, batch_size: int | None = None
    ) -> None:
        self._model = model
        self._codec = codec
        self._sampling = sampling
        self._batch_size = batch_size
        self._unfinished_tokens = 0
        self.watcher: TokenWatcher = lambda written, unused: None

    @torch.inference_mode()
    def sample(self, requests: Sequence[Request]) -> Iterator[Answer]:
        if not requests:
            return
        encoded = {prompt: self._codec.encode(prompt) for prompt in {r.prompt for r in requests}}
        self._check_known(max(map(max, encoded.values())))
        pending = {request.key: (request, encoded[request.prompt]) for request in requests}
        longest = max(len(prompt) + request.max_new_tokens for request, prompt in pending.values())
        engine = choose_engine(self._model, encoded[requests[0].prompt], longest)
        batch_size = self._batch_size or self._fitting_batch_size(engine, list(pending.values()))
        stops = self._codec.stop_tokens
        answered = False
        while pending:
            batch_size = min(batch_size, len(pending))
            work, self._unfinished_tokens = [*pending.values()], 0
            try:
                for draft in decode(engine, work, self._sampling, stops, batch_size, self._count):
                    self._unfinished_tokens -= len(draft.tokens)
                    self.watcher(0, draft.request.max_new_tokens - len(draft.tokens))
                    answer = self._codec.answer(draft.request, draft.tokens)
                    del pending[answer.key]
                    answered |= bool(answer.text) or answer.finish == "stop"
                    if not answered and len(requests) - len(pending) == _UNANSWERED_LIMIT:
                        raise HarnessError(
                            "The model spends all its tokens on reasoning, and its chat template "
                            "has no switch for that. Serve it and pass --endpoint, where "
                            "reasoning gets a budget of its own."
                        )
                    yield answer
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if batch_size == 1:
                    raise HarnessError(
                        "Out of memory with one answer at a time. Free some memory, pass "
                        "--dtype bfloat16, or serve the model elsewhere and pass --endpoint."
                    ) from error
                # Unfinished answers start again from their seeds, so they come out the same.
                self._count(-self._unfinished_tokens)
                batch_size = self._batch_size = batch_size // 2
                log.warning("Out of memory; going on with %d answers at a time.", batch_size)
            if pending:
                gc.collect()

    def _count(self, tokens: int) -> None:
        self._unfinished_tokens += tokens
        self.watcher(tokens, 0)

    def _check_known(self, token: int) -> None:
        if token >= self._model.config.get_text_config().vocab_size:
            raise HarnessError(
                f"The prompt has the token {self._codec.decode([token])!r}, which the tokenizer "
                "knows and the model has no embedding for. Use the tokenizer that it was trained "
                "with. If training added tokens, save an adapter with save_embedding_layers=True."
            )

    def _fitting_batch_size(self, engine: Engine[Any], work: list[tuple[Request, Tokens]]) -> int:
        prompts = [prompt for _, prompt in work]
        new_tokens = max(request.max_new_tokens for request, _ in work)
        if not isinstance(engine, SharedPrefixEngine):
            return fitting_batch_size(self._model, sum(map(len, prompts)) / len(work), new_tokens)
        shared = sum(map(len, set(prompts))) / len(work)
        return fitting_batch_size(
            self._model, shared, slots_for(new_tokens), engine.recurrent_bytes
        )


def choose_engine(model: Any, prompt: Tokens, longest: int) -> Engine[Any]:
    """The fastest engine that is exact for this model, on texts of up to `longest` tokens."""
    context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    if context and 0 < context < longest:
        raise HarnessError(
            f"A prompt and its answer need up to {longest} tokens, but the model reads at "
            f"most {context}. Use a model with a longer context, or shorter prompts."
        )
    fast = SharedPrefixEngine(model)
    return fast if fast.fits(prompt, longest) else NativeCacheEngine(model)
