"""What a view is made of. All strings are plain text, and whoever shows them escapes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from altair import TopLevelMixin

REPORT_FILE = "report.html"

Tone = Literal["plain", "lead", "note", "warning"]


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True, slots=True)
class Points:
    texts: Sequence[str]


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


@dataclass(frozen=True, slots=True)
class Command:
    text: str


@dataclass(frozen=True, slots=True)
class Table:
    """Cells as they are shown. The first `text_columns` hold words, and the rest numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


@dataclass(frozen=True, slots=True)
class Facts:
    items: dict[str, str]


@dataclass(frozen=True, slots=True)
class Tile:
    label: str
    value: str
    detail: str


@dataclass(frozen=True, slots=True)
class Tiles:
    tiles: Sequence[Tile]


@dataclass(frozen=True, slots=True)
class Figure:
    description: str
    draw: Callable[[int], "TopLevelMixin"]
    """The chart, for a width in pixels."""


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


@dataclass(frozen=True, slots=True)
class Quotes:
    """Columns of answers, side by side under their titles."""

    columns: Mapping[str, Sequence[Quote]]


@dataclass(frozen=True, slots=True)
class Fold:
    """Detail that is closed until asked for."""

    title: str
    blocks: Sequence["Block"]


Block = Paragraph | Points | Heading | Command | Table | Facts | Tiles | Figure | Quotes | Fold


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section]
