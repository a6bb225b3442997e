"""The look that all charts share.

Text and rules take the page's own colour, so one drawing serves light and dark pages.
"""

from collections.abc import Sequence
from typing import Any

import altair as alt

# Okabe and Ito's colour-blind-safe hues, with the blue lightened to show on a dark page.
BLUE, VERMILION, GREY = "#2f86c9", "#d55e00", "#8b939c"
HUES = (BLUE, "#e69f00", "#009e73", "#cc79a7", VERMILION, "#56b4e9")
INK = "currentColor"
CHARACTER_PIXELS = 6.3
ROOMY = 600  # Wider than this is no phone.
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"

Rows = list[dict[str, Any]]


def styled(chart: Any) -> alt.TopLevelMixin:
    """The look that all our charts share."""
    label = {"labelColor": INK, "labelFontSize": 12}
    rules = {"domainColor": GREY, "tickColor": GREY, "gridColor": GREY, "gridOpacity": 0.2}
    title = {"titleColor": INK, "titleFontSize": 12, "titleFontWeight": "normal"}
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


def chart_of(rows: Rows) -> alt.Chart:
    # Altair would validate every row of data that it is given as an argument.
    chart = alt.Chart()
    chart.data = {"values": rows}
    return chart


def named_scale(names: Sequence[str], styles: Sequence[Any]) -> alt.Scale:
    cycled = [styles[number % len(styles)] for number in range(len(names))]
    return alt.Scale(type="ordinal", domain=names, range=cycled)


def legend_of(names: Sequence[str], width: int, **more: Any) -> alt.Legend:
    """As many columns as fit above a plot of this width."""
    entry = max(map(len, names), default=0) * CHARACTER_PIXELS + 44
    columns = max(1, int(width // entry))
    return alt.Legend(title=None, columns=columns, labelLimit=width - 40, symbolLimit=0, **more)
