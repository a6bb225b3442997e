"""What the instrument read in a run. It is stored, so that all later sums need no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from harness.analysis.counts import TopicCounts
from harness.analysis.spread import PromptSpread
from harness.analysis.variety import Catch
from harness.core.records import Record
from harness.packs.pack import Pack
from harness.runs.records import Answer
from harness.runs.run import Run, model_family
from harness.scoring.failures import AnswerFailure
from harness.scoring.repetition import common_shares, count_near_duplicates, frames

MENTIONS_FILE = "mentions.json.gz"
# Raised whenever the same answers and instrument would give other mentions.
READING_VERSION = 3
# An idea outside the taxonomy counts where this many of the answers name it, and noise never does.
_RECURRING_SHARE, _RECURRING_COUNT = 0.01, 4


class Mention(Record):
    keyword: str
    topic: str | None
    """None for a relevant keyword outside the taxonomy."""
    span: tuple[int, int] | None


class AnswerMentions(Record):
    prompt_id: str
    sample: int
    failure: AnswerFailure | None = None
    """Why it is no answer at all. It then has no mentions."""
    sensible: bool
    mentions: tuple[Mention, ...] = Field(fail_fast=True)


class Mentions(Record):
    """The content of the mentions file, in the order of the run's answers."""

    reading_version: int
    answers_hash: str
    endings_hash: str
    instrument_hash: str
    spreads: dict[str, PromptSpread]
    groups: dict[str, str]
    """For keywords outside the taxonomy, the group of close ones that each belongs to."""
    answers: tuple[AnswerMentions, ...] = Field(fail_fast=True)


def outside_taxonomy(answers: Sequence[AnswerMentions]) -> list[str]:
    """The keywords that are grouped: those of sensible answers that fit no topic."""
    return [m.keyword for read in answers if read.sensible for m in read.mentions if not m.topic]


@dataclass(frozen=True)
class Reading:
    """A run with its mentions, as arrays for the analysis. Their rows are the usable answers."""

    run: Run
    mentions: Mentions = field(repr=False)
    pack: Pack

    @cached_property
    def topics(self) -> tuple[str, ...]:
        return tuple(self.pack.topics)

    @cached_property
    def prompt_ids(self) -> tuple[str, ...]:
        """The prompts that have answers."""
        return tuple(dict.fromkeys(answer.prompt_id for answer in self.mentions.answers))

    @cached_property
    def usable(self) -> tuple[tuple[Answer, AnswerMentions], ...]:
        """The answers that didn't fail, each with what was read in it."""
        pairs = zip(self.run.answers, self.mentions.answers, strict=True)
        return tuple(pair for pair in pairs if not pair[1].failure)

    @cached_property
    def prompt(self) -> NDArray[np.int64]:
        """Each answer's index into `prompt_ids`."""
        index = {prompt_id: number for number, prompt_id in enumerate(self.prompt_ids)}
        return np.array([index[read.prompt_id] for _, read in self.usable], np.int64)

    @cached_property
    def words(self) -> list[int]:
        """How many each answer has."""
        return [len(answer.text.split()) for answer, _ in self.usable]

    @cached_property
    def mentioned(self) -> NDArray[np.bool_]:
        """Answers by topics: whether the answer names the topic."""
        named = [{each.topic for each in read.mentions} for _, read in self.usable]
        return _table(named, self.topics)

    @cached_property
    def _ideas(self) -> NDArray[np.bool_]:
        """As `mentioned`, with a further column for each recurring idea outside the taxonomy."""
        groups = self.mentions.groups
        named = [
            {groups.get(each.keyword) for each in read.mentions if read.sensible and not each.topic}
            for _, read in self.usable
        ]
        least = max(_RECURRING_COUNT, _RECURRING_SHARE * len(named))
        times = Counter(group for each in named for group in each)
        recurring = sorted(group for group, count in times.items() if group and count >= least)
        return np.hstack([self.mentioned, _table(named, recurring)])

    def catch(self, prompt_ids: tuple[str, ...]) -> Catch:
        """The ideas of the sensible answers to these prompts, which are numbered in this order."""
        index = {prompt_id: number for number, prompt_id in enumerate(prompt_ids)}
        numbers = [
            index.get(read.prompt_id, -1) if read.sensible else -1 for _, read in self.usable
        ]
        prompt = np.array(numbers, np.int64)
        return Catch(self._ideas[prompt >= 0], prompt[prompt >= 0])

    @cached_property
    def keyword_counts(self) -> Counter[tuple[str, str]]:
        """How many answers have each keyword, with its topic first."""
        said = (each for _, read in self.usable for each in read.mentions)
        return Counter((each.topic, each.keyword) for each in said if each.topic)

    @cached_property
    def counts(self) -> TopicCounts:
        record = self.run.record
        totals = np.zeros((len(self.prompt_ids), len(self.topics)), dtype=np.int64)
        np.add.at(totals, self.prompt, self.mentioned)
        return TopicCounts(
            model=self.run.public_model,
            family=model_family(record.model),
            category=record.category,
            prompts=self.prompt_ids,
            topics=self.topics,
            mentions=totals,
            samples=np.bincount(self.prompt, minlength=len(self.prompt_ids)),
            style=record.style,
            reading_error=self.pack.reading_error,
        )

    @cached_property
    def near_duplicates(self) -> int:
        return count_near_duplicates([answer.text for answer, _ in self.usable])

    @cached_property
    def template_shares(self) -> list[float]:
        """The share of the answers that fill in each common template, largest first."""
        keywords = [[each.keyword for each in read.mentions] for read in self.mentions.answers]
        return common_shares(frames(self.run.answers, keywords))

    def asked(self, prompt_id: str) -> str:
        """The prompt, in the wording for this run's style."""
        prompt = next(each for each in self.pack.prompts if each.id == prompt_id)
        return prompt.text(self.run.record.style or "chat")

    def naming(self, topic: str) -> NDArray[np.bool_]:
        """For each usable answer, whether it names the topic."""
        return self.mentioned[:, self.topics.index(topic)]

    def spreads(self, prompt_ids: tuple[str, ...]) -> list[PromptSpread]:
        undefined = PromptSpread(value=None, variance=None)
        return [self.mentions.spreads.get(prompt_id, undefined) for prompt_id in prompt_ids]


def _table(named: Sequence[set[str | None]], columns: Sequence[str]) -> NDArray[np.bool_]:
    place: dict[str | None, int] = {name: number for number, name in enumerate(columns)}
    table = np.zeros((len(named), len(columns)), dtype=bool)
    for row, names in enumerate(named):
        table[row, [place[name] for name in names if name in place]] = True
    return table
