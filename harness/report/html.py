"""A page as one HTML file, with no script and nothing to fetch."""

from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from harness.report.blocks import Figure, Page

# A chart is drawn for each width, as scaling one down would leave a phone's labels unreadable.
WIDTHS = {"wide": 760, "narrow": 350}


def render_page(page: Page) -> str:
    return templates().get_template("page.html").render(page=page)


@cache
def templates() -> jinja2.Environment:
    """`blocks.html` has the macro that shows any block, and `blocks.css` its look."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "svg": _svg}
    environment.globals["widths"] = WIDTHS
    return environment


def chart_spec(figure: Figure, width: int) -> dict[str, Any]:
    from altair.utils.schemapi import debug_mode

    # Or Altair would check every part of a chart against its schema, as the part is made.
    with debug_mode(False):
        return figure.draw(width).to_dict(validate=False)


def _svg(figure: Figure, width: int) -> Markup:
    import vl_convert  # Not for the leaderboard's app, whose charts are drawn in the browser.

    # Vega escapes all the text that it draws.
    return Markup(vl_convert.vegalite_to_svg(chart_spec(figure, width), allowed_base_urls=[]))
