"""One model on several packs: its verdict, page and summary."""

import os
from functools import partial
from pathlib import Path
from urllib.parse import quote

from rich.console import Group, RenderableType
from rich.text import Text

from harness.report import findings
from harness.report.blocks import (
    REPORT_FILE,
    Block,
    Figure,
    Link,
    Links,
    Page,
    Paragraph,
    Section,
    Table,
)
from harness.report.charts.forest import shares_kept
from harness.report.folders import report_folder
from harness.report.headline import kept_clause
from harness.report.measures import RANKING_MEASURES, explained
from harness.report.run_page import headline_blocks, verdict_blocks
from harness.report.terminal import grid, prose, report_line
from harness.report.verdict import NOT_CORRECTNESS, baseline_name, marks_sentence, run_verdict
from harness.report.wording import counted, listed, model_name, one_line, shown_path
from harness.scoring.score import Scored
from harness.studies.overall import Overall, ScoredOverall


def headline(overall: Overall) -> str:
    first, name = next(iter(overall.packs.values())), model_name(overall.model)
    where = f"Over {counted(len(overall.packs), 'pack')}"
    if first.baseline.kind == "none":
        return f"{where}, {name} has no baseline. To see what it lost, name one with --baseline."
    if overall.variety_kept.value is None:
        return f"{where}, the variety kept by {name} is undefined, as one pack has no figure."
    reference = baseline_name(first) if first.baseline.kind == "paired" else "their baselines"
    return f"{where}, {name} is compared with {reference}: {kept_clause(overall.variety_kept)}."


def cautions(result: ScoredOverall) -> list[str]:
    packs = result.overall.packs.items()
    faults = [f"{name}: {scores.fault}" for name, scores in packs if scores.fault]
    faults += [each.scores.standing_reason for each in result.scored if each.pack.uncurated][:1]
    return faults + [marks_sentence(name, scores.marks) for name, scores in packs if scores.marks]


def packs_table(overall: Overall) -> Table:
    rows = [
        (
            name,
            *(measure.text(scores) for measure in RANKING_MEASURES),
            str(len(findings.suppressed(scores.shifts))),
            str(len(findings.amplified(scores.shifts))),
        )
        for name, scores in overall.packs.items()
    ]
    return Table(("Pack", *(measure.label for measure in RANKING_MEASURES), "Fell", "Rose"), rows)


def overall_page(result: ScoredOverall) -> Page:
    overall = result.overall
    kept = {name: scores.variety_kept for name, scores in overall.packs.items()}
    kept = {
        name: share
        for name, share in (kept | {"All packs": overall.variety_kept}).items()
        if share.value
    }
    blocks: list[Block] = [
        Paragraph(headline(overall), "lead"),
        *(Paragraph(caution, "warning") for caution in cautions(result)),
        *([Figure("Variety kept on each pack", partial(shares_kept, kept))] if kept else []),
        packs_table(overall),
        Paragraph(
            f"{explained(RANKING_MEASURES)} The overall figure is the packs' geometric mean. "
            f"{NOT_CORRECTNESS}",
            "note",
        ),
    ]
    answers = sum(scores.answers for scores in overall.packs.values())
    return Page(
        title=model_name(overall.model),
        subtitle=f"{listed(list(overall.packs))} · {counted(answers, 'answer')}",
        sections=[
            Section("Verdict", blocks),
            *(_pack_section(each, result.folder) for each in result.scored),
        ],
    )


def overall_summary(result: ScoredOverall) -> RenderableType:
    overall = result.overall
    return Group(
        prose(headline(overall), "bold"),
        Text(),
        grid(packs_table(overall)),
        Text(),
        *(prose(caution, "yellow") for caution in cautions(result)),
        *(
            prose(f"Draft pack: {shown_path(each.pack.folder)}", "cyan")
            for each in result.scored
            if each.pack.uncurated
        ),
        prose(NOT_CORRECTNESS, "dim"),
        report_line(result.folder),
    )


def _pack_section(scored: Scored, folder: Path) -> Section:
    said = run_verdict(scored)
    report = Path(os.path.relpath(report_folder(scored) / REPORT_FILE, folder))
    link = Link("This pack's charts and answers", quote(report.as_posix()))
    return Section(
        one_line(scored.pack.settings.title),
        [*headline_blocks(said), *verdict_blocks(said, scored.scores), Links("", [link])],
    )
