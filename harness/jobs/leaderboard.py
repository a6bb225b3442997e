"""The leaderboard, for programs."""

from collections.abc import Sequence
from pathlib import Path

from harness.board.catalogue import Catalogue, Sources
from harness.board.ranking import ranking_rows
from harness.core.files import user_path
from harness.report.spreadsheets import Row


def ranking(
    pack: str | Path = "climate",
    *,
    submissions: Sequence[str | Path] = (),
    runs: Sequence[str | Path] = (),
) -> list[Row]:
    """One pack's rows, as `harness leaderboard --json` prints them. Broken entries have none."""
    entries, private = (
        tuple(user_path(folder) for folder in folders) for folders in (submissions, runs)
    )
    catalogue = Catalogue(Sources((str(pack),), entries, private))
    [name] = catalogue.titles
    return ranking_rows(catalogue.board(name).listings)
