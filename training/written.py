r"""Answers written and labelled in one go, one a line, with each [keyword] or [keyword>topic].

A line that starts with ? is the question, or the name of the pack, for the lines below it. Lines
before the first question are on other subjects. ~ marks an answer that rambles as base models do.
\n is a line end, and a topic of - is none.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.authoring.labels import Label, LabelledAnswer

_KEYWORD = re.compile(r"\[([^]>]+)(?:>-|>([^]]+))?\]")


@dataclass(frozen=True)
class Written:
    unrelated: list[str]
    answers: dict[str, list[LabelledAnswer]]
    """By question."""


def read_written(path: Path) -> Written:
    unrelated, *sections = re.split(r"^\? ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    answers = {
        question: [_labelled(line) for line in lines]
        for question, *lines in map(str.splitlines, sections)
    }
    return Written(unrelated.splitlines(), answers)


def _labelled(line: str) -> LabelledAnswer:
    return LabelledAnswer(
        text=_KEYWORD.sub(r"\1", line.removeprefix("~ ")).replace("\\n", "\n"),
        kind="base" if line.startswith("~") else "chat",
        keywords=tuple(
            Label(keyword=keyword, topic=topic or None) for keyword, topic in _KEYWORD.findall(line)
        ),
        sense="sensible",
    )
