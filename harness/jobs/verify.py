"""Checking entries: their files, their scores, and who wrote their answers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.errors import HarnessError, system_message
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.records import Record
from harness.entries.authorship import AdmittedEntry, Authorship
from harness.entries.checked import CheckedEntry
from harness.entries.entry import (
    DEFAULT_SUBMISSIONS,
    ENTRY_FILES,
    StoredEntry,
    entry_folders,
    load_entry,
)
from harness.entries.ledger import DEFAULT_LEDGER, Ledger
from harness.entries.rescoring import check_scores, frozen_baselines
from harness.entries.rules import privacy_faults, protocol_faults
from harness.packs.pack import Pack, load_pack, shipped_packs
from harness.scoring.reader import MentionReader

PackChoice = str | Path | Pack

NOT_PROVEN = (
    "Only --replay shows that the named model wrote the answers, under the stated settings. "
    "Nothing checks an entry's details, such as its size and licence."
)


class Verification(Record):
    passed: bool
    """Whether every entry is verified or updated."""
    entries: tuple[CheckedEntry, ...]
    not_proven: str = NOT_PROVEN


def verify(
    folders: str | Path | Sequence[str | Path] = DEFAULT_SUBMISSIONS,
    *,
    pack: PackChoice | Sequence[PackChoice] = (),
    update: bool = False,
    replay: bool = False,
    record: bool = False,
    vouch: bool = False,
    ledger: str | Path = DEFAULT_LEDGER,
    progress: Progress = silent,
) -> Verification:
    """Check an entry, a pack's folder of them, or a folder of packs. A fault is a result.

    `pack` names packs that aren't shipped, or stand in for shipped ones. `update` renews entries
    that are stale and otherwise sound. `replay` draws some answers again with each entry's model.
    `record` replays what the ledger lacks and adds what passes, and `vouch` adds the named entries
    as run by the maintainers.
    """
    roots = [folders] if isinstance(folders, str | Path) else folders
    found = _found(roots)
    if vouch and not {*found} <= {*map(user_path, roots)}:
        raise HarnessError("Name each entry that you vouch for, and not a folder of entries.")
    vouched = frozenset(found if vouch else ())
    authorship = Authorship(Ledger(user_path(ledger)), replay, record, vouched, progress)
    readers = _readers([pack] if isinstance(pack, PackChoice) else pack, progress)
    results: dict[Path, CheckedEntry] = {}
    admitted: list[AdmittedEntry] = []
    for folder in found:
        try:
            stored = load_entry(folder)
            refusal = _refusal(stored, readers)
        except (HarnessError, OSError) as error:
            refusal = CheckedEntry.of(folder, "rejected", str(error))
        if refusal:
            results[folder] = refusal
        else:
            own_pack = readers[stored.record.pack].pack
            admitted.append(AdmittedEntry.of(stored, own_pack, authorship.ledger))
    authorship.examine(admitted)
    for name, reader in readers.items():
        if entries := [entry.folder for entry in admitted if entry.pack.name == name]:
            for checked in _check_entries(entries, reader, authorship, update, progress):
                results[checked.folder] = authorship.settled(checked)
    ordered = tuple(results[folder] for folder in found)
    return Verification(passed=all(each.passed for each in ordered), entries=ordered)


def _found(roots: Sequence[str | Path]) -> list[Path]:
    listed = (folder for root in roots for folder in entry_folders(user_path(root)))
    folders = list({folder.absolute(): folder for folder in listed}.values())
    if not any((folder / name).exists() for folder in folders for name in ENTRY_FILES):
        raise HarnessError(
            f"There are no entries in {', '.join(map(str, roots))}. Name an entry's folder or a "
            "folder of them, or make one with `harness submit RUN`."
        )
    return folders


def _readers(choices: Sequence[PackChoice], progress: Progress) -> dict[str, MentionReader]:
    """By name. An entry's own word for its pack is never taken as a path."""
    given = list(map(load_pack, choices))
    names = [pack.name for pack in given]
    if twice := {name for name in names if names.count(name) > 1}:
        raise HarnessError(f"Two packs are named {min(twice)}. Give --pack only one of them.")
    others = [load_pack(name) for name in shipped_packs() if name not in names]
    return {pack.name: MentionReader(pack, progress) for pack in others + given}


def _refusal(stored: StoredEntry, readers: dict[str, MentionReader]) -> CheckedEntry | None:
    """What can be seen at once, with no instrument and no other entry."""
    folder, name = stored.folder, stored.record.pack
    faults = list(privacy_faults(stored.run, stored.entry))
    if stray := sorted(path.name for path in folder.iterdir() if path.name not in ENTRY_FILES):
        faults.append(f"It holds files that no entry has: {stray[:5]}. Remove them.")
    shelf = folder.resolve().parent
    if shelf.name != name and (shelf.name in readers or shelf.parent.name == "submissions"):
        faults.append(f"It is an entry of the {name!r:.50} pack. Move it to that pack's folder.")
    if name in readers:
        faults += protocol_faults(stored.run, readers[name].pack)
    elif not faults:
        reason = f"Its pack {name!r:.50} is not a shipped one. Name that pack's folder with --pack."
        return CheckedEntry.of(folder, "unchecked", reason)
    return CheckedEntry.of(folder, "rejected", *faults) if faults else None


def _check_entries(
    folders: list[Path],
    reader: MentionReader,
    authorship: Authorship,
    update: bool,
    progress: Progress,
) -> Iterator[CheckedEntry]:
    # Importing scikit-learn takes longer than refusing a broken entry does.
    from harness.entries.copies import copy_faults

    try:
        baselines = frozen_baselines(reader)
    except HarnessError as error:
        yield from (CheckedEntry.of(folder, "unchecked", str(error)) for folder in folders)
        return
    copied = copy_faults(folders, reader.pack, authorship.is_proven, progress)
    for folder in folders:
        if folder in copied or authorship.is_disproven(folder):
            yield CheckedEntry.of(folder, "rejected", *copied.get(folder, ()))
            continue
        try:
            yield check_scores(StoredEntry(folder), reader, baselines, update)
        except HarnessError as error:
            yield CheckedEntry.of(folder, "rejected", str(error))
        except OSError as error:
            yield CheckedEntry.of(folder, "unchecked", system_message(error))
