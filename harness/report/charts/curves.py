"""Distributions over prompts: the spread ECDF and win-rate densities."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.analysis.arrays import Floats
from harness.analysis.spread import ecdf
from harness.analysis.topics import win_rate_density
from harness.report.charts.canvas import LINE_HEIGHT, Canvas, Scale, fitted, number_tick, share_tick
from harness.report.charts.style import ROOMY, Pen, line_pens

_MOST_STEPS = 300
_AXIS_WIDTH = 40
_BAR_PITCH = 7
_NEARLY_ALL = 0.8


def spread_ecdf(
    spreads: Mapping[str, Iterable[float | None]], width: int, references: Sequence[str] = ()
) -> str:
    """A curve for each name, from its spread on each prompt. `references` are drawn in grey."""
    curves = {name: curve for name, values in spreads.items() if len((curve := ecdf(values))[0])}
    ends = [float(end) for x, _ in curves.values() for end in (x[0], x[-1])] or [0.0, 1.0]
    margin = max(0.01, (max(ends) - min(ends)) * 0.03)
    canvas, pens = Canvas(width), line_pens(list(curves), references)
    top = canvas.legend(pens) + LINE_HEIGHT + 10
    x = Scale(max(0.0, min(ends) - margin), max(ends) + margin, _AXIS_WIDTH, width - 16)
    y = Scale(0, 1, top + (280 if width > ROOMY else 220), top)
    canvas.text("Share of prompts at or below", (0, top - LINE_HEIGHT), quiet=True)
    canvas.y_axis(y, x, share_tick)
    canvas.x_axis(x, y.start, number_tick)
    title = "Spread on a prompt (further right is more varied)"
    canvas.text(title, ((x.start + x.end) / 2, y.start + 34), "middle", quiet=True)
    for name, (values, shares) in reversed(curves.items()):
        # A curve that pools many models keeps only as many steps as an eye can tell apart.
        kept = np.unique(np.linspace(0, len(values) - 1, _MOST_STEPS).round().astype(int))
        across = [x.low, *np.repeat(values[kept], 2), x.high]
        up = np.repeat([0, *shares[kept]], 2)
        canvas.line(zip(map(x, across), map(y, up), strict=True), pens[name])
    return canvas.svg(y.start + 44)


def win_rate_densities(
    rates: Mapping[str, Mapping[str, Floats]],
    width: int,
    samples: int,
    references: Sequence[str] = (),
) -> str:
    """A panel for each topic, with a bar and a curve for each name, from `rates[topic][name]`.

    `samples` is how many answers a rate rests on.
    """
    names = list(dict.fromkeys(name for by_name in rates.values() for name in by_name))
    canvas, pens = Canvas(width), line_pens(names, references)
    top = canvas.legend(pens)
    columns = min(len(rates), 2) if width > ROOMY else 1
    pitch, height = width / max(columns, 1), 170 if len(rates) > 1 else 220
    titles = fitted(list(rates), pitch - 30)
    for place, (title, by_name) in enumerate(zip(titles, rates.values(), strict=True)):
        row, column = divmod(place, columns)
        left, above = column * pitch, top + row * height
        canvas.text(title, (left, above + LINE_HEIGHT / 2), bold=True)
        frame = left + _AXIS_WIDTH, left + pitch - 24, above + height - 36, above + 30
        _panel(canvas, by_name, pens, samples, *frame)
    return canvas.svg(top + -(-len(rates) // max(columns, 1)) * height)


def _panel(
    canvas: Canvas,
    rates: Mapping[str, Floats],
    pens: Mapping[str, Pen],
    samples: int,
    left: float,
    right: float,
    bottom: float,
    top: float,
) -> None:
    found = {name: win_rate_density(values, samples) for name, values in rates.items()}
    reach = max(values.max(initial=0) for values in rates.values()) + 2 / samples
    gutter = max(len(found) * _BAR_PITCH, 30) + 22
    x = Scale(0, next((end for end in (0.2, 0.4, 0.6) if reach <= end), 1), left + gutter, right)
    highest = max(max(each.never, each.shares.max()) for each in found.values())
    # A bar of nearly all prompts is read against 100%.
    y = Scale(0, highest if 0 < highest < _NEARLY_ALL else 1, bottom, top)
    canvas.y_axis(y, replace(x, start=left), share_tick)
    canvas.x_axis(x, bottom, share_tick)
    middle = left + gutter / 2 - 8
    canvas.text("never", (middle, bottom + 13), "middle")
    for place, (name, each) in enumerate(found.items()):
        at = middle + (place - (len(found) - 1) / 2) * _BAR_PITCH
        canvas.line([(at, bottom), (at, y(each.never))], Pen(pens[name].colour, _BAR_PITCH - 1))
        if each.shares.any():
            shown = zip(each.rates.tolist(), each.shares.tolist(), strict=True)
            canvas.line(
                [(x(rate), y(share)) for rate, share in shown if rate <= x.high], pens[name]
            )
