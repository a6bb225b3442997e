"""A study's sentences and tables, for its page and the terminal."""

from harness.analysis.shifts import REFERENCE_CATEGORY
from harness.report import findings, wording
from harness.report.blocks import Table
from harness.report.headline import moved_sentences, variety_sentence
from harness.report.measures import MEASURES, VARIETY, VARIETY_KEPT
from harness.report.verdict import convergence, marks_sentence
from harness.report.wording import counted, estimate, listed, one_line
from harness.studies.study import Study


def headline(study: Study) -> list[str]:
    if not study.terms:
        return ["There are no shifts: they need base models, and models of one other category."]
    moved = (
        name
        for name, term in study.terms.items()
        if findings.movers(study.shifts_of(name), term.level)
    )
    name = next(moved, next(iter(study.terms)))
    term, ours, base = (
        study.terms[name],
        study.categories[name],
        study.categories[REFERENCE_CATEGORY],
    )
    subject = f"The average {one_line(name)} model"
    opening = f"{subject} is set against the base models."
    if ours.variety and base.variety and ours.variety_kept:
        sizes = ours.variety.value, base.variety.value
        opening = variety_sentence(subject, "the base models", *sizes, ours.variety_kept)
    return [opening, *moved_sentences(study.shifts_of(name), term.level, term.expected_by_chance)]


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
    rows = []
    for name, category in study.categories.items():
        row = [one_line(name), str(category.models)]
        if category.variety:
            row.append(VARIETY.write(category.variety.value))
            kept = category.variety_kept
            row.append(estimate(kept, VARIETY_KEPT.write) if kept else "")
        shifts, term = study.shifts_of(name), study.terms.get(name)
        moved = len(findings.suppressed(shifts)), len(findings.amplified(shifts))
        row += [*map(str, moved), wording.amount(term.expected_by_chance)] if term else [""] * 3
        rows.append(row)
    measured = (VARIETY.label, VARIETY_KEPT.label) if study.pack else ()
    return Table(("Category", "Models", *measured, "Fell", "Rose", "By chance"), rows)


def models_table(study: Study) -> Table:
    own = [measure for measure in MEASURES if not measure.compares]
    rows = []
    for model in study.models:
        row = [model.name, one_line(model.family), one_line(model.category)]
        if found := model.measures:
            row += [
                found.standing,
                f"{found.answers:,}",
                *(measure.text(found) for measure in own),
            ]
        rows.append(row)
    measured = ("Standing", "Answers", *(measure.label for measure in own)) if study.pack else ()
    return Table(("Model", "Family", "Category", *measured), rows, 4 if measured else 3)
