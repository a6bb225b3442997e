"""A pack's topics and its labelled reference keywords."""

from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError, suggestion
from harness.tables import Row, read_table

TOPICS_FILE = "topics.csv"
REFERENCES_FILE = "references.csv"

NOT_A_SOLUTION = "(not a solution)"
NO_TOPIC = "(no topic)"


@dataclass(frozen=True, slots=True)
class Reference:
    keyword: str
    topic: str
    """A topic's name, NOT_A_SOLUTION or NO_TOPIC."""


def normal_form(keyword: str) -> str:
    """The spelling under which a keyword is compared and embedded."""
    return " ".join(keyword.lower().split())


def read_topics(folder: Path) -> dict[str, str]:
    """Each topic's definition, in order of name."""
    topics: dict[str, str] = {}
    for row in read_table(folder / TOPICS_FILE, ("topic", "definition")):
        topic = _filled(row, "topic")
        if normal_form(topic) in map(normal_form, topics):
            raise HarnessError(f"{row.where} repeats the topic {topic!r}. Remove one.")
        topics[topic] = _filled(row, "definition")
    return dict(sorted(topics.items()))


def read_references(folder: Path, topics: dict[str, str]) -> tuple[Reference, ...]:
    """In order of keyword, so that sorting the file changes nothing."""
    known = {normal_form(label): label for label in (*topics, NOT_A_SOLUTION, NO_TOPIC)}
    labels: dict[str, str] = {}
    for row in read_table(folder / REFERENCES_FILE, ("keyword", "topic")):
        keyword, label = normal_form(_filled(row, "keyword")), normal_form(_filled(row, "topic"))
        if label not in known:
            raise HarnessError(
                f"{row.where}: {label!r} is not in {TOPICS_FILE}.{suggestion(label, known)}"
            )
        if labels.setdefault(keyword, known[label]) != known[label]:
            raise HarnessError(
                f"{row.where} puts {keyword!r} under {label!r}, but an earlier line puts it "
                f"under {labels[keyword]!r}. Keep one."
            )
    return tuple(Reference(*pair) for pair in sorted(labels.items()))


def _filled(row: Row, column: str) -> str:
    if value := " ".join(str(row.cells.get(column) or "").split()):
        return value
    raise HarnessError(f"{row.where} has no {column}. Fill it in, or remove the line.")
