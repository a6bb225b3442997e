"""A pack's prompts: their wording in pack.toml, and the list that it expands to."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from harness.core.records import Record
from harness.runs.records import Style

MAX_PROMPTS = 4096

SlotWord = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


@dataclass(frozen=True, slots=True)
class Prompt:
    """One question, worded for each way of asking it."""

    id: str
    base: str
    chat: str
    cot: tuple[str, ...]
    """The turns that come before `chat` in a chain of thought."""
    words: tuple[str, ...]
    """What filled the template's slots."""

    def text(self, style: Style) -> str:
        return self.base if style == "base" else self.chat


class PlainPrompt(Record):
    base: str = Field(min_length=1)
    chat: str = Field(min_length=1)
    cot: tuple[str, ...] = ()


class PromptSettings(Record):
    """Either two templates with word lists for their slots, or a plain list."""

    base: str | None = None
    chat: str | None = None
    cot: tuple[str, ...] = ()
    words: dict[str, tuple[SlotWord, ...]] = Field(default_factory=dict)
    list: tuple[PlainPrompt, ...] = Field(default=(), max_length=MAX_PROMPTS)

    @model_validator(mode="after")
    def _check_slots(self) -> Self:
        if self.list:
            if self.base or self.chat or self.cot or self.words:
                raise ValueError("give either templates with words, or a list, not both")
            for style in ("base", "chat"):
                texts = Counter(getattr(prompt, style) for prompt in self.list)
                text, times = texts.most_common(1)[0]
                if times > 1:
                    raise ValueError(f"the list repeats the prompt {text!r}")
            return self
        if not (self.base and self.chat):
            raise ValueError("give a `base` and a `chat` template, or a `list` of prompts")
        for template in (self.base, self.chat, *self.cot):
            parts = list(Formatter().parse(template))
            if any(layout or conversion for _, _, layout, conversion in parts):
                raise ValueError(f"{template!r} has a slot that holds more than a word list's name")
            slots = {slot for _, slot, _, _ in parts if slot is not None}
            needed = set(self.words) if template in (self.base, self.chat) else slots
            if not needed <= slots <= set(self.words) or not all(map(str.isidentifier, slots)):
                raise ValueError(
                    f"{template!r} has the slots {sorted(slots)}, "
                    f"but the word lists are {sorted(self.words)}"
                )
        for slot, words in self.words.items():
            if not words or len(set(words)) < len(words):
                raise ValueError(f"the word list {slot!r} is empty or repeats a word")
        if math.prod(map(len, self.words.values())) > MAX_PROMPTS:
            raise ValueError(f"the word lists give more than the limit of {MAX_PROMPTS} prompts")
        return self

    def expand(self, pack_name: str) -> tuple[Prompt, ...]:
        """Every prompt. Ids carry the pack's name, so another pack's answers never match."""
        worded: Sequence[tuple[PlainPrompt, tuple[str, ...]]]
        worded = [(plain, ()) for plain in self.list] or [
            (self._fill(words), words) for words in itertools.product(*self.words.values())
        ]
        width = len(str(len(worded)))
        return tuple(
            Prompt(f"{pack_name}-{number:0{width}}", plain.base, plain.chat, plain.cot, words)
            for number, (plain, words) in enumerate(worded, 1)
        )

    def _fill(self, words: tuple[str, ...]) -> PlainPrompt:
        slots = dict(zip(self.words, words, strict=True))
        base, chat, *cot = (str(text).format(**slots) for text in (self.base, self.chat, *self.cot))
        return PlainPrompt(base=base, chat=chat, cot=tuple(cot))


def balanced_subset(prompts: Sequence[Prompt], count: int) -> tuple[Prompt, ...]:
    """`count` prompts that use each word, and then each pair of words, as evenly as they can."""
    if count >= len(prompts):
        return tuple(prompts)
    used: Counter[tuple[tuple[int, str], ...]] = Counter()

    def groups(prompt: Prompt, size: int) -> list[tuple[tuple[int, str], ...]]:
        return list(itertools.combinations(enumerate(prompt.words), size))

    def wear(prompt: Prompt) -> list[int]:
        return [sum(used[group] for group in groups(prompt, size)) for size in (1, 2)]

    remaining = list(prompts)
    for _ in range(count):
        chosen = min(remaining, key=wear)
        remaining.remove(chosen)
        used.update(groups(chosen, 1) + groups(chosen, 2))
    return tuple(prompt for prompt in prompts if prompt not in remaining)
