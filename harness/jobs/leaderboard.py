"""The leaderboard, for programs."""

from collections.abc import Sequence
from pathlib import Path

from harness.board.catalogue import Catalogue, Sources
from harness.board.rows import all_rows
from harness.core.files import user_path
from harness.report.spreadsheets import Row


def ranking(
    pack: str | Path = "climate",
    *,
    submissions: Sequence[str | Path] = (),
    runs: Sequence[str | Path] = (),
    ledger: str | Path | None = None,
) -> list[Row]:
    """The rows that `harness leaderboard --json` prints for a pack, or for "all" of them."""
    entries, private = (
        tuple(user_path(folder) for folder in folders) for folders in (submissions, runs)
    )
    catalogue = Catalogue(
        Sources((str(pack),), entries, private, user_path(ledger) if ledger else None)
    )
    return all_rows([catalogue.board(name) for name in catalogue.titles])
