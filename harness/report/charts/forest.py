"""Estimates with their intervals, one to a row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.report import findings
from harness.report.charts.canvas import (
    LINE_HEIGHT,
    Canvas,
    Scale,
    fitted,
    number_tick,
    share_tick,
    text_width,
)
from harness.report.charts.style import BLUE, GREY, GRID, HUES, ROOMY, RULE, VERMILION, Pen
from harness.report.wording import percent

_BAR = 1.8
_FINDINGS = {
    findings.SUPPRESSED: Pen(VERMILION, _BAR),
    findings.UNCLEAR: Pen(GREY, _BAR),
    findings.AMPLIFIED: Pen(BLUE, _BAR),
}
_SHIFT = "Shift in log odds"
_RATES_WIDTH = 120


def forest(shifts: Sequence[Shift], width: int, level: float | None = None) -> str:
    """One comparison's observed shifts, coloured by finding. A dashed rule marks `level`."""
    observed = [shift for shift in findings.by_size(shifts) if shift.log_odds is not None]
    canvas = Canvas(width)
    top = canvas.legend(_FINDINGS, shapes=[0] * len(_FINDINGS))
    rows = _Rows(canvas, [shift.topic for shift in observed], top, LINE_HEIGHT)
    right = width - (_RATES_WIDTH if width > ROOMY else 10)
    x = rows.axis(_SHIFT, _reach(observed, level or 0), right, number_tick)
    rows.rule(x(0), RULE)
    if level is not None:
        rows.rule(x(level), replace(RULE, dashes="4 3"))
    for shift, y in zip(observed, rows.middles, strict=True):
        _draw_shift(canvas, shift, x, y, _FINDINGS[findings.credible_finding(shift)])
        if width > ROOMY:
            rates = f"{percent(shift.rate)} vs {percent(shift.baseline_rate)}"
            canvas.text(rates, (right + 12, y), quiet=True)
    return canvas.svg(rows.bottom + 4)


def forest_of_terms(terms: Mapping[str, Sequence[Shift]], width: int, first_hue: int = 0) -> str:
    """Several comparisons with one reference, in the order of the first one's shifts."""
    observed = [
        {shift.topic: shift for shift in shifts if shift.log_odds is not None}
        for shifts in terms.values()
    ]
    order = [shift.topic for shift in findings.by_size(next(iter(terms.values())))]
    topics = [topic for topic in order if any(topic in each for each in observed)]
    pens = [Pen(HUES[(first_hue + number) % len(HUES)], _BAR) for number in range(len(terms))]
    canvas = Canvas(width)
    top = canvas.legend(dict(zip(terms, pens, strict=True)), shapes=range(len(terms)))
    rows = _Rows(canvas, topics, top, 10 + 8 * len(terms))
    reach = _reach(shift for each in observed for shift in each.values())
    x = rows.axis(_SHIFT, reach, width - 10, number_tick)
    rows.rule(x(0), RULE)
    for number, (shifts, pen) in enumerate(zip(observed, pens, strict=True)):
        for topic, y in zip(topics, rows.middles, strict=True):
            if shift := shifts.get(topic):
                faded = replace(pen, opacity=1 if shift.credible else 0.55)
                _draw_shift(
                    canvas, shift, x, y + 8 * (number - (len(terms) - 1) / 2), faded, number
                )
    return canvas.svg(rows.bottom + 4)


def shares_kept(runs: Mapping[str, Interval], width: int, gate: float | None = None) -> str:
    """The variety kept in each row, in the order given. A dashed rule marks the gate."""
    canvas, pen = Canvas(width), Pen(BLUE, _BAR)
    rows = _Rows(canvas, list(runs), 0, 26)
    highest = max(1, gate or 0, *(each.high or each.value or 0 for each in runs.values()))
    x = rows.axis("Variety kept", (0, highest * 1.04), width - 20, share_tick)
    rows.rule(x(1), RULE)
    if gate is not None:
        rows.rule(x(gate), Pen(VERMILION, dashes="4 3"))
    for kept, y in zip(runs.values(), rows.middles, strict=True):
        if kept.low is not None and kept.high is not None:
            canvas.line([(x(kept.low), y), (x(kept.high), y)], pen)
        if kept.value is not None:
            canvas.dot((x(kept.value), y), pen)
    return canvas.svg(rows.bottom + 4)


class _Rows:
    """Labelled rows under an axis."""

    def __init__(self, canvas: Canvas, names: Sequence[str], top: float, pitch: float) -> None:
        self._canvas, self._top = canvas, top + 2 * LINE_HEIGHT + 4
        self._labels = fitted(names, canvas.width * 0.47)
        self.middles = [self._top + (row + 0.6) * pitch for row in range(len(names))]
        self.bottom = self._top + (len(names) + 0.2) * pitch

    def axis(
        self, title: str, reach: tuple[float, float], right: float, write: Callable[[float], str]
    ) -> Scale:
        canvas = self._canvas
        x = Scale(*reach, max(map(text_width, self._labels), default=0) + 14, right)
        canvas.text(title, ((x.start + x.end) / 2, self._top - 31), "middle", quiet=True)
        canvas.x_axis(x, self._top, write, grid_to=self.bottom)
        for label, y in zip(self._labels, self.middles, strict=True):
            canvas.text(label, (x.start - 8, y), "end")
            canvas.line([(x.start, y), (x.end, y)], replace(GRID, opacity=0.1))
        return x

    def rule(self, at: float, pen: Pen) -> None:
        self._canvas.line([(at, self._top), (at, self.bottom)], pen)


def _drawn_ends(shift: Shift) -> list[float]:
    ends = {None: (shift.low, shift.high), "upper": (shift.high,), "lower": (shift.low,)}
    return [end or 0 for end in ends[shift.bound]]


def _reach(shifts: Iterable[Shift], also: float = 0) -> tuple[float, float]:
    ends = [-1, 1, also, *(end for shift in shifts for end in _drawn_ends(shift))]
    return min(ends) - 0.5, max(ends) + 0.5


def _draw_shift(canvas: Canvas, shift: Shift, x: Scale, y: float, pen: Pen, shape: int = 0) -> None:
    """An interval is a bar with a dot. A bound is a tick with a dotted line to the open side."""
    ends = [x(end) for end in _drawn_ends(shift)]
    if shift.bound:
        open_side = x.start if shift.bound == "upper" else x.end
        canvas.line([(ends[0], y), (open_side, y)], replace(pen, dashes="2 3"))
        canvas.line([(ends[0], y - 5), (ends[0], y + 5)], replace(pen, width=2.5))
    else:
        canvas.line([(end, y) for end in ends], pen)
        canvas.dot((x(shift.log_odds or 0), y), pen, filled=shift.credible, shape=shape)
