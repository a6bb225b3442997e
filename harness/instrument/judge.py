"""The paper's extractor: a language model that lists each answer's keywords."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from harness.core.errors import HarnessError
from harness.core.progress import Progress
from harness.core.records import content_hash
from harness.endpoints.address import OPENROUTER_HOST
from harness.endpoints.client import Client
from harness.endpoints.failures import EndpointError
from harness.instrument.judge_cache import cached_replies
from harness.instrument.judge_prompt import RESPONSE_FORMAT, as_data, instructions
from harness.instrument.parts import MAX_KEYWORD_WORDS, Extraction, Phrase
from harness.instrument.rules import ENGLISH_RULES, MULTILINGUAL_RULES, Rules
from harness.packs.pack import Pack
from harness.packs.settings import RemoteModel
from harness.sampling.protocol import Message
from harness.sampling.reasoning import without_reasoning
from harness.sampling.remote.dialects import OPENAI_API

_ANSWERS_AT_ONCE = 10
_TRIES_ALONE = 2
_REPLY_TOKENS = 4096
# Each is a list of choices, from the best to none at all.
_WISHES: dict[str, list[dict[str, Any]]] = {
    "temperature": [{"temperature": 0}, {}],
    "response_format": [
        {"response_format": RESPONSE_FORMAT},
        {"response_format": {"type": "json_object"}},
        {},
    ],
    "max_tokens": [{"max_tokens": _REPLY_TOKENS}, {"max_completion_tokens": _REPLY_TOKENS}, {}],
    "reasoning_effort": [{"reasoning_effort": "minimal"}, {}],
}


class _Entry(BaseModel):
    id: str
    keywords: list[str]
    coherent: bool = True


class _Reply(BaseModel):
    answers: list[_Entry]


class Judge:
    def __init__(self, pack: Pack, remote: RemoteModel) -> None:
        self._remote = remote
        self._instructions = instructions(pack)
        self._rules = ENGLISH_RULES if pack.settings.language == "en" else MULTILINGUAL_RULES
        self._choices = dict.fromkeys(_WISHES, 0)

    def extract(self, texts: Sequence[str], progress: Progress) -> list[Extraction]:
        stored = cached_replies(
            self._remote, self._instructions, texts, self._ask, _ANSWERS_AT_ONCE, progress
        )
        if b"" in stored:
            raise self._unjudged(texts[stored.index(b"")])
        return [
            _extraction(text, _Entry.model_validate_json(entry), self._rules)
            for text, entry in zip(texts, stored, strict=True)
        ]

    async def _ask(self, client: Client, texts: Sequence[str]) -> dict[str, bytes]:
        """A text that the reply leaves out is asked alone, and never taken to have no keywords."""
        found = await self._entries(client, texts)
        for text in texts:
            for _ in range(_TRIES_ALONE):
                if text not in found:
                    found |= await self._entries(client, [text])
            if not found:
                raise self._unjudged(text)
        return found

    def _unjudged(self, text: str) -> HarnessError:
        return HarnessError(
            f"The judge {self._remote.model} gave no valid JSON entry for {text[:80]!r}. "
            "Run the command again, which keeps what is judged, or use a stronger judge."
        )

    async def _entries(self, client: Client, texts: Sequence[str]) -> dict[str, bytes]:
        # A text can't know a neighbour's id, and so can't speak for it.
        by_id = {content_hash(text)[:10]: text for text in texts}
        reply = without_reasoning(await self._reply(client, as_data(by_id)))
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

    async def _reply(self, client: Client, data: str) -> str:
        messages = (Message("system", self._instructions), Message("user", data))
        while True:
            tried = dict(self._choices)
            wishes = {name: _WISHES[name][choice] for name, choice in tried.items()}
            settings = {field: value for wish in wishes.values() for field, value in wish.items()}
            if client.address.provider_host == OPENROUTER_HOST and "reasoning_effort" in settings:
                settings["reasoning"] = {"effort": settings.pop("reasoning_effort")}
            route, body = OPENAI_API.write(self._remote.model, messages, settings)
            try:
                return (await client.post(route, body, OPENAI_API.read)).text
            except EndpointError as error:
                open_ = [name for name, wish in wishes.items() if wish]
                if not (error.refused and open_):
                    raise
                name = error.field_at_fault(open_) or open_[-1]
                self._choices[name] = max(self._choices[name], tried[name] + 1)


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
