"""From the questions on one subject to the settings of a pack that asks them."""

import math
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from textwrap import shorten

from harness.core.records import content_hash
from harness.packs.prompts import PlainPrompt, PromptSettings
from harness.packs.settings import NOBODY, PackSettings, ProtocolSettings

_ANSWERS = 512
"""A side, by default: an idea in 2% of answers is then seen about ten times."""
_SHORT_ANSWER_TOKENS = 60
_WORDINGS = 16
_FEWEST_SAMPLES = 8
_TITLE_CHARACTERS = 200
_NAME_WORDS, _NAME_LETTERS = 4, 30


def worded(questions: Sequence[str], language: str, *, verbatim: bool = False) -> PackSettings:
    """Every question is asked equally often, in at least 16 wordings between them.

    With `verbatim`, a chat model is asked each question as it stands, and may answer at length.
    """
    if verbatim:
        prompts = [as_it_stands(question, language) for question in questions]
    else:
        each = math.ceil(_WORDINGS / len(questions))
        sentences = [question + "." * question[-1].isalnum() for question in questions]
        # A smaller run takes the first prompts, so the questions take turns, in varied frames.
        prompts = [
            _wording(sentence, language, place * each + (place + turn) % each)
            for turn in range(each)
            for place, sentence in enumerate(sentences)
        ]
    samples = max(_FEWEST_SAMPLES, math.ceil(_ANSWERS / len(prompts)))
    length = {} if verbatim else {"max_new_tokens": _SHORT_ANSWER_TOKENS}
    protocol = ProtocolSettings(samples=samples, **length)
    return draft_settings(questions[0], prompts, language, protocol)


def as_it_stands(question: str, language: str) -> PlainPrompt:
    """A base model still needs a frame."""
    return PlainPrompt(base=_wording(question, language, 0).base, chat=question)


def draft_settings(
    title: str, prompts: Sequence[PlainPrompt], language: str, protocol: ProtocolSettings
) -> PackSettings:
    """The name tells the prompts apart, so that a question's runs are found again."""
    key = content_hash([prompt.model_dump() for prompt in prompts])[:6]
    return PackSettings(
        name=f"{_slug(title)}-{key}",
        title=shorten(title, _TITLE_CHARACTERS, placeholder="…"),
        curated_by=NOBODY,
        language=language,
        prompts=PromptSettings(list=tuple(dict.fromkeys(prompts))),
        protocol=protocol,
    )


def _wording(question: str, language: str, number: int) -> PlainPrompt:
    """Any four in a row use every frame, so a few wordings are as balanced as all of them."""
    ways = _ways()[language]
    frames = len(ways["chat"])
    frame, filler = number % frames, (number + number // frames) % frames
    return PlainPrompt(
        base=ways["base"][frame].format(question=question, opening=ways["opening"][filler]),
        chat=ways["chat"][frame].format(question=question, length=ways["length"][filler]),
    )


@cache
def _ways() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_name("wording.toml").read_text(encoding="utf-8"))


def _slug(question: str) -> str:
    """The last words, where a question usually names its subject."""
    plain = unicodedata.normalize("NFKD", question.lower()).encode("ascii", "ignore").decode()
    words = re.findall("[a-z0-9]{3,}", plain)[-_NAME_WORDS:]
    return "-".join(words)[:_NAME_LETTERS].strip("-") or "question"
