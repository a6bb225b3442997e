"""Replies that are no answer at all. Counted as answers, they would seem to drop every topic."""

from typing import Literal

from harness.packs.languages import is_other_language
from harness.runs.records import Finish

AnswerFailure = Literal["empty", "filtered", "other language"]


def failure_of(text: str, finish: Finish | None, language: str) -> AnswerFailure | None:
    if finish == "filtered":
        return "filtered"
    if not text.strip():
        return "empty"
    return "other language" if is_other_language(text, language) else None
