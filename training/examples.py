"""The labelled answers that the taggers learn from."""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.authoring.labels import Label, LabelledAnswer, Sense
from training.written import read_written

FOLDER = Path(__file__).parent
PACKS = ("climate", "democracy", "poverty")


@dataclass(frozen=True)
class Example:
    text: str
    keywords: tuple[Label, ...]
    question: str
    """A pack's name, or else the question itself."""
    sense: Sense | None = "sensible"
    cut_off: bool = False
    has_spans: bool = True
    """False for a reference keyword, which teaches its topic and nothing about its edges."""

    @classmethod
    def of(cls, answer: LabelledAnswer, question: str) -> "Example":
        return cls(answer.text, answer.keywords, question, answer.sense, answer.finish == "length")


def read_labelled(path: Path) -> list[LabelledAnswer]:
    return list(map(LabelledAnswer.model_validate_json, gzip.open(path).readlines()))


def labelled_answers(pack: str) -> list[LabelledAnswer]:
    return read_labelled(FOLDER / "answers" / f"{pack}.jsonl.gz")


def is_for_tuning(text: str) -> bool:
    """One answer in ten is never trained on, so that no setting is chosen on a validation set."""
    return zlib.crc32(text.encode()) % 10 == 0


def written_examples(path: Path) -> Iterator[Example]:
    for question, answers in read_written(path).answers.items():
        yield from (Example.of(answer, question) for answer in answers)
