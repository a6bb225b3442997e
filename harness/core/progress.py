"""How long jobs tell a caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes what is being done, how many items are finished, and the total, or 0 if it is unknown."""


def silent(task: str, done: int, total: int) -> None:
    """The default for Python callers."""
