"""A page as one HTML file, with no script and nothing to fetch."""

from functools import cache

import jinja2
from markupsafe import Markup

from harness.report.blocks import Figure, Page
from harness.report.wording import isolated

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
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "svg": _svg,
        "isolated": isolated,
    }
    environment.globals["widths"] = WIDTHS
    return environment


def _svg(figure: Figure, width: int) -> Markup:
    return Markup(figure.draw(width))  # The canvas escapes all the text that it draws.
