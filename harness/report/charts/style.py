"""The look that all charts share.

Text and rules take the page's own colour, so one drawing serves light and dark pages.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

# Okabe and Ito's colour-blind-safe hues, with the blue lightened to show on a dark page.
BLUE, VERMILION, GREY = "#2f86c9", "#d55e00", "#8b939c"
HUES = (BLUE, "#e69f00", "#009e73", "#cc79a7", VERMILION, "#56b4e9")
INK = "currentColor"
ROOMY = 600  # Wider than this is no phone.
_DASHES = ("none", "7 3", "2 2", "9 3 2 3", "4 5")


@dataclass(frozen=True, slots=True)
class Pen:
    colour: str = INK
    width: float = 1
    dashes: str = "none"
    opacity: float = 1


GRID = Pen(GREY, opacity=0.2)
RULE = Pen(opacity=0.7)


def line_pens(names: Sequence[str], references: Collection[str] = ()) -> dict[str, Pen]:
    """Colour is never the only difference between lines. `references` are thin and grey."""
    pens = {}
    for number, name in enumerate(name for name in names if name not in references):
        pens[name] = Pen(HUES[number % len(HUES)], 2.4, _DASHES[number % len(_DASHES)])
    for number, name in enumerate(name for name in names if name in references):
        pens[name] = Pen(GREY, 1.6, _DASHES[number % len(_DASHES)])
    return {name: pens[name] for name in names}
