"""What verifying found of one entry."""

from pathlib import Path
from typing import Literal

from harness.core.records import Record
from harness.entries.ledger import Proof
from harness.scoring.scores import Scores
from harness.scoring.standing import Standing

Status = Literal["verified", "updated", "stale", "unchecked", "rejected"]


class CheckedEntry(Record):
    folder: Path
    status: Status
    """`unchecked` is no verdict on the entry: something that the check needs is lacking."""
    reasons: tuple[str, ...] = ()
    variety: float | None = None
    spread: float | None = None
    standing: Standing | None = None
    reproduced: bool | None = None
    """What a replay found just now. None if none was asked for, or none was possible."""
    proof: Proof = "self-reported"
    """What the ledger says."""

    @classmethod
    def of(
        cls, folder: Path, status: Status, *reasons: str, scores: Scores | None = None
    ) -> "CheckedEntry":
        return cls(
            folder=folder,
            status=status,
            variety=scores.variety.value if scores else None,
            spread=scores.spread.value if scores else None,
            standing=scores.standing if scores else None,
        ).saying(*reasons)

    @property
    def passed(self) -> bool:
        return self.status in ("verified", "updated")

    def saying(self, *reasons: str) -> "CheckedEntry":
        # A stranger's names can be of any length, and need not be valid UTF-8.
        plain = (each[:1000].encode(errors="backslashreplace").decode() for each in reasons)
        return self.model_copy(update={"reasons": (*self.reasons, *plain)})
