"""Writing what is derived from a run into its folder."""

from harness.report.files import report_files
from harness.runs.files import write_atomically
from harness.scoring.entries import save_scores
from harness.scoring.score import Scored


def write_results(scored: Scored) -> None:
    folder = scored.reading.run.folder
    save_scores(scored, folder)
    for name, content in report_files(scored).items():
        write_atomically(folder / name, content)
