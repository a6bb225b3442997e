"""How often a model mentioned each topic on each prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.analysis.arrays import Floats, Ints
from harness.core.errors import HarnessError


@dataclass(frozen=True, eq=False)
class TopicCounts:
    """Of `samples[prompt]` answers, `mentions[prompt, topic]` named the topic."""

    model: str
    family: str
    category: str
    prompts: tuple[str, ...]
    topics: tuple[str, ...]
    mentions: Ints
    samples: Ints
    style: str | None = None
    """Of the answers, where it is known: base or chat."""
    reading_error: float = 0
    """How far, in log odds, misreading moves a shift against answers of another style."""

    def __post_init__(self) -> None:
        shape = (len(self.prompts), len(self.topics))
        if self.mentions.shape != shape or self.samples.shape != shape[:1]:
            raise ValueError(f"The counts of {self.model} don't match its prompts and topics.")
        possible = (self.mentions >= 0) & (self.mentions <= self.samples[:, None])
        if not possible.all():
            prompt, topic = np.argwhere(~possible)[0]
            raise HarnessError(
                f"{self.model} has {self.mentions[prompt, topic]} mentions of "
                f"{self.topics[topic]!r} in {self.samples[prompt]} samples of prompt "
                f"{self.prompts[prompt]!r}. Count the answers that mention a topic, so that "
                "mentions lie between 0 and samples."
            )

    @property
    def answered(self) -> set[str]:
        """The prompts with at least one answer."""
        return {prompt for prompt, n in zip(self.prompts, self.samples, strict=True) if n}

    @property
    def rates(self) -> Floats:
        """Each topic's win rate, averaged over the answered prompts."""
        answered = self.samples > 0
        by_prompt = self.mentions[answered] / self.samples[answered, None]
        return np.asarray(by_prompt.sum(axis=0) / max(len(by_prompt), 1))

    @property
    def effective_samples(self) -> float:
        """A mean of win rates is as precise as this many answers spread evenly over the prompts."""
        samples = self.samples[self.samples > 0]
        return float(len(samples) ** 2 / (1 / samples).sum())

    def only(self, topics: Sequence[str]) -> "TopicCounts":
        return _select(self, self.prompts, tuple(topics))


def aligned(models: Sequence[TopicCounts]) -> list[TopicCounts]:
    """The same counts on the prompts that all answered, with topics in the first one's order."""
    first = models[0]
    shared = first.answered
    for counts in models:
        if differing := set(counts.topics) ^ set(first.topics):
            raise HarnessError(
                f"Only one of {first.model} and {counts.model} has counts for "
                f"{min(differing)!r}. Score both with the same pack, or give every topic a count."
            )
        shared &= counts.answered
        if not shared:
            raise HarnessError(
                f"{counts.model} has answers to none of the prompts that the other models share. "
                "Sample every model on the same prompts."
            )
    return [_select(counts, tuple(sorted(shared)), first.topics) for counts in models]


def _select(counts: TopicCounts, prompts: tuple[str, ...], topics: tuple[str, ...]) -> TopicCounts:
    rows = [counts.prompts.index(prompt) for prompt in prompts]
    columns = [counts.topics.index(topic) for topic in topics]
    return replace(
        counts,
        prompts=prompts,
        topics=topics,
        mentions=counts.mentions[np.ix_(rows, columns)],
        samples=counts.samples[rows],
    )
