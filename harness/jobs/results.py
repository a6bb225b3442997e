"""Writing what is derived from a run into its folder."""

from harness.report.files import report_files
from harness.runs.files import write_together
from harness.scoring.entries import score_files
from harness.scoring.score import Scored


def write_results(scored: Scored) -> None:
    files = {**score_files(scored), **report_files(scored)}
    write_together(scored.reading.run.folder, files.items())
