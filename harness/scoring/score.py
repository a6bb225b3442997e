"""The one function through which every job scores a run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nsmallest
from statistics import fmean

from harness.analysis.intervals import UNDEFINED
from harness.analysis.shifts import Inference, Shifts, baseline_shifts, no_shifts, paired_shifts
from harness.core.errors import HarnessError
from harness.packs.pack import Pack
from harness.runs.run import Run
from harness.scoring.measures import (
    SCORING_VERSION,
    Measures,
    mean_variety,
    measure,
    measure_kept,
    pooled_spread,
)
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader
from harness.scoring.scores import Baseline, Scores
from harness.scoring.standing import failures_reason

_KEYWORDS_A_TOPIC = 3


@dataclass(frozen=True)
class Scored:
    """Scores, with all that a report needs to explain them."""

    scores: Scores
    reading: Reading
    baselines: tuple[Reading, ...]
    pack: Pack
    against_base: "Scored | None" = None
    """Beside the fixed baselines: the comparison with its stated base, if that has a run."""


def score_run(
    run: Run,
    reader: MentionReader,
    baseline: Run | None = None,
    inference: Inference = "fast",
    *,
    base: Run | None = None,
) -> Scored:
    """Score against `baseline`, or else the pack's fixed baselines and any stated `base`."""
    if not run.answers:
        raise HarnessError(f"{run.folder} has no answers yet. Run its `harness eval` again.")
    reading = reader.read(run)
    baselines = (reader.read(baseline),) if baseline else reader.baselines
    if not baselines:
        raise HarnessError("There are no baselines to measure shifts against. Pass --baseline.")
    scored = score_reading(
        reading, baselines, reader.pack, paired=bool(baseline), inference=inference
    )
    return replace(scored, against_base=score_run(run, reader, base)) if base else scored


def score_reading(
    reading: Reading,
    baselines: tuple[Reading, ...],
    pack: Pack,
    *,
    paired: bool = False,
    inference: Inference = "fast",
    measures: Measures | None = None,
) -> Scored:
    """The sums, which need no model. `paired` says that the one baseline is the user's choice.

    `measures` are the reading's own, where they are known already.
    """
    run, prompts = reading.run, reading.prompt_ids
    shifts = _shifts(reading, baselines, paired, inference)
    measures = measures or measure(reading, pack)
    marks = (*measures.marks, *(_pairing_marks(reading, baselines[0]) if paired else ()))
    asked = set(prompts)
    words = [
        count
        for other in baselines
        for count, (answer, _) in zip(other.words, other.usable, strict=True)
        if answer.prompt_id in asked
    ]
    scores = Scores(
        model=run.public_model,
        pack=pack.name,
        question=next(prompt.chat for prompt in pack.prompts if prompt.id in prompts),
        pack_version=pack.version,
        pack_hash=pack.hash,
        scoring_version=SCORING_VERSION,
        answers_hash=run.answers_hash,
        **dict(measures) | {"marks": marks},
        **dict(measure_kept([reading], baselines, prompts)),
        baseline=Baseline(
            kind="paired" if paired else "fixed" if baselines else "none",
            models=tuple(other.run.public_model for other in baselines),
            variety=mean_variety(baselines, prompts).value,
            spread=pooled_spread(baselines, prompts).value,
            words=fmean(words or [0]),
        ),
        **dict(shifts),
        win_rates=dict(zip(reading.topics, reading.counts.rates.tolist(), strict=True)),
        keywords=commonest_keywords([reading, *baselines]),
        spread_by_prompt={
            id_: spread.value for id_, spread in zip(prompts, reading.spreads(prompts), strict=True)
        },
    )
    return Scored(scores, reading, baselines, pack)


def commonest_keywords(readings: Sequence[Reading]) -> dict[str, tuple[str, ...]]:
    """For each topic, what it stands for in these runs."""
    said: Counter[tuple[str, str]] = Counter()
    for reading in readings:
        said.update(reading.keyword_counts)
    found = defaultdict(list)
    for (topic, keyword), times in said.items():
        found[topic].append((-times, keyword))
    return {
        topic: tuple(keyword for _, keyword in nsmallest(_KEYWORDS_A_TOPIC, found[topic]))
        for topic in readings[0].topics
    }


def _shifts(
    reading: Reading, baselines: Sequence[Reading], paired: bool, inference: Inference
) -> Shifts:
    counts, others = reading.counts, [other.counts for other in baselines]
    if not others:
        return Shifts(shifts=(), level=UNDEFINED, expected_by_chance=0)
    if not counts.answered.intersection(*(other.answered for other in others)):
        return no_shifts(counts, others)
    if paired:
        return paired_shifts(counts, others[0], inference)
    return baseline_shifts(counts, others, inference)


def _pairing_marks(reading: Reading, baseline: Reading) -> Iterator[str]:
    """What, besides the models, may set the two runs apart."""
    ours, theirs = reading.run, baseline.run
    if theirs.cut_short:
        yield f"Its baseline is unfinished: {len(theirs.answers):,} of {theirs.planned:,} answers."
    elif lacking := set(reading.prompt_ids) - set(baseline.prompt_ids):
        yield f"Its baseline lacks {len(lacking)} of its {len(reading.prompt_ids)} prompts."
    if failures := failures_reason(baseline):
        yield f"Its baseline: {failures}"
    precisions = ours.record.dtype, theirs.record.dtype
    if all(precisions) and len(set(precisions)) > 1:
        yield "It was sampled in {} and its baseline in {}.".format(*precisions)
    for deviation in theirs.record.deviations:
        if deviation not in ours.record.deviations:
            yield f"Its baseline: {deviation}"
