"""Where the shipped packs, entries, suites and app are, in a checkout and in a wheel alike."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(
    name: Literal["domains", "leaderboard", "ledger.json", "submissions", "suites"],
) -> Path:
    """A wheel carries these inside the package; a checkout has them beside it."""
    bundled = _PACKAGE / "bundled"
    return (bundled if bundled.is_dir() else _PACKAGE.parent) / name


def cache_folder(name: str) -> Path:
    """A folder for derived files that belong to no run. HARNESS_CACHE moves them all."""
    root = os.environ.get("HARNESS_CACHE") or user_cache_path("monoculture-harness")
    folder = Path(root, name)
    with suppress(OSError):  # Only writing there should fail where the home folder is read-only.
        folder.mkdir(parents=True, exist_ok=True)
    return folder
