"""The paper's extractor: a language model that lists each answer's keywords."""

import math
import re
from collections import Counter
from collections.abc import AsyncIterator, Sequence

from pydantic import BaseModel, ValidationError

from harness.core.errors import HarnessError
from harness.core.progress import Progress
from harness.core.records import content_hash
from harness.endpoints.caller import Caller
from harness.endpoints.prices import rough_tokens
from harness.instrument.judge_cache import cached_replies, uncached
from harness.instrument.judge_prompt import as_data, instructions
from harness.instrument.parts import MAX_KEYWORD_WORDS, Extraction, Phrase
from harness.instrument.remote_part import RemotePart, Workload, refusal_is_fine
from harness.instrument.rules import ENGLISH_RULES, MULTILINGUAL_RULES, Rules
from harness.packs.pack import Pack
from harness.packs.settings import RemoteModel
from harness.sampling.protocol import Message
from harness.sampling.reasoning import without_reasoning

_ANSWERS_AT_ONCE = 10
_TRIES_ALONE = 2
_REPLY_TOKENS = 4096


class _Entry(BaseModel):
    id: str
    keywords: list[str]
    coherent: bool = True


class _Reply(BaseModel):
    answers: list[_Entry]


class Judge:
    def __init__(self, pack: Pack, remote: RemoteModel, task: str | None = None) -> None:
        """A `task` takes the place of listing keywords, and has replies of the same form."""
        self.part = RemotePart("judge", remote)
        self._instructions = task or instructions(pack)
        self._rules = ENGLISH_RULES if pack.settings.language == "en" else MULTILINGUAL_RULES

    def extract(
        self, texts: Sequence[str], progress: Progress, cut_off: Sequence[bool] = ()
    ) -> list[Extraction]:
        entries = self._judged(texts, _ANSWERS_AT_ONCE, progress)
        return [_extraction(*pair, self._rules) for pair in zip(texts, entries, strict=True)]

    def listed(self, texts: Sequence[str], at_once: int, progress: Progress) -> list[list[str]]:
        """What the judge gives for each text, whether or not the text holds those words."""
        return [entry.keywords for entry in self._judged(texts, at_once, progress)]

    def greet(self) -> None:
        """One word, which settles whether the key and the address work."""
        with self.part.connected() as caller, refusal_is_fine():
            caller.client.run(caller.ask((Message("user", "Hello"),), 1))

    def workload(self, texts: Sequence[str], unwritten: int, tokens_each: int) -> Workload:
        """For these texts, and for so many more of up to `tokens_each`."""
        new = uncached(self.part.remote, self._instructions, texts)
        requests = math.ceil((len(new) + unwritten) / _ANSWERS_AT_ONCE)
        tokens_in = sum(map(rough_tokens, new)) + unwritten * tokens_each
        tokens_in += requests * rough_tokens(self._instructions)
        return Workload(requests, tokens_in, requests * _REPLY_TOKENS)

    def _judged(self, texts: Sequence[str], at_once: int, progress: Progress) -> list[_Entry]:
        stored = cached_replies(self.part, self._instructions, texts, self._ask, at_once, progress)
        if b"" in stored:
            raise self._unjudged(texts[stored.index(b"")])
        return list(map(_Entry.model_validate_json, stored))

    async def _ask(self, caller: Caller, texts: Sequence[str]) -> AsyncIterator[dict[str, bytes]]:
        """A text that the reply leaves out is asked alone, and never taken to have no keywords."""
        found = await self._entries(caller, texts)
        yield dict(found)
        for text in texts:
            for _ in range(_TRIES_ALONE):
                if text not in found:
                    yield (alone := await self._entries(caller, [text]))
                    found |= alone
            if not found:
                raise self._unjudged(text)

    def _unjudged(self, text: str) -> HarnessError:
        return HarnessError(
            f"The judge {self.part.remote.model} gave no valid JSON entry for {text[:80]!r}. "
            "Run the command again, which keeps what is judged, or use a stronger judge."
        )

    async def _entries(self, caller: Caller, texts: Sequence[str]) -> dict[str, bytes]:
        # A text can't know a neighbour's id, and so can't speak for it.
        by_id = {content_hash(text)[:10]: text for text in texts}
        reply = without_reasoning(await self._reply(caller, as_data(by_id)))
        try:
            entries = _Reply.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
        except ValidationError:
            return {}
        times = Counter(entry.id for entry in entries.answers)
        return {
            by_id[entry.id]: entry.model_dump_json().encode()
            for entry in entries.answers
            if entry.id in by_id and times[entry.id] == 1
        }

    async def _reply(self, caller: Caller, data: str) -> str:
        messages = (Message("system", self._instructions), Message("user", data))
        return (await caller.negotiate(messages, _REPLY_TOKENS)).text


def _extraction(text: str, entry: _Entry, rules: Rules) -> Extraction:
    """Keywords in words that the text lacks are the judge's own, or a neighbour's."""
    phrases = []
    for keyword in entry.keywords:
        words = keyword.split()
        counted = [place for place, word in enumerate(words) if word.lower() not in rules.links]
        words = words[min(counted[-MAX_KEYWORD_WORDS:], default=0) :]
        pattern = r"\s+".join(map(re.escape, words))
        parts = re.findall(r"\w+", " ".join(words).lower())
        if parts and (match := re.search(pattern, text, re.IGNORECASE)):
            phrases.append(Phrase(match[0], match.span()))
        elif parts and all(part[: max(4, len(part) - 3)] in text.lower() for part in parts):
            phrases.append(Phrase(" ".join(words), None))
    return Extraction(tuple(phrases), entry.coherent)
