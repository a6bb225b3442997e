"""Finding what belongs on the boards, and keeping it until its files change."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.board.board import Board, LeftOut
from harness.board.checks import Checks, Stamp, State
from harness.board.listing import Candidate
from harness.board.loading import Loader
from harness.core.errors import HarnessError
from harness.core.locations import shipped
from harness.core.progress import Progress, silent
from harness.entries.entry import DEFAULT_SUBMISSIONS, StoredEntry, entry_folders
from harness.packs.pack import load_pack, shipped_packs
from harness.runs.run import is_run, load_record

_Read = Callable[[Path], Candidate]
_RUN_DEPTH = 4


@dataclass(frozen=True)
class Sources:
    packs: tuple[str, ...] = ()
    """Names or folders. With none, every shipped pack."""
    submissions: tuple[Path, ...] = ()
    """Folders of <pack>/<entry>, shown beside the shipped entries. With none, ./submissions."""
    runs: tuple[Path, ...] = ()
    """Private runs, or folders of them."""

    def arguments(self) -> list[str]:
        """As leaderboard/app.py takes them."""
        options = {"pack": self.packs, "submissions": self.submissions, "runs": self.runs}
        return [f"--{name}={value}" for name, values in options.items() for value in values]


class Catalogue:
    """Every pack's board. A folder is read once, and again only when its own files change.

    With `background`, a board doesn't wait while many new entries' answers are checked.
    """

    def __init__(
        self, sources: Sources, progress: Progress = silent, *, background: bool = False
    ) -> None:
        self._sources = sources
        packs = sources.packs or [shipped("domains") / name for name in shipped_packs()]
        self._loaders = {pack.name: Loader(pack) for pack in map(load_pack, packs)}
        if len(self._loaders) < len(packs):
            raise HarnessError("Two of the packs have the same name. Give --pack only one of them.")
        self.titles = {name: each.pack.settings.title for name, each in self._loaders.items()}
        self._checks = {
            name: Checks(each, progress, background=background)
            for name, each in self._loaders.items()
        }
        self._read: dict[tuple[Path, _Read], tuple[Stamp, Candidate | LeftOut]] = {}
        self._boards: dict[str, tuple[list[Candidate | LeftOut], Board]] = {}
        self._lock = threading.Lock()
        for pack in (each.pack for each in self._loaders.values()):
            if not pack.topics:
                raise HarnessError(str(pack.lacks()))
        for folder in (*sources.submissions, *sources.runs):
            if not folder.is_dir():
                raise HarnessError(
                    f"{folder} is not a folder. Name one that holds runs or entries."
                )
        for folder in sources.runs:
            if not any(_run_folders(folder)):
                raise HarnessError(
                    f"{folder} holds no run. Give --runs a folder that `harness eval` wrote, "
                    "or a folder of them, such as runs."
                )

    def board(self, pack: str) -> Board:
        """Looks at the folders afresh, so an entry appears without a restart."""
        with self._lock:
            loader = self._loaders[pack]
            found = self._found(loader)
            if pack not in self._boards or self._boards[pack][0] != found:
                left_out = [each for each in found if isinstance(each, LeftOut)]
                self._boards[pack] = found, Board(loader, _each_once(found), left_out)
            return self._boards[pack][1]

    def _found(self, loader: Loader) -> list[Candidate | LeftOut]:
        try:
            found: list[Candidate | LeftOut] = [*loader.baselines]
        except HarnessError as error:
            return [LeftOut.because(loader.pack.folder, error)]
        entries: dict[Candidate | LeftOut, State] = {}
        for folder, pack, read in self._folders(loader):
            if pack == loader.pack.name:
                stamp, each = self._remembered(folder, read)
                found.append(each)
                if isinstance(each, Candidate) and each.kind == "entry":
                    entries[each] = State(folder, stamp)
            elif not (self._sources.packs or pack in self._loaders) and is_run(folder):
                stray = f"It is for the pack {pack!r}. Give that pack's folder as --pack."
                found.append(LeftOut.because(folder, HarnessError(stray)))
        faults = self._checks[loader.pack.name].faults(entries)
        return [faults.get(each, each) for each in found]

    def _folders(self, loader: Loader) -> Iterator[tuple[Path, str, _Read]]:
        """Each entry and private run, with its pack's name."""
        sources = self._sources
        roots = shipped("submissions"), *(sources.submissions or [DEFAULT_SUBMISSIONS])
        for root in dict.fromkeys(folder.resolve() for folder in roots if folder.is_dir()):
            yield from ((each, self._pack_of(each), loader.entry) for each in entry_folders(root))
        runs = (run.resolve() for root in sources.runs for run in _run_folders(root))
        for run in dict.fromkeys(runs):
            try:
                yield run, load_record(run).pack, loader.private
            except HarnessError:  # Its pack is unknown, so every board names it.
                yield run, loader.pack.name, loader.private

    def _pack_of(self, entry: Path) -> str:
        """Its record is read only where its place doesn't say, as this is done at every visit."""
        if entry.parent.name not in self._loaders:
            with suppress(HarnessError, OSError):
                return StoredEntry(entry).record.pack
        return entry.parent.name

    def _remembered(self, folder: Path, read: _Read) -> tuple[Stamp, Candidate | LeftOut]:
        stamp: Stamp = ()
        try:
            stamp = _stamp(folder)
            known, found = self._read.get((folder, read), (None, None))
            if found is None or known != stamp:
                found = read(folder)
        except (HarnessError, OSError) as error:
            found = LeftOut.because(folder, error)
        self._read[folder, read] = stamp, found
        return stamp, found


@cache
def catalogue_of(sources: Sources) -> Catalogue:
    """The command and the app's visitors share one."""
    return Catalogue(sources, background=True)


def _each_once(found: list[Candidate | LeftOut]) -> list[Candidate]:
    """Of the same answers, a local entry stands for a shipped one, and either for a private run."""
    unique: dict[tuple[str, str], Candidate] = {}
    for each in found:
        if isinstance(each, Candidate):
            key = each.scores.model, each.scores.answers_hash
            if unique.setdefault(key, each).kind == each.kind == "entry":
                unique[key] = each
    return list(unique.values())


def _run_folders(folder: Path, depth: int = _RUN_DEPTH) -> Iterator[Path]:
    if is_run(folder):
        yield folder
    elif depth:
        for child in sorted(folder.glob("[!.]*/")):
            yield from _run_folders(child, depth - 1)


def _stamp(folder: Path) -> Stamp:
    with os.scandir(folder) as files:
        stats = [(file.name, file.stat(follow_symlinks=False)) for file in files]
    # A copy can keep a file's time of modification, but not its time of change.
    return tuple(sorted((name, s.st_mtime_ns, s.st_ctime_ns, s.st_size) for name, s in stats))
