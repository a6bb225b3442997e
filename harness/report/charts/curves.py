"""Distributions over prompts: the spread ECDF and win-rate densities."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
from scipy.ndimage import gaussian_filter1d

from harness.analysis.arrays import Floats
from harness.analysis.spread import ecdf
from harness.analysis.topics import win_rate_density
from harness.report.charts.style import (
    GREY,
    HUES,
    ROOMY,
    Rows,
    chart_of,
    legend_of,
    named_scale,
    styled,
)
from harness.report.wording import one_line

_DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 5])
_MOST_STEPS = 300
_PANEL_GAP = 28
_SMOOTH_FROM_SAMPLES = 30


def spread_ecdf(
    spreads: Mapping[str, Iterable[float | None]], width: int, references: Sequence[str] = ()
) -> alt.TopLevelMixin:
    """A curve for each name, from its spread on each prompt. `references` are drawn in grey."""
    curves = {name: curve for name, values in spreads.items() if len((curve := ecdf(values))[0])}
    ends = [float(end) for x, _ in curves.values() for end in (x[0], x[-1])] or [0.0, 1.0]
    margin = max(0.01, (max(ends) - min(ends)) * 0.03)
    low, high = max(0.0, min(ends) - margin), max(ends) + margin
    rows = [
        {"series": name, "x": float(x), "y": float(y), "step": step}
        for name, (xs, ys) in curves.items()
        for step, (x, y) in enumerate([(low, 0), *_steps(xs, ys), (high, 1)])
    ]
    chart = (
        chart_of(rows)
        .mark_line(interpolate="step-after")
        .encode(
            alt.X("x:Q", title="Spread on a prompt (further right is more varied)")
            .scale(domain=[low, high], nice=False, zero=False)
            .axis(tickCount=width // 90, grid=False),
            alt.Y("y:Q", title="Share of prompts at or below").axis(format="%", tickCount=5),
            alt.Order("step:Q"),
            **_line_styles(list(curves), references, width),
        )
    )
    return styled(chart.properties(width=width - 64, height=280 if width > ROOMY else 220))


def win_rate_densities(
    rates: Mapping[str, Mapping[str, Floats]],
    width: int,
    samples: int,
    references: Sequence[str] = (),
) -> alt.TopLevelMixin:
    """A panel for each topic, with a curve for each name from `rates[topic][name][prompts]`.

    `samples` is how many answers a rate rests on.
    """
    rows = [
        {"topic": topic, "place": place} | point
        for place, (topic, by_name) in enumerate(
            zip(map(one_line, rates), rates.values(), strict=True)
        )
        for point in _density_points(by_name, samples)
    ]
    names = list(dict.fromkeys(name for by_name in rates.values() for name in by_name))
    columns = min(max(len(rates), 1), 3 if width > ROOMY else 2)
    panel = (width - 16 - _PANEL_GAP * (columns - 1)) // columns
    facet = alt.Facet(
        "topic:N",
        title=None,
        sort={"field": "place", "op": "min"},
        columns=columns,
        header=alt.Header(labelAnchor="start", labelLimit=panel, labelPadding=6),
        spacing=_PANEL_GAP,
    )
    chart = (
        chart_of(rows)
        .mark_line()
        .encode(
            alt.X("x:Q", title=None).axis(format="%", tickCount=panel // 60, grid=False),
            alt.Y("y:Q").axis(None),
            facet,
            **_line_styles(names, references, width),
        )
        .properties(width=panel, height=max(90, panel // 4))
        .resolve_scale(x="independent")
    )
    return styled(chart)


def _steps(xs: Floats, ys: Floats) -> Iterable[tuple[float, float]]:
    """A curve that pools many models keeps only as many steps as an eye can tell apart."""
    kept = np.unique(np.linspace(0, len(xs) - 1, _MOST_STEPS).round().astype(int))
    return zip(xs[kept], ys[kept], strict=True)


def _density_points(rates: Mapping[str, Floats], samples: int) -> Rows:
    """Each curve is scaled to its own peak, as a spike at zero would flatten all the others."""
    reach = max(values.max(initial=0) for values in rates.values()) + 1 / samples
    end = next((end for end in (0.2, 0.4, 0.6) if reach <= end), 1)
    points = []
    for name, values in rates.items():
        x, y = win_rate_density(values)
        if samples < _SMOOTH_FROM_SAMPLES:  # Few answers allow few rates, which draw a comb.
            y = gaussian_filter1d(y, 0.55 * len(x) / samples, mode="mirror")
        curve = zip(x.round(3).tolist(), (y / (y.max() or 1)).round(3).tolist(), strict=True)
        points += [{"series": name, "x": at, "y": height} for at, height in curve if at <= end]
    return points


def _line_styles(names: Sequence[str], references: Sequence[str], width: int) -> dict[str, Any]:
    """Colour is never the only difference between many lines: their dashes differ too."""
    styles = {}
    for number, name in enumerate(name for name in names if name not in references):
        styles[name] = HUES[number % len(HUES)], _DASHES[number % len(_DASHES)], 2.4
    for number, name in enumerate(name for name in names if name in references):
        styles[name] = GREY, _DASHES[number % len(_DASHES)], 1.6
    legend = legend_of(names, width - 50, symbolType="stroke", symbolSize=600)
    channels = {"color": alt.Color, "strokeDash": alt.StrokeDash, "strokeWidth": alt.StrokeWidth}
    return {
        key: channel(
            "series:O",
            scale=named_scale(names, [styles[name][index] for name in names]),
            legend=legend,
        )
        for index, (key, channel) in enumerate(channels.items())
    }
