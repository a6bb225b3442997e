"""A study of many models: the content of study.json, and its sentences and tables."""

from harness.analysis.shifts import REFERENCE_CATEGORY
from harness.report import findings, wording
from harness.report.blocks import Table
from harness.report.verdict import convergence, lead_sentence, marks_sentence
from harness.report.wording import counted, estimate, listed, one_line, percent
from harness.studies.study import (
    Study,
)


def headline(study: Study) -> str:
    if not study.terms:
        return "There are no shifts: they need base models, and models of one other category."
    for name, term in study.terms.items():
        shifts, by_chance = study.shifts_of(name), term.expected_by_chance
        if groups := findings.movers(shifts, term.level):
            subject = f"The average {one_line(name)} model"
            return lead_sentence(subject, "the base models", groups[0], shifts, by_chance)
    return "No topic shifted credibly against the base models, in any category."


def scope(study: Study) -> str:
    base = [model.name for model in study.models if model.category == REFERENCE_CATEGORY]
    families = len({model.family for model in study.models})
    size = (
        f"{counted(len(study.models), 'model')} of {families} "
        f"{'family' if families == 1 else 'families'}, on {counted(len(study.prompts), 'prompt')}."
    )
    return f"{size} Measured against {listed(base, 8)}." if study.terms else size


def cautions(study: Study) -> list[str]:
    said = [f"Left out {one_line(f'{f.model}: {f.reason}', 400)}" for f in study.failed]
    said += [
        f"{model.name} is counted, but its figures mislead. {model.measures.fault}"
        for model in study.models
        if model.measures and model.measures.fault
    ]
    said += [
        marks_sentence(model.name, model.measures.marks)
        for model in study.models
        if model.measures and model.measures.marks
    ]
    if study.prompts_left_out:
        left_out = counted(study.prompts_left_out, "prompt")
        said.append(f"Left out {left_out} that only some of the models answered.")
    if study.formula == "paper" and study.terms:
        said.append(
            "The paper's formula has no term for the single model, so one model's quirks can pass "
            "for a shift. Expect more false alarms than chance alone would give."
        )
    return [*said, *filter(None, [convergence(study.diagnostics)])]


def categories_table(study: Study) -> Table:
    has_spread = study.pack is not None
    rows = []
    for name, category in study.categories.items():
        row = [one_line(name), str(category.models)]
        if category.spread:
            row.append(wording.distance(category.spread.value))
            row.append(estimate(category.retention, percent) if category.retention else "")
        shifts, term = study.shifts_of(name), study.terms.get(name)
        moved = len(findings.suppressed(shifts)), len(findings.amplified(shifts))
        row += [*map(str, moved), wording.amount(term.expected_by_chance)] if term else [""] * 3
        rows.append(row)
    spread_columns = ("Spread", "Retention") if has_spread else ()
    return Table(("Category", "Models", *spread_columns, "Fell", "Rose", "By chance"), rows)


def models_table(study: Study) -> Table:
    rows = []
    for model in study.models:
        row = [model.name, one_line(model.family), one_line(model.category)]
        if found := model.measures:
            row += [
                found.standing,
                f"{found.answers:,}",
                estimate(found.spread, wording.distance),
                wording.amount(found.effective_topics.value),
            ]
        rows.append(row)
    measured = ("Standing", "Answers", "Spread", "Effective topics") if study.pack else ()
    return Table(("Model", "Family", "Category", *measured), rows, 4 if measured else 3)
