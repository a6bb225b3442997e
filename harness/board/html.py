"""The board's HTML: fragments for the app, and whole pages for the export."""

from functools import cache
from typing import Any

import jinja2

from harness.report import html


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package) for package in ("harness.board", "harness.report")]
    return html.templates().overlay(loader=jinja2.ChoiceLoader(loaders))
