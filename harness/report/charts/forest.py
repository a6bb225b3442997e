"""Estimates with their intervals, one to a row."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.report import findings
from harness.report.charts.style import (
    BLUE,
    CHARACTER_PIXELS,
    GREY,
    HUES,
    INK,
    ROOMY,
    VERMILION,
    Rows,
    chart_of,
    legend_of,
    named_scale,
    styled,
)
from harness.report.wording import one_line, percent

_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")


def forest(shifts: Sequence[Shift], width: int, level: float | None = None) -> alt.TopLevelMixin:
    """One comparison's observed shifts, coloured by finding. A dashed rule marks `level`."""
    observed = [shift for shift in findings.by_size(shifts) if shift.log_odds is not None]
    rows = [
        _shift_row(shift)
        | {
            "series": findings.credible_finding(shift),
            "rates": f"{percent(shift.rate)} vs {percent(shift.baseline_rate)}",
        }
        for shift in observed
    ]
    names = [findings.SUPPRESSED, findings.UNCLEAR, findings.AMPLIFIED]
    plot = width - _label_width(rows, width) - (120 if width > ROOMY else 20)
    scale = named_scale(names, [VERMILION, GREY, BLUE])
    colour = alt.Color("series:N", scale=scale, legend=legend_of(names, plot))
    layers = _forest_layers(rows, width, {"color": colour}, {}, level or 0)
    if level is not None:
        rule = chart_of([{"level": level}]).mark_rule(color=INK, opacity=0.6, strokeDash=[4, 3])
        layers.insert(0, rule.encode(x="level:Q"))
    if width > ROOMY:
        rates = chart_of(rows).mark_text(align="left", x="width", dx=12, color=INK, opacity=0.7)
        layers.append(rates.encode(y=_row_axis(rows, width), text="rates:N"))
    return styled(alt.layer(*layers).properties(width=plot, height=alt.Step(18)))


def forest_of_terms(
    terms: Mapping[str, Sequence[Shift]], width: int, first_hue: int = 0
) -> alt.TopLevelMixin:
    """Several comparisons with one reference, in the order of the first one's shifts."""
    order = [shift.topic for shift in findings.by_size(next(iter(terms.values())))]
    rows = [
        _shift_row(shift) | {"series": name}
        for topic in order
        for name, shifts in terms.items()
        for shift in shifts
        if shift.topic == topic and shift.log_odds is not None
    ]
    names = list(terms)
    plot = width - _label_width(rows, width) - 20
    legend = legend_of(names, plot)
    hues = [HUES[(first_hue + number) % len(HUES)] for number in range(len(names))]
    fading = alt.Scale(domain=[True, False], range=[1, 0.55])
    shared = {
        "color": alt.Color("series:N", scale=named_scale(names, hues), legend=legend),
        "opacity": alt.Opacity("credible:N", scale=fading, legend=None),
        "yOffset": alt.YOffset("series:N", scale=alt.Scale(domain=names)),
    }
    shape = {"shape": alt.Shape("series:N", scale=named_scale(names, _SHAPES), legend=legend)}
    step = alt.Step(step=10 + 8 * len(names), **{"for": "position"})
    chart = alt.layer(*_forest_layers(rows, width, shared, shape))
    return styled(chart.properties(width=plot, height=step))


def shares_kept(
    runs: Mapping[str, Interval], width: int, gate: float | None = None
) -> alt.TopLevelMixin:
    """The variety kept in each row, in the order given. A dashed rule marks the gate."""
    rows = [{"label": name, **found.model_dump()} for name, found in runs.items()]
    x = (
        alt.X("value:Q", title="Variety kept")
        .scale(zero=False, padding=12)
        .axis(format="~%", tickCount=width // 110)
    )
    y = _row_axis(rows, width)
    layers = [
        chart_of([{"value": 1}]).mark_rule(color=INK, opacity=0.7).encode(x),
        chart_of(rows).mark_rule(color=BLUE, strokeWidth=1.8).encode(x="low:Q", x2="high:Q", y=y),
        chart_of(rows).mark_point(color=BLUE, filled=True, size=60, opacity=1).encode(x, y),
    ]
    if gate is not None:
        rule = chart_of([{"value": gate}]).mark_rule(color=VERMILION, strokeDash=[4, 3])
        layers.append(rule.encode(x))
    plot = width - _label_width(rows, width) - 30
    return styled(alt.layer(*layers).properties(width=plot, height=alt.Step(26)))


def _shift_row(shift: Shift) -> dict[str, Any]:
    shown = {None: shift.log_odds, "upper": shift.high, "lower": shift.low}[shift.bound]
    fields = shift.model_dump(include={"low", "high", "bound", "credible"})
    return fields | {"label": one_line(shift.topic), "value": shown}


def _label_width(rows: Rows, width: int) -> int:
    longest = max((len(row["label"]) for row in rows), default=0)
    return int(min(longest * CHARACTER_PIXELS, width * 0.47))


def _row_axis(rows: Rows, width: int) -> alt.Y:
    labels = list(dict.fromkeys(row["label"] for row in rows))
    axis = alt.Axis(
        ticks=False,
        domain=False,
        grid=True,
        gridOpacity=0.1,
        labelLimit=_label_width(rows, width),
        labelPadding=8,
    )
    return alt.Y(
        "label:N",
        title=None,
        scale=alt.Scale(type="band", domain=labels, paddingInner=0.35, paddingOuter=0.3),
        axis=axis,
    )


def _forest_layers(
    rows: Rows, width: int, shared: dict[str, Any], shape: dict[str, Any], reach: float = 0
) -> list[alt.Chart]:
    """An interval is a bar with a dot. A bound is a tick with a dotted line to the open side."""
    ends = [row[key] for row in rows for key in (("value",) if row["bound"] else ("low", "high"))]
    low, high = min([-1, reach, *ends]) - 0.5, max([1, reach, *ends]) + 0.5
    exact = [row for row in rows if not row["bound"]]
    bounds = [
        row | {"low": row["value"], "high": low if row["bound"] == "upper" else high}
        for row in rows
        if row["bound"]
    ]
    axis = alt.Axis(orient="top", tickCount=width // 80, format="~f")
    scale = alt.Scale(domain=[low, high], nice=False)
    title = "Shift in log odds"
    shared = shared | {"y": _row_axis(rows, width)}
    bar = {"x": alt.X("low:Q", title=title, scale=scale, axis=axis), "x2": "high:Q", **shared}
    dot = {"x": "value:Q", **shared}
    return [
        chart_of([{"zero": 0}]).mark_rule(color=INK, opacity=0.7).encode(x="zero:Q"),
        chart_of(exact).mark_rule(strokeWidth=1.8).encode(**bar),
        chart_of(bounds).mark_rule(strokeWidth=1.8, strokeDash=[2, 3]).encode(**bar),
        chart_of(bounds)
        .mark_tick(size=10, thickness=2.5, opacity=1, orient="vertical")
        .encode(**dot),
        *(
            chart_of([row for row in exact if row["credible"] == credible])
            .mark_point(filled=credible, size=52 if credible else 30, opacity=1, strokeWidth=1.4)
            .encode(**dot, **shape)
            for credible in (True, False)
        ),
    ]
