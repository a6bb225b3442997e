"""Finding out which entries their models wrote, and keeping that in the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.progress import Progress
from harness.entries.checked import CheckedEntry
from harness.entries.entry import StoredEntry
from harness.entries.ledger import Ledger
from harness.packs.pack import Pack

if TYPE_CHECKING:
    from harness.entries.replay import ReplayResult


@dataclass
class Authorship:
    ledger: Ledger
    replay: bool
    record: bool
    vouched: frozenset[Path]
    progress: Progress
    _results: dict[Path, "ReplayResult"] = field(default_factory=dict)

    def examine(self, entries: Mapping[Path, Pack]) -> None:
        """Replay those that were asked for, with each model loaded once."""
        wanted = [folder for folder in entries if self._wants_replay(folder)]
        if not wanted:
            return
        # It imports the model code, which the other checks do without.
        from harness.entries.replay import RunReplayer

        replays = RunReplayer(self.progress)
        for folder in sorted(wanted, key=lambda folder: StoredEntry(folder).record.model):
            self._results[folder] = replays.of(StoredEntry(folder).run, entries[folder])

    def is_disproven(self, folder: Path) -> bool:
        return self._reproduced(folder) is False

    def is_proven(self, stored: StoredEntry) -> bool:
        if (reproduced := self._reproduced(stored.folder)) is not None:
            return reproduced
        return stored.folder in self.vouched or self.ledger.line(stored).proof != "self-reported"

    def settled(self, checked: CheckedEntry) -> CheckedEntry:
        """With the replay's finding and the ledger's word. Only a sound entry is recorded."""
        folder, stored = checked.folder, StoredEntry(checked.folder)
        if result := self._results.get(folder):
            checked = checked.saying(result.reason)
        known = {
            "reproduced": self.record and self._reproduced(folder),
            "run_by_maintainers": folder in self.vouched,
        }
        if checked.passed and any(known.values()):
            holder = self.ledger.holder(stored.run.answers_hash)
            if holder and holder.entry != self.ledger.line(stored).entry:
                checked = checked.saying(f"The ledger has these answers as {holder.entry} already.")
            else:
                self.ledger.record(stored, **{name: True for name in known if known[name]})
        proof = "self-reported" if checked.status == "rejected" else self.ledger.line(stored).proof
        return checked.model_copy(update={"reproduced": self._reproduced(folder), "proof": proof})

    def _reproduced(self, folder: Path) -> bool | None:
        return self._results[folder].reproduced if folder in self._results else None

    def _wants_replay(self, folder: Path) -> bool:
        return self.replay or (self.record and not self.ledger.line(StoredEntry(folder)).reproduced)
