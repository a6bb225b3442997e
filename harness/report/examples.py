"""Real answers, with their keywords marked. They are picked by a hash, never for what they say."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, groupby, zip_longest
from typing import Literal

from harness.core.errors import printable
from harness.report.blocks import Piece, Quote
from harness.report.wording import one_line
from harness.runs.records import Answer
from harness.scoring.mentions import AnswerMentions, Mention, Reading

_EXCERPT_CHARACTERS = 320
_LEAD_IN = 120


@dataclass(frozen=True, slots=True)
class _Candidate:
    name: str
    reading: Reading
    answer: Answer
    read: AnswerMentions


def quotes(
    readings: Mapping[str, Reading],
    prompt_ids: Collection[str],
    count: int,
    topic: str | None = None,
    naming: bool = True,
) -> list[Quote]:
    """Answers that name the topic, or with `naming` off that don't; any answers without a topic.

    The named readings take turns, and no text or prompt comes twice while another is left.
    """
    queues = [_queue(*named, prompt_ids, topic, naming) for named in readings.items()]
    in_turn = [found for found in chain.from_iterable(zip_longest(*queues)) if found]
    chosen: list[_Candidate] = []
    while in_turn and len(chosen) < count:
        used = {found.answer.prompt_id for found in chosen}
        turns = Counter(found.name for found in chosen)
        chosen.append(min(in_turn, key=lambda c: (c.answer.prompt_id in used, turns[c.name])))
        in_turn = [found for found in in_turn if found.answer.text != chosen[-1].answer.text]
    return [
        Quote(
            c.name,
            *c.answer.key,
            marked(c.answer.text, c.read.mentions, topic),
            one_line(c.reading.asked(c.answer.prompt_id), 300),
        )
        for c in chosen
    ]


def marked(
    text: str, mentions: Sequence[Mention], topic: str | None, longest: int = _EXCERPT_CHARACTERS
) -> tuple[Piece, ...]:
    """An excerpt round the topic's first keyword, cut into marked and unmarked pieces."""
    marks: list[Literal["topic", "other"] | None] = [None] * len(text)
    unplaced = []
    for mention in sorted(mentions, key=lambda mention: mention.topic == topic):
        mark: Literal["topic", "other"] = "topic" if topic and mention.topic == topic else "other"
        if mention.span:
            span = slice(*mention.span)
            marks[span] = [mark] * len(marks[span])
        elif mark == "topic":
            unplaced += [Piece(" ["), Piece(printable(mention.keyword), mark), Piece("]")]
    start, end = _window(text, marks.index("topic") if "topic" in marks else 0, longest)
    pieces = [
        Piece(printable("".join(" " if text[i].isspace() else text[i] for i in stretch)), mark)
        for mark, stretch in groupby(range(start, end), key=marks.__getitem__)
    ]
    before = [Piece("…")] if text[:start].strip() else []
    after = [Piece("…")] if text[end:].strip() else []
    return (*before, *pieces, *after, *unplaced) if text.strip() else ()


def _window(text: str, focus: int, longest: int) -> tuple[int, int]:
    """Cut at spaces, where there are any."""
    start = max(0, min(focus - _LEAD_IN, len(text) - longest))
    if start:
        start = max(start, text.find(" ", start, focus) + 1)
    end = start + longest
    if end >= len(text):
        return start, len(text)
    space = text.rfind(" ", end - 30, end)
    return start, space if space > 0 else end


def _queue(
    name: str, reading: Reading, prompt_ids: Collection[str], topic: str | None, naming: bool
) -> list[_Candidate]:
    def order(found: _Candidate) -> tuple[bool, int]:
        weak = topic is not None and not (found.read.sensible and found.read.mentions)
        return weak, zlib.crc32(f"{topic}{found.answer.key}".encode())

    wanted = set(prompt_ids)
    pairs: Iterable[tuple[Answer, AnswerMentions]] = reading.usable
    if topic is not None:
        pairs = compress(pairs, (reading.naming(topic) == naming).tolist())
    candidates = [_Candidate(name, reading, *pair) for pair in pairs if pair[0].prompt_id in wanted]
    return sorted(candidates, key=order)
