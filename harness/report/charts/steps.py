"""Figures over the steps of a training run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.analysis.intervals import Interval
from harness.report.charts.canvas import LINE_HEIGHT, Canvas, Scale, fitted, number_tick, share_tick
from harness.report.charts.style import BLUE, GREY, ROOMY, VERMILION, Pen

_AXIS_WIDTH = 42
_PANEL_HEIGHT = 132
_MOST_DOTS = 30
_REFERENCE = Pen(GREY, 1.4, "4 3")


class Course(NamedTuple):
    """A topic's win rate at each step."""

    rates: Sequence[float]
    reference: float
    turn: int
    """The step to mark."""


def variety_over_steps(
    varieties: Mapping[int, Interval], width: int, reference: float | None, unit: str
) -> str:
    """Each step's variety with its interval. A dashed rule marks the reference's."""
    canvas, pen = Canvas(width), Pen(BLUE, 2.2)
    known = {step: each for step, each in varieties.items() if each.value is not None}
    highest = max(reference or 1, *(each.high or each.value or 1 for each in varieties.values()))
    top = LINE_HEIGHT + 10
    y = Scale(0, highest * 1.05, top + (220 if width > ROOMY else 170), top)
    x = _frame(canvas, list(varieties), _AXIS_WIDTH, width - 24, y, number_tick, reference)
    canvas.text("Variety: the ideas that the model draws on", (0, LINE_HEIGHT / 2), quiet=True)
    canvas.text(unit, ((x.start + x.end) / 2, y.start + 34), "middle", quiet=True)
    for step, each in known.items():
        if each.low is not None and each.high is not None:
            bar = [(x(step), y(each.low)), (x(step), y(each.high))]
            canvas.line(bar, replace(pen, opacity=0.4))
    points = [(x(step), y(each.value or 0)) for step, each in known.items()]
    if points:
        canvas.line(points, pen)
    for point in points if len(points) <= _MOST_DOTS else ():
        canvas.dot(point, pen)
    return canvas.svg(y.start + 44)


def rates_over_steps(
    courses: Mapping[str, Course], width: int, steps: Sequence[int], *, down: bool
) -> str:
    """A panel for each topic, with a dot at its turn and a dashed rule at the reference's rate."""
    canvas, pen = Canvas(width), Pen(VERMILION if down else BLUE, 2)
    columns = 3 if width > ROOMY else 2
    pitch = width / columns
    titles = fitted(list(courses), pitch - 18)
    for place, (title, course) in enumerate(zip(titles, courses.values(), strict=True)):
        row, column = divmod(place, columns)
        left, top = column * pitch, row * _PANEL_HEIGHT
        canvas.text(title, (left, top + LINE_HEIGHT / 2), bold=True)
        highest = min(max(course.reference, *course.rates) * 1.1, 1)
        y = Scale(0, highest, top + _PANEL_HEIGHT - 34, top + 28)
        right = left + pitch - 22
        x = _frame(canvas, steps, left + _AXIS_WIDTH, right, y, share_tick, course.reference)
        points = dict(
            zip(steps, zip(map(x, steps), map(y, course.rates), strict=True), strict=True)
        )
        canvas.line(points.values(), pen)
        canvas.dot(points[course.turn], pen)
    return canvas.svg(-(-len(courses) // columns) * _PANEL_HEIGHT)


def _frame(
    canvas: Canvas,
    steps: Sequence[int],
    left: float,
    right: float,
    y: Scale,
    write: Callable[[float], str],
    reference: float | None,
) -> Scale:
    x = Scale(min(steps), max(steps), left, right)
    canvas.y_axis(y, x, write)
    canvas.x_axis(x, y.start, _step_tick)
    if reference is not None:
        canvas.line([(left, y(reference)), (right, y(reference))], _REFERENCE)
    return x


def _step_tick(step: float) -> str:
    if step % 1:
        return ""
    return f"{number_tick(step / 1000)}k" if step >= 1000 else number_tick(step)
