"""The leaderboard, for programs."""

from collections.abc import Sequence
from pathlib import Path

from harness.board.catalogue import BoardInputs, Catalogue
from harness.board.rows import all_rows
from harness.core.files import user_path
from harness.report.spreadsheets import CsvRow


def ranking(
    pack: str | Path = "climate",
    *,
    submissions: Sequence[str | Path] = (),
    runs: Sequence[str | Path] = (),
    ledger: str | Path | None = None,
) -> list[CsvRow]:
    """The rows that `harness leaderboard --json` prints for a pack, or for "all" of them."""
    entries, private = (
        tuple(user_path(folder) for folder in folders) for folders in (submissions, runs)
    )
    catalogue = Catalogue(
        BoardInputs((str(pack),), entries, private, user_path(ledger) if ledger else None)
    )
    return all_rows([catalogue.board(name) for name in catalogue.titles])
