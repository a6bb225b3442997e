"""Between a model's tokens and text: the chat template, start tokens and stop tokens."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from jinja2 import TemplateError

from harness.core.errors import HarnessError
from harness.runs.records import Answer
from harness.sampling.protocol import Message, PromptText, Request
from harness.sampling.reasoning import with_reasoning_closed, without_reasoning

# Checkpoints often leave some of these out of their own list of stop tokens.
_END_MARKERS = (
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<|return|>",
    "<end_of_turn>",
)
# Some templates print today's date, which would change the prompt between two sittings.
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_FIXED_DATE = date(2025, 1, 1)


class TextCodec:
    def __init__(
        self, tokenizer: Any, declared_stops: Iterable[int | Sequence[int] | None]
    ) -> None:
        self._tokenizer = tokenizer
        template = tokenizer.get_chat_template() if tokenizer.chat_template else ""
        self.template = _TODAY.sub(lambda call: repr(_FIXED_DATE.strftime(call[2])), template)
        # Some multimodal templates take only a list of parts, and drop plain text without a word.
        self._as_parts = "Question?" not in self._exchange(as_parts=False) and (
            "Question?" in self._exchange(as_parts=True)
        )
        self._added: dict[str, int] = tokenizer.get_added_vocab()
        declared = {
            token
            for stops in (*declared_stops, tokenizer.eos_token_id)
            if stops is not None
            for token in ([stops] if isinstance(stops, int) else stops)
        }
        turn_end = self._turn_end()
        self.stops_at_end_of_turn = bool(turn_end & declared)
        markers = {self._added[marker] for marker in _END_MARKERS if marker in self._added}
        self.stop_tokens = frozenset(declared | turn_end | markers)
        special = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        self._special = re.compile("|".join(map(re.escape, special)))

    def encode(self, prompt: PromptText) -> tuple[int, ...]:
        """A template writes its own start token; only plain text gets one from the tokenizer."""
        if isinstance(prompt, str):
            tokens = self._tokenizer.encode(prompt)
            # Tokenizers saved for training may close the text too.
            closed = tokens[-1] == self._tokenizer.eos_token_id
            return tuple(tokens[:-1] if closed else tokens)
        try:
            text = with_reasoning_closed(self._templated(prompt, self._as_parts, ask=True))
        except TemplateError as error:
            raise HarnessError(
                f"The model's chat template refuses the conversation: {error}. "
                "Leave out --system-prompt if you gave one, or pass --style base."
            ) from error
        return tuple(self._tokenizer.encode(text, add_special_tokens=False))

    def pieces(self, text: str) -> list[int]:
        """The tokenizer's own tokens for a stretch of an answer."""
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def answer(self, request: Request, tokens: Sequence[int]) -> Answer:
        stopped = tokens[-1] in self.stop_tokens
        # Reasoning goes first, because its markers may be special tokens.
        text = without_reasoning(self.decode(tokens[:-1] if stopped else tokens))
        return Answer(
            prompt_id=request.prompt_id,
            sample=request.sample,
            text=self._special.sub("", text),
            finish="stop" if stopped else "length",
            tokens=len(tokens),
        )

    def _templated(self, messages: Sequence[Message], as_parts: bool, *, ask: bool) -> str:
        def content(text: str) -> object:
            return [{"type": "text", "text": text}] if as_parts else text

        return str(
            self._tokenizer.apply_chat_template(
                [{"role": each.role, "content": content(each.content)} for each in messages],
                chat_template=self.template,
                tokenize=False,
                add_generation_prompt=ask,
                enable_thinking=False,
                thinking=False,
            )
        )

    def _exchange(self, *, as_parts: bool) -> str:
        """How the template writes a question and its reply, or nothing if it refuses them."""
        exchange = [Message("user", "Question?"), Message("assistant", "Reply.")]
        try:
            return self._templated(exchange, as_parts, ask=False) if self.template else ""
        except (TemplateError, TypeError):
            return ""

    def _turn_end(self) -> set[int]:
        """The added token with which the template closes a reply, if it uses one."""
        closing = self._exchange(as_parts=self._as_parts).rpartition("Reply.")[2]
        markers = [marker for marker in self._added if closing.lstrip().startswith(marker)]
        return {self._added[max(markers, key=len)]} if markers else set()
