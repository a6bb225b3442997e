"""Finding out which entries their models wrote, and keeping that in the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.progress import Progress
from harness.entries.checked import CheckedEntry
from harness.entries.entry import StoredEntry
from harness.entries.ledger import Ledger, LedgerLine
from harness.packs.pack import Pack

if TYPE_CHECKING:
    from harness.entries.replay import ReplayResult


@dataclass(frozen=True)
class AdmittedEntry:
    """What verifying keeps of an entry that has passed the first checks.

    The answers of a whole board would fill the memory, so a stage that needs them reads them anew.
    """

    folder: Path
    pack: Pack
    model: str
    answers_hash: str
    line: LedgerLine
    """As the ledger had it when verifying began."""

    @classmethod
    def of(cls, stored: StoredEntry, pack: Pack, ledger: Ledger) -> "AdmittedEntry":
        run = stored.run
        return cls(stored.folder, pack, run.record.model, run.answers_hash, ledger.line(stored))


@dataclass
class Authorship:
    ledger: Ledger
    replay: bool
    record: bool
    vouched: frozenset[Path]
    progress: Progress
    _entries: dict[Path, AdmittedEntry] = field(default_factory=dict)
    _results: dict[Path, "ReplayResult"] = field(default_factory=dict)

    def examine(self, entries: Iterable[AdmittedEntry]) -> None:
        """Replay those that were asked for, with each model loaded once."""
        self._entries = {entry.folder: entry for entry in entries}
        wanted = [
            entry
            for entry in self._entries.values()
            if self.replay or (self.record and not entry.line.reproduced)
        ]
        if not wanted:
            return
        # It imports the model code, which the other checks do without.
        from harness.entries.replay import RunReplayer

        replayer = RunReplayer(self.progress)
        for entry in sorted(wanted, key=lambda entry: entry.model):
            self._results[entry.folder] = replayer.of(StoredEntry(entry.folder).run, entry.pack)

    def is_disproven(self, folder: Path) -> bool:
        return self._reproduced(folder) is False

    def is_proven(self, stored: StoredEntry) -> bool:
        """For any entry, also one that lies beside those being verified."""
        if (reproduced := self._reproduced(stored.folder)) is not None:
            return reproduced
        entry = self._entries.get(stored.folder)
        line = entry.line if entry else self.ledger.line(stored)
        return stored.folder in self.vouched or line.proof != "self-reported"

    def settled(self, checked: CheckedEntry) -> CheckedEntry:
        """Add what the replay found and what the ledger says. Only a sound entry is recorded."""
        entry = self._entries[checked.folder]
        line, reproduced = entry.line, self._reproduced(entry.folder)
        if result := self._results.get(entry.folder):
            checked = checked.saying(result.reason)
        known = {
            "reproduced": self.record and reproduced,
            "run_by_maintainers": entry.folder in self.vouched,
        }
        if checked.passed and any(known.values()):
            holder = self.ledger.holder(entry.answers_hash)
            if holder and holder.entry != line.entry:
                checked = checked.saying(f"The ledger has these answers as {holder.entry} already.")
            else:
                line = line.model_copy(update={name: True for name in known if known[name]})
                self.ledger.record(entry.answers_hash, line)
        proof = "self-reported" if checked.status == "rejected" else line.proof
        return checked.model_copy(update={"reproduced": reproduced, "proof": proof})

    def _reproduced(self, folder: Path) -> bool | None:
        return self._results[folder].reproduced if folder in self._results else None
