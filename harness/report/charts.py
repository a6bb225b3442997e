"""The Altair charts, from plain data. Names are only ever data values, never expressions.

Text and rules take the page's own colour, so one drawing serves light and dark pages.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import altair as alt

from harness.analysis.arrays import Floats
from harness.analysis.shifts import Shift
from harness.analysis.spread import ecdf
from harness.analysis.topics import win_rate_density
from harness.report import findings
from harness.report.wording import one_line, percent

# Okabe and Ito's colour-blind-safe hues, with the blue lightened to show on a dark page.
BLUE, VERMILION, GREY = "#2f86c9", "#d55e00", "#8b939c"
HUES = (BLUE, "#e69f00", "#009e73", "#cc79a7", VERMILION, "#56b4e9")
_DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 5])
_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")
_INK = "currentColor"
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
_CHARACTER_PIXELS = 6.3
_ROOMY = 600

Rows = list[dict[str, Any]]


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
        for step, (x, y) in enumerate([(low, 0), *zip(xs, ys, strict=True), (high, 1)])
    ]
    chart = (
        _chart(rows)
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
    return styled(chart.properties(width=width - 64, height=280 if width > _ROOMY else 220))


def win_rate_densities(
    rates: Mapping[str, Mapping[str, Floats]], width: int, references: Sequence[str] = ()
) -> alt.TopLevelMixin:
    """A panel for each topic, with a curve for each name from `rates[topic][name][prompts]`.

    Each curve is scaled to its own peak: a spike at zero would flatten all the others.
    """
    rows = []
    for topic, by_name in rates.items():
        for name, values in by_name.items():
            x, y = win_rate_density(values)
            heights = (y / (y.max() or 1)).round(3)
            rows += [
                {"topic": one_line(topic), "series": name, "x": at, "y": height}
                for at, height in zip(x.tolist(), heights.tolist(), strict=True)
            ]
    names = list(dict.fromkeys(name for by_name in rates.values() for name in by_name))
    columns = min(max(len(rates), 1), 3 if width > _ROOMY else 2)
    panel = (width - 16 - 24 * (columns - 1)) // columns
    header = alt.Header(labelAnchor="start", labelLimit=panel, labelPadding=4)
    chart = (
        _chart(rows)
        .mark_line()
        .encode(
            alt.X("x:Q", title=None).axis(format="%", values=[0, 0.25, 0.5, 0.75, 1], grid=False),
            alt.Y("y:Q").axis(None),
            alt.Facet("topic:N", title=None, sort=None, columns=columns, header=header, spacing=24),
            **_line_styles(names, references, width),
        )
        .properties(width=panel, height=max(80, panel // 4))
        .resolve_axis(x="independent")
    )
    return styled(chart)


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
    colour = alt.Color("series:N", scale=_scale(names, [VERMILION, GREY, BLUE]), title=None)
    layers = _forest_layers(rows, width, {"color": colour}, {})
    if level is not None:
        rule = _chart([{"level": level}]).mark_rule(color=_INK, opacity=0.6, strokeDash=[4, 3])
        layers.insert(0, rule.encode(x="level:Q"))
    if roomy := width > _ROOMY:
        rates = _chart(rows).mark_text(align="left", x="width", dx=12, color=_INK, opacity=0.7)
        layers.append(rates.encode(y=_topic_axis(rows, width), text="rates:N"))
    plot = width - _label_width(rows, width) - (120 if roomy else 20)
    return styled(alt.layer(*layers).properties(width=plot, height=alt.Step(18)))


def forest_of_terms(terms: Mapping[str, Sequence[Shift]], width: int) -> alt.TopLevelMixin:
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
    legend = _legend(names, width)
    shared = {
        "color": alt.Color("series:N", scale=_scale(names, HUES), legend=legend),
        "yOffset": alt.YOffset("series:N", scale=alt.Scale(domain=names)),
    }
    shape = {"shape": alt.Shape("series:N", scale=_scale(names, _SHAPES), legend=legend)}
    step = alt.Step(step=10 + 8 * len(names), **{"for": "position"})
    chart = alt.layer(*_forest_layers(rows, width, shared, shape))
    return styled(chart.properties(width=width - _label_width(rows, width) - 20, height=step))


def styled(chart: Any) -> alt.TopLevelMixin:
    """The look that all our charts share."""
    label = {"labelColor": _INK, "labelFontSize": 12}
    rules = {"domainColor": GREY, "tickColor": GREY, "gridColor": GREY, "gridOpacity": 0.2}
    title = {"titleColor": _INK, "titleFontSize": 12, "titleFontWeight": "normal"}
    configured: alt.TopLevelMixin = chart.configure(
        background="transparent",
        font=_FONT,
        aria=False,
        view={"stroke": None},
        axis=label | rules | title | {"titlePadding": 8},
        header=label | {"labelFontWeight": "bold"},
        legend=label | title | {"orient": "top", "columnPadding": 16},
    )
    return configured


def _chart(rows: Rows) -> alt.Chart:
    # Altair would validate every row of data that it is given as an argument.
    chart = alt.Chart()
    chart.data = {"values": rows}
    return chart


def _scale(names: Sequence[str], styles: Sequence[Any]) -> alt.Scale:
    return alt.Scale(domain=names, range=[styles[i % len(styles)] for i in range(len(names))])


def _legend(names: Sequence[str], width: int, **more: Any) -> alt.Legend:
    entry = max(map(len, names), default=0) * _CHARACTER_PIXELS + 48
    columns = max(1, int((width - 60) // entry))
    return alt.Legend(title=None, columns=columns, labelLimit=width - 110, symbolLimit=0, **more)


def _line_styles(names: Sequence[str], references: Sequence[str], width: int) -> dict[str, Any]:
    """Colour is never the only difference between many lines: their dashes differ too."""
    styles = {}
    for number, name in enumerate(name for name in names if name not in references):
        styles[name] = HUES[number % len(HUES)], _DASHES[number % len(_DASHES)], 2.4
    for number, name in enumerate(name for name in names if name in references):
        styles[name] = GREY, _DASHES[number % len(_DASHES)], 1.6
    legend = _legend(names, width, symbolType="stroke", symbolSize=600)
    return {
        channel: {
            "field": "series",
            "type": "nominal",
            "scale": _scale(names, [styles[name][index] for name in names]),
            "legend": legend,
        }
        for index, channel in enumerate(("color", "strokeDash", "strokeWidth"))
    }


def _shift_row(shift: Shift) -> dict[str, Any]:
    shown = {None: shift.log_odds, "upper": shift.high, "lower": shift.low}[shift.bound]
    fields = shift.model_dump(include={"low", "high", "bound", "credible"})
    return fields | {"topic": one_line(shift.topic), "value": shown}


def _label_width(rows: Rows, width: int) -> int:
    longest = max((len(row["topic"]) for row in rows), default=0)
    return int(min(longest * _CHARACTER_PIXELS, width * 0.47))


def _topic_axis(rows: Rows, width: int) -> alt.Y:
    topics = list(dict.fromkeys(row["topic"] for row in rows))
    axis = alt.Axis(ticks=False, domain=False, labelLimit=_label_width(rows, width), labelPadding=8)
    return alt.Y("topic:N", title=None, scale=alt.Scale(domain=topics), axis=axis)


def _forest_layers(
    rows: Rows, width: int, shared: dict[str, Any], shape: dict[str, Any]
) -> list[alt.Chart]:
    """An interval is a bar with a dot. A bound is a tick with a dotted line to the open side."""
    ends = [row[key] for row in rows for key in (("value",) if row["bound"] else ("low", "high"))]
    low, high = min([-1, *ends]) - 0.5, max([1, *ends]) + 0.5
    exact = [row for row in rows if not row["bound"]]
    bounds = [
        row | {"low": row["value"], "high": low if row["bound"] == "upper" else high}
        for row in rows
        if row["bound"]
    ]
    axis = alt.Axis(orient="top", tickCount=width // 80, format="+~f")
    scale = alt.Scale(domain=[low, high], nice=False)
    title = "Shift in log odds"
    shared = shared | {"y": _topic_axis(rows, width)}
    bar = {"x": alt.X("low:Q", title=title, scale=scale, axis=axis), "x2": "high:Q", **shared}
    dot = {"x": "value:Q", **shared}
    return [
        _chart([{"zero": 0}]).mark_rule(color=_INK, opacity=0.7).encode(x="zero:Q"),
        _chart(exact).mark_rule(strokeWidth=1.8).encode(**bar),
        _chart(bounds).mark_rule(strokeWidth=1.8, strokeDash=[2, 3]).encode(**bar),
        _chart(bounds)
        .mark_tick(size=10, thickness=2.5, opacity=1, orient="vertical")
        .encode(**dot),
        *(
            _chart([row for row in exact if row["credible"] == credible])
            .mark_point(filled=credible, size=52 if credible else 30, opacity=1, strokeWidth=1.4)
            .encode(**dot, **shape)
            for credible in (True, False)
        ),
    ]
