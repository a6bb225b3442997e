"""The report of one run."""

from harness.report import tables
from harness.report.blocks import Page, Paragraph, Section
from harness.report.verdict import run_verdict
from harness.scoring.score import Scored


def run_page(scored: Scored) -> Page:
    said, scores = run_verdict(scored), scored.scores
    lines = [Paragraph(text) for text in (said.headline, said.against, said.tally, said.spread)]
    shifts = tables.shifts_table(scores.shifts, scores.level)
    return Page(scores.model, tables.pack_name(scores), [Section("Verdict", [*lines, shifts])])
