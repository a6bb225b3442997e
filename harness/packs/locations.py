"""Where the shipped packs, entries and app are, in a checkout and in a wheel alike."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(name: Literal["domains", "submissions", "leaderboard", "suites"]) -> Path:
    """A wheel carries these folders inside the package; a checkout has them beside it."""
    bundled = _PACKAGE / "bundled"
    return (bundled if bundled.is_dir() else _PACKAGE.parent) / name
