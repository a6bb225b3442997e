r"""Answers written and labelled in one go, one a line, with each [keyword] in brackets.

A line that starts with ? is the question for the lines below it, and lines before the first
question are on other subjects. ~ marks an answer that rambles as base models do. \n is a line end.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.authoring.labels import Label, LabelledAnswer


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
        text=re.sub(r"^~ |[\[\]]", "", line).replace("\\n", "\n"),
        kind="base" if line.startswith("~") else "chat",
        keywords=tuple(Label(keyword=found) for found in re.findall(r"\[(.+?)\]", line)),
    )
