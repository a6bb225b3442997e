"""What the instrument read in a run. It is stored, so that all later sums need no model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from harness.analysis.counts import TopicCounts
from harness.analysis.spread import PromptSpread
from harness.core.records import Record
from harness.runs.run import Run, model_family
from harness.scoring.repetition import common_shares, count_near_duplicates, frames

MENTIONS_FILE = "mentions.json.gz"
# Raised whenever the same answers and pack would give other mentions or scores.
SCORING_VERSION = 1


class Mention(Record):
    keyword: str
    topic: str | None
    """None for a relevant keyword outside the taxonomy."""
    span: tuple[int, int] | None


class AnswerMentions(Record):
    prompt_id: str
    sample: int
    coherent: bool
    mentions: tuple[Mention, ...] = Field(fail_fast=True)


class Mentions(Record):
    """The content of the mentions file, in the order of the run's answers."""

    scoring_version: int
    answers_hash: str
    instrument_hash: str
    spreads: dict[str, PromptSpread]
    answers: tuple[AnswerMentions, ...] = Field(fail_fast=True)


@dataclass(frozen=True)
class Reading:
    """A run with its mentions, as arrays for the analysis."""

    run: Run
    mentions: Mentions
    topics: tuple[str, ...]

    @cached_property
    def prompt_ids(self) -> tuple[str, ...]:
        """The prompts that have answers."""
        return tuple(dict.fromkeys(answer.prompt_id for answer in self.mentions.answers))

    @cached_property
    def prompt(self) -> NDArray[np.int64]:
        """Each answer's index into `prompt_ids`."""
        index = {prompt_id: number for number, prompt_id in enumerate(self.prompt_ids)}
        return np.array([index[answer.prompt_id] for answer in self.mentions.answers], np.int64)

    @cached_property
    def mentioned(self) -> NDArray[np.bool_]:
        """Answers by topics: whether the answer names the topic."""
        column = {topic: number for number, topic in enumerate(self.topics)}
        table = np.zeros((len(self.mentions.answers), len(self.topics)), dtype=bool)
        for row, answer in enumerate(self.mentions.answers):
            table[row, [column[found.topic] for found in answer.mentions if found.topic]] = True
        return table

    @cached_property
    def counts(self) -> TopicCounts:
        record = self.run.record
        totals = np.zeros((len(self.prompt_ids), len(self.topics)), dtype=np.int64)
        np.add.at(totals, self.prompt, self.mentioned)
        return TopicCounts(
            model=record.model,
            family=model_family(record.model),
            category=record.category,
            prompts=self.prompt_ids,
            topics=self.topics,
            mentions=totals,
            samples=np.bincount(self.prompt),
        )

    @cached_property
    def near_duplicates(self) -> int:
        return count_near_duplicates([a.text for a in self.run.answers if a.text.strip()])

    @cached_property
    def template_shares(self) -> list[float]:
        """The share of the answers that fill in each common template, largest first."""
        keywords = [[each.keyword for each in read.mentions] for read in self.mentions.answers]
        return common_shares(frames(self.run.answers, keywords))

    def naming(self, topic: str) -> NDArray[np.bool_]:
        """For each answer, whether it names the topic."""
        return self.mentioned[:, self.topics.index(topic)]

    def spreads(self, prompt_ids: tuple[str, ...]) -> list[PromptSpread]:
        undefined = PromptSpread(value=None, variance=None)
        return [self.mentions.spreads.get(prompt_id, undefined) for prompt_id in prompt_ids]
