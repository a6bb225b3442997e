"""Finding what belongs on the boards, and keeping it until its files change."""

import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from harness.board.board import Board, LeftOut, public_message
from harness.board.listing import Candidate
from harness.board.loading import Loader
from harness.errors import HarnessError
from harness.packs.locations import shipped
from harness.packs.pack import load_pack, shipped_packs
from harness.runs.run import is_run, load_record
from harness.scoring.entries import DEFAULT_SUBMISSIONS

_Stamp = tuple[tuple[str, int, int], ...]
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
    """Every pack's board. A folder is read once, and again only when its own files change."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._read: dict[tuple[Path, _Read], tuple[_Stamp, Candidate | LeftOut]] = {}
        self._boards: dict[str, tuple[list[Candidate | LeftOut], Board]] = {}
        self._lock = threading.Lock()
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

    @cached_property
    def titles(self) -> dict[str, str]:
        """Each pack's title, by name."""
        return {name: loader.pack.settings.title for name, loader in self._loaders.items()}

    def board(self, pack: str) -> Board:
        """Looks at the folders afresh, so an entry appears without a restart."""
        with self._lock:
            loader = self._loaders[pack]
            found = [*self._baselines(loader), *self._entries(loader), *self._private(loader)]
            if pack not in self._boards or self._boards[pack][0] != found:
                # An entry that is both shipped and local, or both entry and run, counts once.
                unique: dict[tuple[str, str], Candidate] = {}
                for each in found:
                    if isinstance(each, Candidate):
                        unique.setdefault((each.scores.model, each.scores.answers_hash), each)
                left_out = [each for each in found if isinstance(each, LeftOut)]
                self._boards[pack] = found, Board(loader, list(unique.values()), left_out)
            return self._boards[pack][1]

    def strays(self) -> list[LeftOut]:
        """What is for a pack that no board shows, unless the user chose the packs."""
        if self._sources.packs:
            return []
        packs = [(folder, folder.name) for root in self._roots for folder in _subfolders(root)]
        packs += [(folder, _pack_of(folder)) for folder in self._runs()]
        remedy = "which is not shipped. Give that pack's folder as --pack."
        return [
            LeftOut.because(folder, HarnessError(f"It is for the pack {pack!r}, {remedy}"))
            for folder, pack in packs
            if pack and pack not in self._loaders
        ]

    @cached_property
    def _loaders(self) -> dict[str, Loader]:
        names = self._sources.packs or [shipped("domains") / name for name in shipped_packs()]
        return {pack.name: Loader(pack) for pack in map(load_pack, names)}

    @cached_property
    def _roots(self) -> list[Path]:
        folders = shipped("submissions"), *(self._sources.submissions or [DEFAULT_SUBMISSIONS])
        return list(dict.fromkeys(folder.resolve() for folder in folders))

    def _runs(self) -> list[Path]:
        found = (run.resolve() for root in self._sources.runs for run in _run_folders(root))
        return list(dict.fromkeys(found))

    def _baselines(self, loader: Loader) -> tuple[Candidate, ...]:
        try:
            return loader.baselines
        except HarnessError as error:
            reason = public_message(loader.pack.folder, error)
            raise HarnessError(f"The {loader.pack.name} pack can't be shown. {reason}") from error

    def _entries(self, loader: Loader) -> Iterator[Candidate | LeftOut]:
        for root in self._roots:
            for folder in _subfolders(root / loader.pack.name):
                yield self._remembered(folder, loader.entry)

    def _private(self, loader: Loader) -> Iterator[Candidate | LeftOut]:
        for folder in self._runs():
            if _pack_of(folder) in (loader.pack.name, None):
                yield self._remembered(folder, loader.private)

    def _remembered(self, folder: Path, read: _Read) -> Candidate | LeftOut:
        stamp: _Stamp = ()
        try:
            stamp = _stamp(folder)
            known, found = self._read.get((folder, read), (None, None))
            if found is None or known != stamp:
                found = read(folder)
        except (HarnessError, OSError) as error:
            found = LeftOut.because(folder, error)
        self._read[folder, read] = stamp, found
        return found


@cache
def catalogue_of(sources: Sources) -> Catalogue:
    """The command and the app's visitors share one."""
    return Catalogue(sources)


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def _run_folders(folder: Path, depth: int = _RUN_DEPTH) -> Iterator[Path]:
    if is_run(folder):
        yield folder
    elif depth:
        for child in _subfolders(folder):
            yield from _run_folders(child, depth - 1)


def _pack_of(folder: Path) -> str | None:
    """None for a broken run, which every board then names."""
    try:
        return load_record(folder).pack
    except HarnessError:
        return None


def _stamp(folder: Path) -> _Stamp:
    with os.scandir(folder) as files:
        stats = [(file.name, file.stat(follow_symlinks=False)) for file in files]
    return tuple(sorted((name, stat.st_mtime_ns, stat.st_size) for name, stat in stats))
