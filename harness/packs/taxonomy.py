"""A pack's topics and its labelled reference keywords."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.core.csv_rows import unguarded
from harness.core.errors import HarnessError, suggestion
from harness.core.rows import Row
from harness.core.tables import read_table

TOPICS_FILE = "topics.csv"
REFERENCES_FILE = "references.csv"

NOT_A_SOLUTION = "(not a solution)"
NO_TOPIC = "(no topic)"
UNSORTED = "(unsorted)"
"""Nobody has looked at the keyword yet, so the classifier doesn't learn from it."""
SPECIAL_LABELS = (UNSORTED, NO_TOPIC, NOT_A_SOLUTION)
# The classifier's memory grows with the square of this.
MAX_REFERENCES = 30_000

# A spreadsheet writes these in its own language: #NAME?, #¿NOMBRE?, #WERT!
_FORMULA_ERROR = re.compile(r"#[¿¡]?[A-Z/0Ú]+[?!]|#N/[AD]|Err:5\d\d")


@dataclass(frozen=True, slots=True)
class Reference:
    keyword: str
    topic: str
    """A topic's name, NOT_A_SOLUTION or NO_TOPIC."""


def normal_form(keyword: str) -> str:
    """The spelling under which a keyword is compared and embedded."""
    return " ".join(unicodedata.normalize("NFC", keyword).lower().split())


class LabelLookup:
    """Finds a topic or a special label by any spelling of its name."""

    def __init__(self, topics: Collection[str]) -> None:
        self.spellings = {label.strip("()"): label for label in SPECIAL_LABELS}
        self.spellings |= {normal_form(label): label for label in (*topics, *SPECIAL_LABELS)}

    def find(self, typed: str, where: str) -> str:
        if (label := self.spellings.get(normal_form(typed))) is None:
            hint = suggestion(normal_form(typed), self.spellings)
            raise HarnessError(f"{where}: {typed!r} is not in {TOPICS_FILE}.{hint}")
        return label


def read_topics(folder: Path) -> dict[str, str]:
    """Each topic's definition, in order of name."""
    topics: dict[str, str] = {}
    for topic, row in named_topics(read_table(folder / TOPICS_FILE, ("topic", "definition"))):
        topics[topic] = filled(row, "definition")
    return dict(sorted(topics.items()))


def named_topics(rows: Iterable[Row]) -> Iterator[tuple[str, Row]]:
    """Each row with its topic's name, which must be one that a pack can have."""
    taken = set(LabelLookup(()).spellings)
    for row in rows:
        topic = filled(row, "topic")
        if normal_form(topic) in taken:
            raise HarnessError(f"{row.where} repeats the topic {topic!r}. Remove or rename one.")
        if ";" in topic:
            raise HarnessError(
                f"{row.where}: the topic {topic!r} can't hold a semicolon, which separates the "
                "labels of an answer. Rename it."
            )
        taken.add(normal_form(topic))
        yield topic, row


def read_references(folder: Path, topics: Collection[str]) -> tuple[Reference, ...]:
    """In order of keyword, so that sorting the file changes nothing."""
    known = LabelLookup(topics)
    labels: dict[str, str] = {}
    for row in read_table(folder / REFERENCES_FILE, ("keyword", "topic")):
        keyword = normal_form(filled(row, "keyword"))
        label = known.find(filled(row, "topic"), row.where)
        if labels.setdefault(keyword, label) != label:
            raise HarnessError(
                f"{row.where} puts {keyword!r} under {label!r}, but an earlier line puts it "
                f"under {labels[keyword]!r}. Keep one."
            )
    references = tuple(Reference(*pair) for pair in sorted(labels.items()) if pair[1] != UNSORTED)
    if len(references) > MAX_REFERENCES:
        raise HarnessError(
            f"{folder / REFERENCES_FILE} labels {len(references):,} keywords, past the limit of "
            f"{MAX_REFERENCES:,}. Remove some from the largest topics."
        )
    return references


def cell(row: Row, column: str) -> str:
    """A cell's text on one line, without the mark that kept it from being a formula."""
    value = " ".join(unguarded(str(row.cells.get(column) or "")).split())
    if _FORMULA_ERROR.fullmatch(value):
        raise HarnessError(
            f"{row.where} has {value} as its {column}: a spreadsheet took the text for a formula. "
            "Type it again, with an apostrophe in front."
        )
    return value


def filled(row: Row, column: str) -> str:
    if value := cell(row, column):
        return value
    raise HarnessError(f"{row.where} has no {column}. Fill it in, or remove the line.")
