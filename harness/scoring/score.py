"""The one function through which every job scores a run."""

from dataclasses import dataclass
from statistics import fmean

from harness.analysis.shifts import Inference, baseline_shifts, paired_shifts
from harness.analysis.spread import mean_spread, retention
from harness.analysis.topics import effective_topics, overlap
from harness.core.errors import HarnessError
from harness.core.files import Content
from harness.packs.pack import Pack
from harness.runs.run import (
    Run,
)
from harness.scoring.health import measure_health, on_topic_share
from harness.scoring.mentions import MENTIONS_FILE, SCORING_VERSION, Reading
from harness.scoring.reader import Reader
from harness.scoring.scores import SCORES_FILE, Baseline, Scores, Spread
from harness.scoring.standing import decide_standing


@dataclass(frozen=True)
class Scored:
    """Scores, with all that a report needs to explain them."""

    scores: Scores
    reading: Reading
    baselines: tuple[Reading, ...]
    pack: Pack


def score_run(
    run: Run, reader: Reader, baseline: Run | None = None, inference: Inference = "fast"
) -> Scored:
    """Score against `baseline`, or else the pack's fixed baselines, on the run's own prompts."""
    if not run.answers:
        raise HarnessError(f"{run.folder} has no answers yet. Run its `harness eval` again.")
    reading = reader.read(run)
    baselines = (reader.read(baseline),) if baseline else reader.baselines
    return score_reading(
        reading, baselines, reader.pack, paired=bool(baseline), inference=inference
    )


def score_reading(
    reading: Reading,
    baselines: tuple[Reading, ...],
    pack: Pack,
    *,
    paired: bool = False,
    inference: Inference = "fast",
) -> Scored:
    """The sums, which need no model. `paired` says that the one baseline is the user's choice."""
    run, prompts = reading.run, reading.prompt_ids
    spreads = reading.spreads(prompts)
    baseline_spreads = [other.spreads(prompts) for other in baselines]
    means = [mean for row in baseline_spreads if (mean := mean_spread(row).value) is not None]
    shifts = (
        paired_shifts(reading.counts, baselines[0].counts, inference)
        if paired
        else baseline_shifts(reading.counts, [other.counts for other in baselines], inference)
    )
    health = measure_health(reading)
    standing, standing_reason = decide_standing(reading, health, pack)
    scores = Scores(
        model=run.record.model,
        pack=pack.name,
        pack_version=pack.version,
        pack_hash=pack.hash,
        scoring_version=SCORING_VERSION,
        answers_hash=run.answers_hash,
        answers=len(run.answers),
        standing=standing,
        standing_reason=standing_reason,
        marks=run.record.deviations,
        on_topic=on_topic_share(reading),
        health=health,
        spread=Spread.of(mean_spread(spreads)),
        retention=retention(spreads, baseline_spreads),
        effective_topics=effective_topics(reading.mentioned, reading.prompt),
        overlap=overlap(reading.mentioned, reading.prompt),
        baseline=Baseline(
            kind="paired" if paired else "fixed",
            models=tuple(other.run.record.model for other in baselines),
            spread=fmean(means) if means else None,
        ),
        **dict(shifts),
        win_rates=dict(zip(reading.topics, reading.counts.rates.tolist(), strict=True)),
        spread_by_prompt={id_: spread.value for id_, spread in zip(prompts, spreads, strict=True)},
    )
    return Scored(scores, reading, baselines, pack)


def score_files(scored: Scored) -> dict[str, Content]:
    """The scores go last, so an entry whose update is killed is still just stale."""
    return {MENTIONS_FILE: scored.reading.mentions, SCORES_FILE: scored.scores}
