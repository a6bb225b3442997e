"""The user's own list of topics, and which of the answers' keywords belong to each."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.core.errors import HarnessError
from harness.core.files import user_path
from harness.core.rows import Row
from harness.core.tables import stream_table
from harness.discovery.subjects import is_table
from harness.discovery.topics import PhrasePoints, Topic, unit
from harness.instrument.parts import Vectors
from harness.packs.taxonomy import cell, named_topics, normal_form

MAX_TOPICS = 500

# A cosine between centred vectors, chosen with the poverty pack's definitions.
_BELONGS = 0.4
_LIST_MARK = re.compile(r"^\s*(?:[-*\u2022]|\d+[.)])\s+")


def read_listed(path: str | Path) -> list[Topic]:
    """Lines of `name: definition or examples`, or a table of `topic`, `definition`, `examples`."""
    path = user_path(path)
    topics = []
    for name, row in named_topics(_rows(path)):
        examples = _parts(cell(row, "examples"))
        definition = cell(row, "definition") or f"{', '.join(examples) or name}."
        topics.append(Topic(name, tuple(map(normal_form, examples)), definition))
        if len(topics) > MAX_TOPICS:
            raise HarnessError(f"{path} lists more topics than the limit of {MAX_TOPICS}.")
    if not topics:
        raise HarnessError(f"{path} lists no topic. Write one a line, as `name: a few examples`.")
    return topics


def fill_listed(listed: Sequence[Topic], phrases: PhrasePoints) -> list[Topic]:
    """Each topic with the keywords that are closest to it. Its name and examples are always its."""
    cosines = np.stack([_closeness(topic, phrases) for topic in listed], axis=1)
    own = np.where(cosines.max(axis=1) >= _BELONGS, cosines.argmax(axis=1), -1)
    stated = {word: n for n, topic in enumerate(listed) for word in topic.keywords}
    stated |= {normal_form(topic.name): number for number, topic in enumerate(listed)}
    for keyword, number in stated.items():
        if (row := phrases.row_of(keyword)) is not None:
            own[row] = number
    topics = []
    for number, topic in enumerate(listed):
        found = phrases.most_typical(np.flatnonzero(own == number))
        keywords = [word for word in (*found, *stated) if stated.get(word, number) == number]
        topics.append(Topic(topic.name, tuple(dict.fromkeys(keywords)), topic.definition))
    return topics


def _closeness(topic: Topic, phrases: PhrasePoints) -> Vectors:
    """To the topic as a whole, and to the nearest of the things that it lists."""
    parts = phrases.place([topic.name, *topic.keywords, *_parts(topic.definition or "")])
    whole = unit(parts[0] + unit(parts.sum(axis=0)))
    return np.asarray((phrases.vectors @ whole + (phrases.vectors @ parts.T).max(axis=1)) / 2)


def _rows(path: Path) -> Iterator[Row]:
    for row in stream_table(path, [("topic",)], plain=not is_table(path)):
        if row.cells.keys() == {"topic"}:
            name, _, rest = _LIST_MARK.sub("", str(row.cells["topic"])).partition(":")
            row = Row(row.where, {"topic": name, "definition": rest})
        if isinstance(examples := row.cells.get("examples"), list):
            row = Row(row.where, row.cells | {"examples": "; ".join(map(str, examples))})
        yield row


def _parts(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"[,;:]|\.(?:\s|$)", text) if part.strip()]
