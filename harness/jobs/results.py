"""What jobs give to Python callers: each result as a table, in one line and in a notebook."""

import io
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

from rich.console import Console, RenderableType

from harness.report.folders import report_folder
from harness.report.measures import RANKING_MEASURES
from harness.report.model_card import model_card
from harness.report.spreadsheets import CsvRow, shift_rows
from harness.report.terminal import summary
from harness.report.wording import counted, model_name
from harness.scoring.score import Scored
from harness.scoring.scores import Scores
from harness.studies.comparison import Compared
from harness.studies.overall import ScoredOverall
from harness.studies.study import Studied
from harness.studies.views import overall, terminal
from harness.tracing import views
from harness.tracing.trace import Traced

if TYPE_CHECKING:
    from pandas import DataFrame

_NOTEBOOK_WIDTH = 100
# The classes keep a notebook from typesetting whatever stands between two dollar signs.
_NOTEBOOK_VIEW = '<pre class="tex2jax_ignore mathjax_ignore" style="line-height:1.3">{code}</pre>'


class Result(ABC):
    @classmethod
    def of(cls, plain: Any) -> Self:
        return cls(**vars(plain))

    def to_pandas(self) -> "DataFrame":
        """One row for each topic, and for each model, category or pack where there are several."""
        from pandas import DataFrame

        return DataFrame(self._rows())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._line()}>"

    def _repr_html_(self) -> str:
        """What the command prints."""
        console = Console(
            file=io.StringIO(), record=True, width=_NOTEBOOK_WIDTH, force_jupyter=False
        )
        console.print(self._summary())
        return console.export_html(code_format=_NOTEBOOK_VIEW, inline_styles=True)

    @abstractmethod
    def _rows(self) -> list[CsvRow]: ...

    @abstractmethod
    def _line(self) -> str: ...

    @abstractmethod
    def _summary(self) -> RenderableType: ...


class RunResult(Result, Scored):
    def model_card(self) -> str:
        """A section to paste into the model's card, in Markdown."""
        return model_card([self])

    def _rows(self) -> list[CsvRow]:
        return _topic_rows(self.scores)

    def _line(self) -> str:
        scores = self.scores
        figures = ", ".join(f"{m.label.lower()} {m.text(scores)}" for m in RANKING_MEASURES)
        return f"{model_name(scores.model)} on {scores.pack}, {figures}, in {report_folder(self)}"

    def _summary(self) -> RenderableType:
        return summary(self)


class OverallResult(Result, ScoredOverall):
    def model_card(self) -> str:
        """A section to paste into the model's card, in Markdown."""
        return model_card(self.scored, overall.headline(self.overall))

    def _rows(self) -> list[CsvRow]:
        packs = self.overall.packs.items()
        return [row for name, scores in packs for row in _topic_rows(scores, pack=name)]

    def _line(self) -> str:
        packs = counted(len(self.overall.packs), "pack")
        return f"{model_name(self.overall.model)} on {packs}, in {self.folder}"

    def _summary(self) -> RenderableType:
        return overall.overall_summary(self)


class ComparisonResult(Result, Compared):
    def _rows(self) -> list[CsvRow]:
        return [
            {"model": run.name, "step": run.step} | row | {"lost": row["topic"] in run.lost}
            for run in self.comparison.runs
            for row in _topic_rows(run.scores)
        ]

    def _line(self) -> str:
        runs = counted(len(self.comparison.runs), "run")
        return f"{runs} against {self.comparison.reference.name}, in {self.folder}"

    def _summary(self) -> RenderableType:
        return terminal.comparison_summary(self)


class StudyResult(Result, Studied):
    def _rows(self) -> list[CsvRow]:
        return shift_rows(self.study.shifts)

    def _line(self) -> str:
        return f"{counted(len(self.study.models), 'model')}, in {self.folder}"

    def _summary(self) -> RenderableType:
        return terminal.study_summary(self)


class TraceResult(Result, Traced):
    def _rows(self) -> list[CsvRow]:
        return views.topic_rows(self.trace)

    def _line(self) -> str:
        return f"{self.trace.relevant:,} of {counted(self.trace.rows, 'row')}, in {self.folder}"

    def _summary(self) -> RenderableType:
        return views.trace_summary(self)


def _topic_rows(scores: Scores, **leading: str) -> list[CsvRow]:
    """A run with no baseline has rates, and no shifts."""
    rates: list[CsvRow] = [
        {**leading, "topic": topic, "rate": rate} for topic, rate in scores.win_rates.items()
    ]
    return [
        row | {"keywords": ", ".join(scores.keywords.get(str(row["topic"]), ()))}
        for row in shift_rows(scores.shifts, **leading) or rates
    ]
