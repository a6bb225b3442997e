"""A study's figures, from its models' counts and readings."""

from collections.abc import Sequence
from statistics import fmean

from harness.analysis.counts import TopicCounts, aligned
from harness.analysis.shifts import REFERENCE_CATEGORY, Formula, Inference, study_shifts
from harness.analysis.spread import PromptSpread, mean_spread, retention
from harness.analysis.topics import effective_topics
from harness.packs.pack import Pack
from harness.report.verdict import answers_fault
from harness.scoring.health import measure_health, on_topic_share
from harness.scoring.mentions import SCORING_VERSION, Reading
from harness.scoring.standing import decide_standing
from harness.studies.study import Category, RunMeasures, Study, StudyModel, Term, TermShift, members


def run_measures(reading: Reading, pack: Pack) -> RunMeasures:
    health = measure_health(reading)
    standing, standing_reason = decide_standing(reading, health, pack)
    return RunMeasures(
        answers=len(reading.run.answers),
        standing=standing,
        standing_reason=standing_reason,
        marks=reading.run.record.deviations,
        fault=answers_fault(reading, health),
        on_topic=on_topic_share(reading),
        spread=mean_spread(reading.spreads(reading.prompt_ids)),
        effective_topics=effective_topics(reading.mentioned, reading.prompt),
    )


def analyse(
    title: str,
    models: Sequence[StudyModel],
    counts: Sequence[TopicCounts],
    readings: Sequence[Reading],
    pack: Pack | None,
    formula: Formula,
    inference: Inference,
) -> Study:
    """Hours of sampling get a report even if the categories allow no shifts; bare counts don't."""
    prompts = aligned(counts)[0].prompts
    places = members(models)
    comparable = REFERENCE_CATEGORY in places and len(places) > 1
    terms = study_shifts(counts, formula, inference) if comparable or not readings else {}
    spreads = {
        name: _mean_by_prompt([readings[place].spreads(prompts) for place in group])
        for name, group in places.items()
        if readings
    }
    base = spreads.get(REFERENCE_CATEGORY)
    return Study(
        title=title,
        pack=pack.name if pack else None,
        pack_version=pack.version if pack else None,
        pack_hash=pack.hash if pack else None,
        scoring_version=SCORING_VERSION,
        formula=formula,
        inference=inference,
        prompts=prompts,
        prompts_left_out=len(set().union(*(each.answered for each in counts))) - len(prompts),
        models=tuple(models),
        categories={
            name: Category(
                models=len(group),
                spread=mean_spread(spreads[name]) if spreads else None,
                retention=retention(spreads[name], [base]) if base and name in terms else None,
            )
            for name, group in places.items()
        },
        terms={
            name: Term(level=found.level, expected_by_chance=found.expected_by_chance)
            for name, found in terms.items()
        },
        shifts=tuple(
            TermShift(term=name, **dict(shift))
            for name, found in terms.items()
            for shift in found.shifts
        ),
        diagnostics=next((found.diagnostics for found in terms.values()), None),
    )


def _mean_by_prompt(models: Sequence[Sequence[PromptSpread]]) -> list[PromptSpread]:
    """On each prompt, the mean of the models that have a spread there."""
    means = []
    for spreads in zip(*models, strict=True):
        values = [spread.value for spread in spreads if spread.value is not None]
        variances = [spread.variance for spread in spreads if spread.variance is not None]
        means.append(
            PromptSpread(
                value=fmean(values) if values else None,
                variance=fmean(variances) / len(values) if variances else None,
            )
        )
    return means
