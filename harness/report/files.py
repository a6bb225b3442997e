"""The files that explain a scored run."""

from collections.abc import Mapping

from harness.analysis.shifts import Shift
from harness.core.files import Content, write_together
from harness.report.blocks import REPORT_FILE
from harness.report.folders import report_folders
from harness.report.html import render_page
from harness.report.labels import run_labels
from harness.report.model_card import MODEL_CARD_FILE, model_card
from harness.report.run_page import run_page
from harness.report.spreadsheets import count_rows, csv_text, shift_columns, shift_rows, spread_rows
from harness.scoring.mentions import MENTIONS_FILE
from harness.scoring.score import Scored
from harness.scoring.scores import SCORES_FILE

SHIFTS_FILE, RATES_FILE, SPREAD_FILE = "shifts.csv", "win_rates.csv", "spread.csv"
REPORT_FILES = (SHIFTS_FILE, RATES_FILE, SPREAD_FILE, MODEL_CARD_FILE, REPORT_FILE)


def report_files(scored: Scored) -> dict[str, str]:
    """Each file's name and content."""
    readings = (scored.reading, *scored.baselines)
    labels = run_labels([reading.run for reading in readings])
    spreads = [
        row
        for label, reading in zip(labels, readings, strict=True)
        for row in spread_rows(label, reading, scored.reading.prompt_ids)
    ]
    against = "; ".join(scored.scores.baseline.models)
    shifts = shift_rows(scored.scores.shifts, baseline=against)
    return {
        SHIFTS_FILE: csv_text(shifts, shift_columns(Shift, "baseline")),
        RATES_FILE: csv_text(count_rows(scored.reading.counts)),
        SPREAD_FILE: csv_text(spreads),
        MODEL_CARD_FILE: model_card([scored]),
        REPORT_FILE: render_page(run_page(scored)),
    }


def write_results(scored: Scored) -> None:
    """The scores go first, so that they outlast a process that is killed while it draws."""
    run_folder = scored.reading.run.folder
    folders = [folder.relative_to(run_folder) for folder in report_folders(scored)]

    def in_each(files: Mapping[str, Content | None]) -> list[tuple[str, Content | None]]:
        return [((at / name).as_posix(), files[name]) for at in folders for name in files]

    scores = in_each({**dict.fromkeys(REPORT_FILES), SCORES_FILE: scored.scores})
    write_together(run_folder, [(MENTIONS_FILE, scored.reading.mentions), *scores])
    write_together(run_folder, in_each(report_files(scored)))
