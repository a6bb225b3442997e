"""The files that explain a scored run, a comparison or a study."""

from harness.core.files import Content, write_together
from harness.report.blocks import REPORT_FILE
from harness.report.folders import report_folders
from harness.report.html import render_page
from harness.report.labels import run_labels
from harness.report.run_page import run_page
from harness.report.spreadsheets import count_rows, csv_text, shift_rows, spread_rows
from harness.scoring.mentions import MENTIONS_FILE
from harness.scoring.score import Scored
from harness.scoring.scores import SCORES_FILE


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
    return {
        "shifts.csv": csv_text(shift_rows(scored.scores.shifts, baseline=against)),
        "win_rates.csv": csv_text(count_rows(scored.reading.counts)),
        "spread.csv": csv_text(spreads),
        REPORT_FILE: render_page(run_page(scored)),
    }


def write_results(scored: Scored) -> None:
    run_folder = scored.reading.run.folder
    results: dict[str, Content] = {SCORES_FILE: scored.scores, **report_files(scored)}
    files = [
        ((folder.relative_to(run_folder) / name).as_posix(), content)
        for folder in report_folders(scored)
        for name, content in results.items()
    ]
    write_together(run_folder, [(MENTIONS_FILE, scored.reading.mentions), *files])
