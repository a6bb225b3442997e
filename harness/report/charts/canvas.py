"""Drawing in SVG: marks, axes and a legend, placed in pixels from the top left."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from harness.report.charts.style import GREY, GRID, INK, Pen
from harness.report.wording import isolated, told_apart

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]

LINE_HEIGHT = 18
_CHARACTER_PIXELS = 6.3
_FONT = "12px Liberation Sans, Arial, Helvetica, sans-serif"
_SWATCH = 28
_SHAPES = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l5 5l-5 5l-5-5z",
    "m0-5l4.5 8h-9z",
)


@dataclass(frozen=True, slots=True)
class Scale:
    """Takes the values from `low` to `high` to the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low or 1)
        return self.start + share * (self.end - self.start)

    def ticks(self, spacing: float) -> list[float]:
        """Round values, at least about `spacing` pixels apart."""
        rough = (self.high - self.low or 1) / max(abs(self.end - self.start) / spacing, 1.5)
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= 0.75 * rough)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [round(number * step, 10) for number in range(first, last + 1)]


def share_tick(value: float) -> str:
    return f"{round(value * 100, 6):g}%"


def number_tick(value: float) -> str:
    return f"{value:,.10g}"


def text_width(text: str) -> float:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return (len(text) + wide) * _CHARACTER_PIXELS


def fitted(names: Sequence[str], pixels: float) -> list[str]:
    """Labels no wider than this, which still differ where the names do."""
    widest = max((text_width(name) / len(name) for name in names if name), default=1)
    return told_apart(names, int(pixels / widest + 1e-6))


class Canvas:
    def __init__(self, width: int) -> None:
        self.width = width
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", fill=INK)

    def svg(self, height: float) -> str:
        size = {"width": str(self.width), "height": f"{height:.0f}"}
        self._root.attrib |= size | {"viewBox": f"0 0 {self.width} {height:.0f}"}
        self._root.set("style", f"font: {_FONT}")
        return ElementTree.tostring(self._root, encoding="unicode")

    def text(
        self,
        text: str,
        at: Point,
        anchor: Anchor = "start",
        *,
        bold: bool = False,
        quiet: bool = False,
    ) -> None:
        """`at` is halfway up the text."""
        look = {"font-weight": "bold"} if bold else {"opacity": "0.7"} if quiet else {}
        place = {"x": f"{at[0]:.1f}", "y": f"{at[1] + 4:.1f}", "text-anchor": anchor}
        ElementTree.SubElement(self._root, "text", place | look).text = isolated(text)

    def line(self, points: Iterable[Point], pen: Pen) -> None:
        self._path("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points), pen, "none")

    def dot(self, at: Point, pen: Pen, *, filled: bool = True, shape: int = 0) -> None:
        outline = f"M{at[0]:.1f} {at[1]:.1f}{_SHAPES[shape % len(_SHAPES)]}"
        thin = Pen(pen.colour, 1.2, opacity=pen.opacity)
        self._path(outline, thin, pen.colour if filled else "var(--paper, #fff)")

    def x_axis(
        self, x: Scale, at: float, write: Callable[[float], str], grid_to: float | None = None
    ) -> None:
        """Its labels are on the side away from the grid, and otherwise below."""
        outward = -1 if grid_to is not None and grid_to > at else 1
        self.line([(x.start, at), (x.end, at)], Pen(GREY))
        for value in x.ticks(min(80, (x.end - x.start) / 3)):
            self.line([(x(value), at), (x(value), at + 4 * outward)], Pen(GREY))
            self.text(write(value), (x(value), at + 13 * outward), "middle")
            if grid_to is not None:
                self.line([(x(value), at), (x(value), grid_to)], GRID)

    def y_axis(self, y: Scale, x: Scale, write: Callable[[float], str]) -> None:
        for value in y.ticks(min(56, (y.start - y.end) / 3.5)):
            self.line([(x.start, y(value)), (x.end, y(value))], GRID)
            self.text(write(value), (x.start - 6, y(value)), "end")

    def legend(self, pens: Mapping[str, Pen], *, shapes: Sequence[int] = ()) -> float:
        """At the top, in as many columns as fit. Returns where it ends."""
        labels = fitted(list(pens), self.width - _SWATCH - 8)
        pitch = max(map(text_width, labels), default=0) + _SWATCH + 22
        columns = max(1, int((self.width + 16) // pitch))
        for number, (label, pen) in enumerate(zip(labels, pens.values(), strict=True)):
            row, column = divmod(number, columns)
            x, y = column * pitch, (row + 0.5) * LINE_HEIGHT
            self.line([(x, y), (x + _SWATCH, y)], pen)
            if shapes:
                self.dot((x + _SWATCH / 2, y), pen, shape=shapes[number])
            self.text(label, (x + _SWATCH + 6, y))
        return math.ceil(len(labels) / columns) * LINE_HEIGHT + 8

    def _path(self, outline: str, pen: Pen, fill: str) -> None:
        look = {"stroke": pen.colour, "stroke-width": f"{pen.width:g}", "style": f"fill: {fill}"}
        look |= {"stroke-dasharray": pen.dashes} if pen.dashes != "none" else {}
        look |= {"opacity": f"{pen.opacity:g}"} if pen.opacity < 1 else {}
        ElementTree.SubElement(self._root, "path", look, d=outline)
