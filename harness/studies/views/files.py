"""The files that explain a comparison or a study."""

from dataclasses import replace

from harness.report.blocks import REPORT_FILE
from harness.report.files import RATES_FILE, SHIFTS_FILE, SPREAD_FILE
from harness.report.html import render_page
from harness.report.spreadsheets import (
    SPREAD_COLUMNS,
    count_rows,
    csv_text,
    shift_columns,
    shift_rows,
    spread_rows,
)
from harness.studies.comparison import Compared
from harness.studies.study import Studied, TermShift
from harness.studies.views.comparison_page import comparison_page
from harness.studies.views.study_page import study_page


def comparison_files(compared: Compared) -> dict[str, str]:
    comparison, evidence = compared.comparison, compared.evidence
    shifts = [
        row
        for run in comparison.runs
        for row in shift_rows(run.scores.shifts, model=run.name, baseline=comparison.reference.name)
    ]
    rates = (row for n, e in evidence.items() for row in count_rows(replace(e.counts, model=n)))
    spreads = [row for each in evidence.values() for row in each.spreads]
    return {
        SHIFTS_FILE: csv_text(shifts),
        RATES_FILE: csv_text(rates),
        SPREAD_FILE: csv_text(spreads),
        REPORT_FILE: render_page(comparison_page(compared)),
    }


def study_files(studied: Studied) -> dict[str, str]:
    study = studied.study
    spreads = [
        row
        for model, reading in zip(study.models, studied.readings, strict=False)
        for row in spread_rows(model.name, reading, study.prompts)
    ]
    return {
        SHIFTS_FILE: csv_text(shift_rows(study.shifts), shift_columns(TermShift)),
        RATES_FILE: csv_text([row for counts in studied.counts for row in count_rows(counts)]),
        SPREAD_FILE: csv_text(spreads, SPREAD_COLUMNS),
        REPORT_FILE: render_page(study_page(studied)),
    }
