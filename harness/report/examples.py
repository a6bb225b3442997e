"""Real answers, with their keywords marked. They are picked by a hash, never for what they say."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress, groupby
from typing import Literal

from harness.core.errors import printable
from harness.report.blocks import Piece, Quote
from harness.report.wording import one_line
from harness.runs.records import Answer
from harness.scoring.mentions import AnswerMentions, Mention, Reading

_EXCERPT_CHARACTERS = 320
_LEAD_IN = 120

_Found = tuple[Answer, AnswerMentions]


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
    queues = {name: _queue(each, prompt_ids, topic, naming) for name, each in readings.items()}
    chosen: list[Quote] = []
    texts: set[str] = set()
    while len(chosen) < count:
        used, turns = {each.prompt_id for each in chosen}, Counter(each.model for each in chosen)
        offers = [
            (queue[place][0].prompt_id in used, turns[name], place, name)
            for name, queue in queues.items()
            if (place := _next_place(queue, texts, used)) is not None
        ]
        if not offers:
            break
        *_, place, name = min(offers, key=lambda offer: offer[:-1])
        answer, read = queues[name][place]
        texts.add(answer.text)
        asked = one_line(readings[name].asked(answer.prompt_id), 300)
        chosen.append(Quote(name, *answer.key, marked(answer.text, read.mentions, topic), asked))
    return chosen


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
    reading: Reading, prompt_ids: Collection[str], topic: str | None, naming: bool
) -> list[_Found]:
    def order(found: _Found) -> tuple[bool, int]:
        answer, read = found
        weak = topic is not None and not (read.sensible and read.mentions)
        return weak, zlib.crc32(f"{topic}{answer.key}".encode())

    wanted = set(prompt_ids)
    pairs: Iterable[_Found] = reading.usable
    if topic is not None:
        pairs = compress(pairs, (reading.naming(topic) == naming).tolist())
    return sorted((pair for pair in pairs if pair[0].prompt_id in wanted), key=order)


def _next_place(queue: Sequence[_Found], texts: set[str], prompt_ids: set[str]) -> int | None:
    """Of the first answer with a new text and a new prompt, or else with a new text."""
    for avoided in (prompt_ids, set()):
        for place, (answer, _) in enumerate(queue):
            if answer.text not in texts and answer.prompt_id not in avoided:
                return place
    return None
