"""A comparison or a study, for the terminal."""

from rich.console import Group, RenderableType
from rich.text import Text

from harness.core.locations import shipped
from harness.report import findings, tables
from harness.report.terminal import brief, grid, prose, report_line
from harness.report.verdict import NOT_CORRECTNESS
from harness.report.wording import one_line, shell_command, shown_path
from harness.studies.comparison import Compared
from harness.studies.study import Studied
from harness.studies.views import comparison, series, study

_FEW_ROWS = 3
_MOST_ROWS = 5
_MOST_RUNS = 12


def comparison_summary(compared: Compared) -> RenderableType:
    result = compared.comparison
    last = result.runs[-1]
    keywords = brief(comparison.keywords(result))
    if result.is_series:
        parts = [
            series.turns_table(result, turns, keywords, _MOST_ROWS if turns.down else _FEW_ROWS)
            for turns in series.turns(result)
        ]
    else:
        parts = [
            tables.movers_table(group, _FEW_ROWS, keywords, "Last run", "First")
            for group in findings.first_each_way(
                findings.movers(last.scores.shifts, last.scores.level)
            )
        ]
    shown = [parts, [comparison.overview_table(comparison.evenly(result, _MOST_RUNS))]]
    if last.came_back:
        title = f"Came back in {last.name}"
        shown.append([comparison.recoveries_table(title, last.came_back[:_MOST_ROWS])])
    return Group(
        prose(" ".join(comparison.headline(result)), "bold"),
        prose(comparison.scope(result)),
        Text(),
        *(Group(grid(*group), Text()) for group in shown if group),
        *(prose(caution, "yellow") for caution in comparison.cautions(compared)),
        *_next_command(compared),
        prose(NOT_CORRECTNESS, "dim"),
        report_line(compared.folder),
    )


def _next_command(compared: Compared) -> list[Text]:
    result = compared.comparison
    if not (result.has_steps and series.turns(result)):
        return []
    reference, *_, last = (each.run for each in compared.evidence.values())
    words = ["harness", "trace", "TRAINING_DATA", "--run", shown_path(last.folder)]
    if last.record.base != reference.record.model:
        words += ["--baseline", shown_path(reference.folder)]
    if not compared.pack.folder.resolve().is_relative_to(shipped("domains")):
        words += ["--pack", shown_path(compared.pack.folder)]
    return [
        prose("To find these topics in the training data:", "dim"),
        Text(f"  {shell_command(*words)}", "cyan"),
    ]


def study_summary(studied: Studied) -> RenderableType:
    result = studied.study
    parts: list[RenderableType] = [
        prose(" ".join(study.headline(result)), "bold"),
        prose(study.scope(result)),
        Text(),
        grid(study.categories_table(result)),
        Text(),
    ]
    for name, term in result.terms.items():
        if groups := findings.movers(result.shifts_of(name), term.level):
            label = one_line(name, 16)
            moved = [
                tables.movers_table(group, _FEW_ROWS, brief(result.keywords), label, "base")
                for group in findings.first_each_way(groups)
            ]
            parts += [grid(*moved), Text()]
    parts += [prose(caution, "yellow") for caution in study.cautions(result)]
    return Group(*parts, prose(NOT_CORRECTNESS, "dim"), report_line(studied.folder))
