"""Writing what is derived from a run into its folder."""

from harness.report.files import report_files
from harness.runs.files import write_atomically, write_record
from harness.scoring.mentions import MENTIONS_FILE
from harness.scoring.score import Scored
from harness.scoring.scores import SCORES_FILE


def write_results(scored: Scored) -> None:
    folder = scored.reading.run.folder
    write_record(folder / MENTIONS_FILE, scored.reading.mentions)
    write_record(folder / SCORES_FILE, scored.scores)
    for name, content in report_files(scored).items():
        write_atomically(folder / name, content)
