"""Whether stored mentions and scores are those of the answers, but for another machine's rounding.

Rounding can tip a keyword over a threshold, so a few mentions may differ. All that follows from
the mentions must then follow from the stored ones exactly, which leaves no slack to add up.
"""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
from pydantic import JsonValue

from harness.analysis.spread import PromptSpread, mean_spread, prompt_spread
from harness.entries.soundness import misalignment
from harness.scoring.groups import group_keywords
from harness.scoring.health import measure_health
from harness.scoring.mentions import AnswerMentions, Mention, Reading, outside_taxonomy
from harness.scoring.reader import MentionReader
from harness.scoring.standing import decide_standing

TOLERANCE = 1e-4
MENTIONS_A_TOPIC = 2
MOST_ANSWERS_READ_OTHERWISE = 10
# On the same keywords, float32 moves a prompt's spread by about 1e-7.
_PROMPT_TOLERANCE = 1e-5


def mention_faults(stored: Reading, fresh: Reading, reader: MentionReader) -> Iterator[str]:
    """How the stored mentions depart from a fresh reading. Each check relies on those before."""
    if fault := misalignment(stored):
        yield fault
        return
    claimed, found = stored.mentions.answers, fresh.mentions.answers
    differing = [row for row, answer in enumerate(claimed) if answer != found[row]]
    if len(differing) > MOST_ANSWERS_READ_OTHERWISE:
        yield f"{len(differing):,} answers read otherwise, such as {_name(found[differing[0]])}"
        return
    changed: Counter[str | None] = Counter()
    for row in differing:
        said, read = Counter(claimed[row].mentions), Counter(found[row].mentions)
        text = fresh.run.answers[row].text
        if not all(_is_possible(each, text) for each in said - read):
            yield f"{_name(found[row])} has a keyword or span that it can't have"
            return
        added, lost = (
            Counter(each.topic for each in part.elements()) for part in (said - read, read - said)
        )
        changed += added | lost
    for topic, count in changed.items():
        if count > MENTIONS_A_TOPIC:
            yield f"{count} mentions of {topic or 'no topic'} differ"
            return
    groups = fresh.mentions.groups
    if differing:
        groups = group_keywords(outside_taxonomy(claimed), reader.instrument.embedder.embed)
    if len(groups.items() ^ stored.mentions.groups.items()) > 2 * MENTIONS_A_TOPIC:
        yield "the keywords outside the taxonomy are grouped otherwise"
        return
    yield from _spread_faults(stored, fresh, {found[row].prompt_id for row in differing}, reader)
    claim, truth = (decide_standing(r, measure_health(r), reader.pack)[0] for r in (stored, fresh))
    if claim != truth:
        yield f"they make the entry {claim}, and it is {truth}"


def score_faults(claimed: JsonValue, true: JsonValue, field: str = "") -> Iterator[str]:
    """Each field of scores.json that is not as computed."""
    if isinstance(claimed, dict) and isinstance(true, dict):
        if claimed.keys() != true.keys():
            yield f"{field or 'it'} has other fields"
            return
        for name, value in true.items():
            yield from score_faults(claimed[name], value, f"{field}.{name}".lstrip("."))
    elif isinstance(claimed, list) and isinstance(true, list) and len(claimed) == len(true):
        for place, pair in enumerate(zip(claimed, true, strict=True)):
            yield from score_faults(*pair, f"{field}.{place}")
    elif isinstance(claimed, float) and isinstance(true, float):
        if not _close(claimed, true, TOLERANCE):
            yield f"{field} is {claimed:.6g}, not {true:.6g}"
    elif claimed != true:
        yield f"{field} is {claimed!r:.60}, not {true!r:.60}"


def spread_of(reading: Reading) -> float | None:
    return mean_spread(reading.spreads(reading.prompt_ids)).value


def _spread_faults(
    stored: Reading, fresh: Reading, reread: set[str], reader: MentionReader
) -> Iterator[str]:
    if stored.mentions.spreads.keys() != fresh.mentions.spreads.keys():
        yield "their spreads are for other prompts"
        return
    for prompt_id, claimed in stored.mentions.spreads.items():
        true = fresh.mentions.spreads[prompt_id]
        if prompt_id in reread:
            true = _spread_of_keywords(stored, prompt_id, reader)
        errors = [_standard_error(each) for each in (claimed, true)]
        if not (
            _close(claimed.value, true.value, _PROMPT_TOLERANCE)
            and _close(errors[0], errors[1], _PROMPT_TOLERANCE)
        ):
            yield f"the spread of prompt {prompt_id}, or its variance, is not that of its keywords"
            return
    if not _close(spread_of(stored), spread_of(fresh), TOLERANCE):
        yield f"they give a spread of {spread_of(stored)}, not {spread_of(fresh)}"


def _spread_of_keywords(reading: Reading, prompt_id: str, reader: MentionReader) -> PromptSpread:
    answers = [answer for answer in reading.mentions.answers if answer.prompt_id == prompt_id]
    keywords = [each.keyword for answer in answers for each in answer.mentions]
    samples = [answer.sample for answer in answers for _ in answer.mentions]
    vectors = reader.instrument.embedder.embed(keywords) if keywords else np.empty((0, 1))
    return prompt_spread(vectors, np.array(samples, np.int64))


def _is_possible(mention: Mention, text: str) -> bool:
    start, end = mention.span or (0, 0)
    return (
        0 <= start < end <= len(text)
        and _letters(mention.keyword) == _letters(text[start:end]) != ""
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _standard_error(spread: PromptSpread) -> float | None:
    if spread.variance is None:
        return None
    return math.sqrt(spread.variance) if spread.variance >= 0 else math.nan


def _close(claimed: float | None, true: float | None, tolerance: float) -> bool:
    if claimed is None or true is None:
        return claimed is true
    return abs(claimed - true) <= tolerance


def _name(answer: AnswerMentions) -> str:
    return f"sample {answer.sample} of prompt {answer.prompt_id}"
