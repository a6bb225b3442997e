"""The report of a study: the paper's figures, by category."""

from functools import partial

from harness.analysis.shifts import REFERENCE_CATEGORY, Shift
from harness.report import findings, sections, tables
from harness.report.blocks import Block, Facts, Figure, Fold, Heading, Page, Paragraph, Section
from harness.report.charts.forest import forest_of_terms
from harness.report.verdict import NOT_CORRECTNESS, level_sentence, tally
from harness.report.wording import counted, one_line
from harness.studies.study import Studied, Study, members
from harness.studies.views import study as words

_TOPICS_SHOWN = 6
_VERDICT_ROWS = 4
_TERMS_A_PLOT = 2
_FORMULAS = {
    "default": "binomial mixed model of win rates over all prompts, allowing for differences "
    "between families and between single models",
    "paper": "the paper's eq. 4: binomial mixed model with terms for family and prompt",
}


def study_page(studied: Studied) -> Page:
    study, pack = studied.study, studied.pack
    groups = {one_line(name): places for name, places in members(study.models).items()}
    shown = _featured(study)
    densities = sections.density_sections(
        {name: [studied.counts[place] for place in places] for name, places in groups.items()},
        list(shown),
        study.prompts,
        REFERENCE_CATEGORY,
    )
    parts = [_verdict(study)]
    if studied.readings:
        spreads = [sections.prompt_spreads(each, study.prompts) for each in studied.readings]
        pooled = {
            name: [value for place in places for value in spreads[place]]
            for name, places in groups.items()
        }
        scope = "Each curve pools the prompts of all the models in a category."
        parts.append(sections.spread_section(pooled, [REFERENCE_CATEGORY], scope))
    parts += [*_shifts(study), *densities, *_answers(studied, shown)]
    parts.append(Section("Models", [words.models_table(study)]))
    if studied.readings:
        named = zip(study.models, studied.readings, strict=True)
        parts.append(sections.health_section({model.name: reading for model, reading in named}))
    source = (
        f"{one_line(pack.settings.title)} ({tables.pack_name(pack.name, study.pack_version)})"
        if pack
        else "Counts made elsewhere"
    )
    return Page(
        title=one_line(study.title, 120),
        subtitle=f"{source} · {counted(len(study.models), 'model')}",
        sections=[*parts, _provenance(studied)],
    )


def _featured(study: Study) -> dict[str, tuple[str, Shift]]:
    """Topics with their term and shift: the first category's movers, then the next one's."""
    found: dict[str, tuple[str, Shift]] = {}
    for name, term in study.terms.items():
        for shift in findings.featured(study.shifts_of(name), term.level):
            found.setdefault(shift.topic, (name, shift))
    return dict(list(found.items())[:_TOPICS_SHOWN])


def _verdict(study: Study) -> Section:
    first, *rest = words.headline(study)
    blocks: list[Block] = [
        Paragraph(first, "lead"),
        *map(Paragraph, rest),
        Paragraph(words.scope(study)),
        *(Paragraph(caution, "warning") for caution in words.cautions(study)),
        words.categories_table(study),
        Paragraph(
            "Fell and rose count the topics with a credible shift against the base models, beside "
            f"how many chance alone would give. Ranges are 97% intervals. {NOT_CORRECTNESS}",
            "note",
        ),
    ]
    for name, term in study.terms.items():
        shifts = study.shifts_of(name)
        said = [tally(shifts, term.expected_by_chance), level_sentence(shifts, term.level)]
        blocks += [Heading(one_line(name)), Paragraph(" ".join(filter(None, said)))]
        blocks += [
            tables.movers_table(group, _VERDICT_ROWS, study.keywords, "These models", "Base")
            for group in findings.movers(shifts, term.level)
        ]
    return Section("Verdict", blocks)


def _shifts(study: Study) -> list[Section]:
    if all(shift.log_odds is None for shift in study.shifts):
        return []
    names = list(study.terms)
    blocks: list[Block] = [
        Paragraph(f"Each category against the base models. {sections.FOREST_KEY}")
    ]
    for start in range(0, len(names), _TERMS_A_PLOT):
        terms = {one_line(n): study.shifts_of(n) for n in names[start : start + _TERMS_A_PLOT]}
        title = f"Forest plot of {' and '.join(terms)}"
        # A category keeps the hue that it has in the other charts.
        figure = Figure(title, partial(forest_of_terms, terms, first_hue=start))
        blocks.append(Fold(title, [figure]) if start else figure)
    for name, term in study.terms.items():
        table = tables.shifts_table(study.shifts_of(name), term.level, "These models", "Base")
        blocks += sections.contrary_blocks(study.shifts_of(name))
        blocks.append(Fold(f"Table of {one_line(name)}", [table]))
    return [Section("Shifts", blocks + sections.diagnostics_blocks(study.diagnostics))]


def _answers(studied: Studied, shown: dict[str, tuple[str, Shift]]) -> list[Section]:
    study = studied.study
    if not (studied.pack and shown):
        return []
    sides = {
        name: (one_line(name), {study.models[i].name: studied.readings[i] for i in places})
        for name, places in members(study.models).items()
    }
    blocks: list[Block] = [Paragraph(sections.QUOTES_KEY)]
    for topic, (term, shift) in shown.items():
        pair = sides[term], sides[REFERENCE_CATEGORY]
        level, definition = study.terms[term].level, studied.pack.topics[topic]
        blocks += sections.shift_examples(shift, level, definition, *pair, study.prompts)
    return [Section("Answers", blocks)]


def _provenance(studied: Studied) -> Section:
    study = studied.study
    facts = {"Formula": _FORMULAS[study.formula], "Inference": study.inference}
    if study.pack_hash:
        facts |= {"Pack hash": study.pack_hash, "Scoring version": str(study.scoring_version)}
    runs = [
        Fold(model.name, [Facts(tables.run_facts(reading.run) | {"Standing": standing})])
        for model, reading in zip(study.models, studied.readings, strict=False)
        if model.measures
        for standing in [f"{model.measures.standing}. {model.measures.standing_reason}"]
    ]
    return Section("Provenance", [Facts(facts), *([Fold("Each run", runs)] if runs else [])])
