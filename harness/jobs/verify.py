"""Recomputing entries' scores from their answers."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic_core import from_json

from harness.core.errors import HarnessError, system_message
from harness.core.files import user_path
from harness.core.progress import Progress, silent
from harness.core.records import Record
from harness.entries.agreement import mention_faults, score_faults, spread_of
from harness.entries.entry import (
    DEFAULT_SUBMISSIONS,
    ENTRY_FILES,
    StoredEntry,
    entry_folders,
    load_entry,
    save_scores,
)
from harness.entries.rules import check_frozen, privacy_faults, protocol_faults
from harness.entries.staleness import RENEW_ENTRY, UPGRADE, why_stale
from harness.packs.pack import Pack, load_pack, shipped_packs
from harness.scoring.mentions import MENTIONS_FILE, Reading
from harness.scoring.reader import Reader
from harness.scoring.score import score_reading
from harness.scoring.scores import SCORES_FILE, SCORING_VERSION, Scores
from harness.scoring.standing import Standing

Status = Literal["verified", "updated", "stale", "unchecked", "rejected"]
PackChoice = str | Path | Pack

NOT_PROVEN = (
    "This can't prove that the named model wrote the answers, or under the stated settings. "
    "An entry's details, and `run_by: maintainers` too, are only as good as the review of its "
    "pull request."
)
_RESUBMIT = "Delete the entry, and run `harness submit` on its run again."


class Checked(Record):
    folder: Path
    status: Status
    """`unchecked` is no verdict on the entry: something that the check needs is lacking."""
    reasons: tuple[str, ...] = ()
    variety: float | None = None
    spread: float | None = None
    standing: Standing | None = None


class Verification(Record):
    passed: bool
    """Whether every entry is verified or updated."""
    entries: tuple[Checked, ...]
    not_proven: str = NOT_PROVEN


def verify(
    folders: str | Path | Sequence[str | Path] = DEFAULT_SUBMISSIONS,
    *,
    pack: PackChoice | Sequence[PackChoice] = (),
    update: bool = False,
    progress: Progress = silent,
) -> Verification:
    """Check an entry, a pack's folder of them, or a folder of packs. A fault is a result.

    `pack` names packs that aren't shipped, or stand in for shipped ones. Only `update` writes, and
    only to entries that are stale and otherwise sound.
    """
    found = _found([folders] if isinstance(folders, str | Path) else folders)
    readers = _readers([pack] if isinstance(pack, PackChoice) else pack, progress)
    results: dict[Path, Checked] = {}
    admitted: dict[str, list[Path]] = {}
    for folder in found:
        try:
            stored = load_entry(folder)
            if refusal := _refusal(stored, readers):
                results[folder] = refusal
            else:
                admitted.setdefault(stored.record.pack, []).append(folder)
        except (HarnessError, OSError) as error:
            results[folder] = _result(folder, "rejected", str(error))
    for name, entries in admitted.items():
        for checked in _check_entries(entries, readers[name], update, progress):
            results[checked.folder] = checked
    ordered = tuple(results[folder] for folder in found)
    passed = all(each.status in ("verified", "updated") for each in ordered)
    return Verification(passed=passed, entries=ordered)


def _found(roots: Sequence[str | Path]) -> list[Path]:
    listed = (folder for root in roots for folder in entry_folders(user_path(root)))
    folders = list({folder.absolute(): folder for folder in listed}.values())
    if not any((folder / name).exists() for folder in folders for name in ENTRY_FILES):
        raise HarnessError(
            f"There are no entries in {', '.join(map(str, roots))}. Name an entry's folder or a "
            "folder of them, or make one with `harness submit RUN`."
        )
    return folders


def _readers(choices: Sequence[PackChoice], progress: Progress) -> dict[str, Reader]:
    """By name. An entry's own word for its pack is never taken as a path."""
    given = list(map(load_pack, choices))
    names = [pack.name for pack in given]
    if twice := {name for name in names if names.count(name) > 1}:
        raise HarnessError(f"Two packs are named {min(twice)}. Give --pack only one of them.")
    others = [load_pack(name) for name in shipped_packs() if name not in names]
    return {pack.name: Reader(pack, progress) for pack in others + given}


def _refusal(stored: StoredEntry, readers: dict[str, Reader]) -> Checked | None:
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
        return _result(folder, "unchecked", reason)
    return _result(folder, "rejected", *faults) if faults else None


def _check_entries(
    folders: list[Path], reader: Reader, update: bool, progress: Progress
) -> Iterator[Checked]:
    # Importing scikit-learn takes longer than refusing a broken entry does.
    from harness.entries.copies import copy_faults

    try:
        baselines = _frozen_baselines(reader)
    except HarnessError as error:
        yield from (_result(folder, "unchecked", str(error)) for folder in folders)
        return
    copied = copy_faults(folders, reader.pack, progress)
    for folder in folders:
        if folder in copied:
            yield _result(folder, "rejected", *copied[folder])
            continue
        try:
            yield _check_scores(StoredEntry(folder), reader, baselines, update)
        except HarnessError as error:
            yield _result(folder, "rejected", str(error))
        except OSError as error:
            yield _result(folder, "unchecked", system_message(error))


def _frozen_baselines(reader: Reader) -> tuple[Reading, ...]:
    """Their mentions are part of the pack, and its lock vouches for them. The cache is not."""
    check_frozen(reader.pack)
    return tuple(reader.beside(run) or reader.afresh(run) for run in reader.pack.baselines)


def _check_scores(
    stored: StoredEntry, reader: Reader, baselines: tuple[Reading, ...], update: bool
) -> Checked:
    folder, run, pack = stored.folder, stored.run, reader.pack
    stamp = stored.stamp
    if stamp.answers_hash != run.answers_hash:
        raise HarnessError(f"The answers are not those that were scored. {_RESUBMIT}")
    stale = why_stale(stamp, pack)
    if stamp.is_newer(pack):
        return _result(folder, "unchecked", f"{stale} {UPGRADE}")
    if stale and not update:
        return _result(folder, "stale", f"{stale} {RENEW_ENTRY}")

    claimed = None
    # Mentions of another scoring version may not even have today's form.
    if stamp.scoring_version == SCORING_VERSION and reader.is_current(stored.mentions, run):
        claimed = Reading(run, stored.mentions, pack)
    elif not stale:
        raise HarnessError(f"{MENTIONS_FILE} is of other answers or another pack. {_RESUBMIT}")
    try:
        fresh = reader.afresh(run)
    except HarnessError as error:
        return _result(folder, "unchecked", str(error))
    if claimed and (fault := next(mention_faults(claimed, fresh, reader), None)):
        raise HarnessError(f"The stored mentions are not the answers': {fault}. {_RESUBMIT}")
    scored = score_reading(claimed or fresh, baselines, pack)
    if stale:
        save_scores(scored, folder)
        return _result(
            folder,
            "updated",
            f"{stale} The old scores were replaced unchecked.",
            scores=scored.scores,
        )
    _compare_scores(stored, scored.scores, fresh)
    return _result(folder, "verified", scores=scored.scores)


def _compare_scores(stored: StoredEntry, true: Scores, fresh: Reading) -> None:
    # As plain JSON, so that no field can pass unread.
    written = from_json(stored.read(SCORES_FILE))
    faults = list(islice(score_faults(written, from_json(true.model_dump_json())), 3))
    # The rounding allowed in the mentions and that in the scores must not add up.
    faults = faults or list(score_faults(stored.scores.spread.value, spread_of(fresh), "spread"))
    if faults:
        raise HarnessError(
            f"{SCORES_FILE} is not what the answers give: {'; '.join(faults)}. {_RESUBMIT}"
        )


def _result(folder: Path, status: Status, *reasons: str, scores: Scores | None = None) -> Checked:
    return Checked(
        folder=folder,
        status=status,
        # A stranger's names can be of any length, and need not be valid UTF-8.
        reasons=tuple(each[:1000].encode(errors="backslashreplace").decode() for each in reasons),
        variety=scores.variety.value if scores else None,
        spread=scores.spread.value if scores else None,
        standing=scores.standing if scores else None,
    )
