"""What a run says of a pack that can't score it yet: whether its prompts draw solutions."""

from collections import Counter
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError
from harness.core.records import Record
from harness.packs.pack import Pack
from harness.runs.run import Run
from harness.scoring.health import on_topic_share
from harness.scoring.measures import Spread, pooled_spread
from harness.scoring.reader import MentionReader
from harness.scoring.standing import failures_reason

_COMMONEST = 12


class Draft(Record):
    """The fields that it shares with scores.json mean the same."""

    model: str
    pack: str
    folder: Path
    answers: int
    standing: Literal["unranked"] = "unranked"
    standing_reason: str
    on_topic: float
    spread: Spread
    keywords: dict[str, int]
    """The commonest, each with the number of answers that name it."""


def is_draft(pack: Pack, *, comparing: bool) -> bool:
    """Whether a command can only store answers. One that asks for a comparison is refused."""
    if comparing and not pack.topics:
        reason = pack.lacks(has_baseline=True)
        raise HarnessError(f"{reason} Until then, there is nothing to compare.")
    return pack.lacks(has_baseline=comparing) is not None


def describe_draft(run: Run, reader: MentionReader) -> Draft:
    reading = reader.read(run)
    answers = reading.mentions.answers
    said = Counter(mention.keyword for answer in answers for mention in answer.mentions)
    return Draft(
        model=run.record.model,
        pack=run.record.pack,
        folder=run.folder,
        answers=len(answers),
        standing_reason=" ".join(
            filter(None, [failures_reason(reading), reader.pack.lacks() or "It is not scored."])
        ),
        on_topic=on_topic_share(reading),
        spread=Spread(**dict(pooled_spread([reading], reading.prompt_ids))),
        keywords=dict(said.most_common(_COMMONEST)),
    )
