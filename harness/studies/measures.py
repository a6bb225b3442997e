"""A study's figures, from its models' counts and readings."""

from collections.abc import Sequence

from harness.analysis.counts import TopicCounts, aligned
from harness.analysis.shifts import REFERENCE_CATEGORY, Formula, Inference, study_shifts
from harness.packs.pack import Pack
from harness.scoring.measures import SCORING_VERSION, mean_variety, measure_kept, pooled_spread
from harness.scoring.mentions import Reading
from harness.scoring.score import commonest_keywords
from harness.studies.study import Category, Study, StudyModel, Term, TermShift, members


def analyse(
    title: str,
    models: Sequence[StudyModel],
    counts: Sequence[TopicCounts],
    readings: Sequence[Reading],
    pack: Pack | None,
    formula: Formula,
    inference: Inference,
) -> Study:
    """If no category can be compared, runs still get a study, and bare counts are refused."""
    prompts = aligned(counts)[0].prompts
    places = members(models)
    comparable = REFERENCE_CATEGORY in places and len(places) > 1
    terms = study_shifts(counts, formula, inference) if comparable or not readings else {}
    read = {name: [readings[at] for at in group] for name, group in places.items() if readings}
    base = read.get(REFERENCE_CATEGORY, [])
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
            name: _category(read[name], base if name in terms else [], prompts)
            if readings
            else Category(models=len(group))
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
        keywords=commonest_keywords(readings) if readings else {},
        diagnostics=next((found.diagnostics for found in terms.values()), None),
    )


def _category(
    readings: Sequence[Reading], base: Sequence[Reading], prompts: tuple[str, ...]
) -> Category:
    kept = measure_kept(readings, base, prompts) if base else None
    return Category(
        models=len(readings),
        variety=mean_variety(readings, prompts),
        spread=pooled_spread(readings, prompts),
        variety_kept=kept.variety_kept if kept else None,
        retention=kept.retention if kept else None,
    )
