"""Every measure of a run: its field in scores.json, and how it is computed.

A new measure needs its arithmetic in `analysis`, a field and a higher `SCORING_VERSION` here,
and a row in `report.measures`.
Intervals are 97%, and what is undefined is None.
"""

from collections.abc import Sequence
from statistics import fmean

from pydantic import computed_field

from harness.analysis.intervals import Interval
from harness.analysis.spread import PromptSpread, mean_spread, retention
from harness.analysis.topics import effective_topics, overlap
from harness.analysis.variety import Catch, variety, variety_kept
from harness.core.records import Record
from harness.packs.pack import Pack
from harness.scoring.health import Health, measure_health, on_topic_share
from harness.scoring.mentions import Reading
from harness.scoring.standing import Standing, answers_fault, decide_standing

# Raised whenever the same mentions would give other scores. Stored mentions stay valid.
SCORING_VERSION = 2


class Spread(Interval):
    """The paper calls its value the mean."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def mean(self) -> float | None:
        return self.value


class Measures(Record):
    """What holds of a run, whatever it is compared with."""

    answers: int
    failed: int
    """How many of the answers are empty, filtered or in another language. No rate counts them."""
    standing: Standing
    standing_reason: str
    fault: str | None
    """Why the figures mislead, if the answers are mostly unreadable, blended or collapsed."""
    marks: tuple[str, ...]
    """What a reader should know of how the answers were made. The run can still be ranked."""
    on_topic: float
    health: Health
    variety: Interval
    spread: Spread
    effective_topics: Interval
    overlap: Interval


class Kept(Record):
    """Measures as a share of the baselines' mean, on the same prompts."""

    variety_kept: Interval
    retention: Interval


def measure(reading: Reading, pack: Pack) -> Measures:
    health, prompts = measure_health(reading), reading.prompt_ids
    standing, standing_reason = decide_standing(reading, health, pack)
    return Measures(
        answers=len(reading.run.answers),
        failed=len(reading.run.answers) - len(reading.usable),
        standing=standing,
        standing_reason=standing_reason,
        fault=answers_fault(reading, health),
        marks=reading.run.record.deviations,
        on_topic=on_topic_share(reading),
        health=health,
        variety=mean_variety([reading], prompts),
        spread=Spread(**dict(pooled_spread([reading], prompts))),
        effective_topics=effective_topics(reading.mentioned, reading.prompt),
        overlap=overlap(reading.mentioned, reading.prompt),
    )


def own_measures(scores: Measures, reading: Reading) -> Measures:
    """The part of its stored scores that holds of a run whatever it is compared with."""
    own = {name: getattr(scores, name) for name in Measures.model_fields}
    return Measures(**own | {"marks": reading.run.record.deviations})


def measure_kept(
    readings: Sequence[Reading], baselines: Sequence[Reading], prompts: tuple[str, ...]
) -> Kept:
    """Several `readings` stand for their mean, as the models of one category do in a study."""
    return Kept(
        variety_kept=variety_kept(_catches(readings, prompts), _catches(baselines, prompts)),
        retention=retention(
            _mean_by_prompt(readings, prompts), [other.spreads(prompts) for other in baselines]
        ),
    )


def mean_variety(readings: Sequence[Reading], prompts: tuple[str, ...]) -> Interval:
    return variety(_catches(readings, prompts))


def pooled_spread(readings: Sequence[Reading], prompts: tuple[str, ...]) -> Interval:
    return mean_spread(_mean_by_prompt(readings, prompts))


def _catches(readings: Sequence[Reading], prompts: tuple[str, ...]) -> list[Catch]:
    return [reading.catch(prompts) for reading in readings]


def _mean_by_prompt(readings: Sequence[Reading], prompts: tuple[str, ...]) -> list[PromptSpread]:
    """On each prompt, the mean of the runs that have a spread there."""
    means = []
    for spreads in zip(*(reading.spreads(prompts) for reading in readings), strict=True):
        values = [spread.value for spread in spreads if spread.value is not None]
        variances = [spread.variance for spread in spreads if spread.variance is not None]
        means.append(
            PromptSpread(
                value=fmean(values) if values else None,
                variance=fmean(variances) / len(values) if variances else None,
            )
        )
    return means
