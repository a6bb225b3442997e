"""What a view is made of. All strings are plain text, and whoever shows them escapes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

REPORT_FILE = "report.html"

Tone = Literal["plain", "lead", "note", "warning", "citation"]


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True, slots=True)
class Bullets:
    texts: Sequence[str]


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: Literal[2, 3] = 3


@dataclass(frozen=True, slots=True)
class Command:
    text: str


@dataclass(frozen=True, slots=True)
class Link:
    """A name that leads somewhere, unless `href` is None."""

    text: str
    href: str | None
    note: str = ""
    tags: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Links:
    title: str
    links: Sequence[Link]


@dataclass(frozen=True, slots=True)
class Gauge:
    """A figure with a bar from `low` to `high`. Places run from 0 to 1 on the column's scale."""

    text: str
    low: float
    high: float
    dot: float | None = None
    muted: bool = False


Cell = str | Link | Gauge


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text


@dataclass(frozen=True, slots=True)
class Table:
    """Cells as they are shown. The first `text_columns` hold words, and the rest numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1
    facets: Sequence[Mapping[str, str]] = ()
    """For each row, what a page's own script filters and sorts it by."""


@dataclass(frozen=True, slots=True)
class Shade:
    """One cell of a heat map. `value` runs from -1, vermilion, through clear to 1, blue."""

    value: float
    text: str = ""
    sign: str = ""
    """Shown even where there is no room for the text."""
    hint: str = ""
    href: str | None = None


@dataclass(frozen=True, slots=True)
class Heatmap:
    columns: Sequence[Link]
    rows: Sequence[tuple[Link, Sequence[Shade]]]
    key: tuple[Shade, Shade]
    """The two ends of the colour scale."""


@dataclass(frozen=True, slots=True)
class Facts:
    items: dict[str, str]


@dataclass(frozen=True, slots=True)
class Tile:
    label: str
    value: str | Link
    detail: str


@dataclass(frozen=True, slots=True)
class Tiles:
    tiles: Sequence[Tile]


@dataclass(frozen=True, slots=True)
class Figure:
    description: str
    draw: Callable[[int], str]
    """The chart as SVG, for a width in pixels."""


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of an answer: a keyword of the topic at hand, another keyword, or neither."""

    text: str
    mark: Literal["topic", "other"] | None = None


@dataclass(frozen=True, slots=True)
class Quote:
    model: str
    prompt_id: str
    sample: int
    pieces: tuple[Piece, ...]
    prompt: str = ""
    """As the model was asked it. Empty where the page shows it already."""


@dataclass(frozen=True, slots=True)
class Quotes:
    """Columns of answers, side by side under their titles."""

    columns: Mapping[str, Sequence[Quote]]


@dataclass(frozen=True, slots=True)
class Fold:
    """Detail that is closed until asked for."""

    title: str
    blocks: Sequence["Block"]


Prose = Paragraph | Bullets | Heading | Command | Links | Quotes
Block = Prose | Table | Heatmap | Facts | Tiles | Figure | Fold


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section]
