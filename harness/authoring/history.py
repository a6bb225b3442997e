"""The saved changes to a pack's tables: taking one back, and finding those that a file lost."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from harness.authoring.changes import (
    Change,
    Place,
    applied,
    differences,
    filled_cells,
    overwritten,
    refuse_stale,
)
from harness.authoring.tables import (
    COLUMNS,
    SheetRows,
    Texts,
    check_tables,
    read_tables,
    saved_text,
    table_text,
    trial,
)
from harness.core.errors import HarnessError
from harness.core.files import read_record, write_atomically, write_together
from harness.packs.pack import CURATION_FOLDER, Pack
from harness.report.wording import counted, listed

TAB: ContextVar[str | None] = ContextVar("tab", default=None)
"""The browser tab whose change is being saved."""

_STEP = ".step.json.gz"
_STEPS_KEPT = 200


class Step(BaseModel):
    description: str
    tab: str | None = None
    undoes: int | None = None
    created: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    """Those to tables that existed before, as only they can have an older copy."""


class _StoredStep(Step):
    before: dict[str, str | None]
    after: dict[str, str | None]


def workspace(pack: Pack) -> Path:
    """A hidden folder for the steps and the map, which git and the lock leave out."""
    pack.require_editable()
    folder = pack.folder / CURATION_FOLDER
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        write_atomically(folder / ".gitignore", "*\n")
    return folder


def locked(pack: Pack) -> FileLock:
    return FileLock(workspace(pack) / "lock")


def steps(pack: Pack) -> dict[int, Step]:
    """By number, the oldest first. An undo is a step too, so no number is used twice."""
    found = {}
    for number, path in _step_files(pack).items():
        with suppress(HarnessError, FileNotFoundError):
            found[number] = _read_step(path.resolve(), path.stat().st_mtime_ns)
    return found


def standing(pack: Pack) -> dict[int, Step]:
    """The steps that have not been undone."""
    every = steps(pack)
    undone = {step.undoes for step in every.values()}
    return {number: step for number, step in every.items() if number not in undone}


def last_step(pack: Pack, tab: str | None = None) -> int | None:
    """The step that this tab's Undo takes back."""
    own = (n for n, step in standing(pack).items() if step.tab == tab and not step.undoes)
    return max(own, default=None)


def save(pack: Pack, description: str, after: Texts, *, undoes: int | None = None) -> None:
    """Replace these files as one step. The caller holds the lock."""
    try:
        # Tables with a mistake would lock the curator out of the page.
        with trial(pack, after) as copy:
            check_tables(copy)
    except HarnessError as error:
        refusal = "Not undone" if undoes else "Not saved"
        raise HarnessError(f"{refusal}, as it would leave a mistake: {error}") from error
    step = _step(pack, description, _saved(pack, after), after, undoes)
    _write(pack, step, after)


def undo(pack: Pack, number: int) -> str:
    """Take back the cells that this step changed, and no others. Gives its description."""
    with locked(pack):
        if number not in standing(pack):
            raise HarnessError("That change has been undone already.")
        step = read_record(_StoredStep, _step_files(pack)[number])
        if not step.before.keys() <= COLUMNS.keys():
            raise HarnessError("That change names a file that is none of the pack's tables.")
        now = _saved(pack, step.before)
        edited = {
            name: text for name, text in step.before.items() if now[name] != step.after.get(name)
        }
        tables = read_tables(pack.folder, edited)
        back = differences(_tables(pack, step.after, edited), _tables(pack, step.before, edited))
        refuse_stale(overwritten(tables, back), "Not undone", "Make the opposite change instead.")
        texts = step.before | _texts(pack, applied(tables, back))
        save(pack, f"Undo: {step.description}", texts, undoes=number)
    return step.description


def lost_changes(pack: Pack) -> dict[int, list[Change]]:
    """What would restore each step whose cells have gone back to an earlier value.

    A spreadsheet does that when it saves a copy that it opened before the step.
    """
    latest: dict[Place, tuple[int, str]] = {}
    earlier = defaultdict(set)
    present = {name for name in COLUMNS if (pack.folder / name).exists()}
    for number, step in reversed(steps(pack).items()):
        for place, old, new in step.changes:
            if place.table in present:
                latest.setdefault(place, (number, new))
                earlier[place].add(old)
        present -= set(step.created)
    now = filled_cells(read_tables(pack.folder, {place.table for place in latest}))
    gone = {p for p, (_, new) in latest.items() if now.get(p, "") in earlier[p] - {new}}
    lost = defaultdict(list)
    for place, (number, new) in latest.items():
        if place in gone and (place.naming_cell in now or place.naming_cell in gone):
            lost[number].append(Change(place, now.get(place, ""), new))
    return dict(sorted(lost.items()))


def settle_lost(pack: Pack, shown: dict[int, list[Change]], *, again: bool) -> None:
    """Apply the lost changes again, or accept the files as they are. Either can be undone."""
    with locked(pack):
        if lost_changes(pack) != shown:
            raise HarnessError("Nothing was done, as the files have changed again. Look once more.")
        changes = [change for each in shown.values() for change in each]
        tables = read_tables(pack.folder, {change.place.table for change in changes})
        restored = _texts(pack, applied(tables, changes))
        if again:
            remedy = "Keep the files as they are, and make the change anew."
            refuse_stale(overwritten(tables, changes), "Not applied", remedy)
            save(pack, "Apply the lost changes again", restored)
        else:
            kept = _step(pack, "Keep the files as they are", restored, _saved(pack, restored))
            _write(pack, kept, {})


def loss_warning(pack: Pack, lost: dict[int, list[Change]]) -> str:
    rows = {change.place.naming_cell for changes in lost.values() for change in changes}
    files, every = listed(sorted({row.table for row in rows})), steps(pack)
    return (
        f"{counted(len(rows), 'row')} of {files} went back to an earlier "
        "state, as happens when a spreadsheet saves an older copy. That took away: "
        f"{listed([f'“{every[number].description}”' for number in lost])}."
    )


def _step(
    pack: Pack, description: str, before: Texts, after: Texts, undoes: int | None = None
) -> _StoredStep:
    existing = [name for name, text in before.items() if text is not None]
    return _StoredStep(
        description=description,
        tab=TAB.get(),
        undoes=undoes,
        created=tuple(name for name in before if name not in existing),
        changes=tuple(differences(_tables(pack, before, existing), _tables(pack, after, existing))),
        before=dict(before),
        after=dict(after),
    )


def _write(pack: Pack, step: _StoredStep, texts: Texts) -> None:
    files = _step_files(pack)
    name = f"{CURATION_FOLDER}/{max(files, default=0) + 1:06}{_STEP}"
    # The step goes first, so that tables of which only some were replaced can be mended.
    write_together(pack.folder, [(name, step), *texts.items()])
    for forgotten in list(files.values())[:-_STEPS_KEPT]:
        forgotten.unlink()


def _step_files(pack: Pack) -> dict[int, Path]:
    paths = sorted((pack.folder / CURATION_FOLDER).glob("[0-9]" * 6 + _STEP))
    return {int(path.name.removesuffix(_STEP)): path for path in paths}


@lru_cache(maxsize=2 * _STEPS_KEPT)
def _read_step(path: Path, _modified: int) -> Step:
    return read_record(Step, path)


def _saved(pack: Pack, names: Iterable[str]) -> Texts:
    return {name: saved_text(pack.folder / name) for name in names}


def _tables(pack: Pack, texts: Texts, names: Iterable[str]) -> SheetRows:
    with trial(pack, texts) as copy:
        return read_tables(copy.folder, names)


def _texts(pack: Pack, tables: SheetRows) -> dict[str, str]:
    return {name: table_text(pack.folder / name, rows) for name, rows in tables.items()}
