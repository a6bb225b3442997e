"""Finding what belongs on the boards, and keeping it until its files change."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.board.board import Board, LeftOut
from harness.board.listing import Candidate, ListingKind
from harness.board.loading import ListingLoader
from harness.core.errors import HarnessError
from harness.core.files import read_record
from harness.core.locations import shipped
from harness.core.progress import Progress, silent
from harness.entries.entry import DEFAULT_SUBMISSIONS, StoredEntry, entry_folders
from harness.entries.ledger import DEFAULT_LEDGER, Ledger, LedgerFile
from harness.packs.pack import ALL_PACKS, load_pack, shipped_packs
from harness.report.folders import AGAINST_FOLDER
from harness.runs.run import ANSWERS_FILE, COMPRESSED_ANSWERS_FILE, is_run, load_record
from harness.scoring.mentions import MENTIONS_FILE

_FileStates = tuple[tuple[str, int, int, int], ...]
_RUN_DEPTH = 4
# Of several runs with the same answers, the highest here is listed. A confirmed entry counts 2.
_PRECEDENCE = {"self-reported": 0, "private": 1, "baseline": 3}
_SECONDS_UNANNOUNCED = 3


@dataclass(frozen=True)
class BoardInputs:
    packs: tuple[str, ...] = ()
    """Names or folders. With none, every shipped pack."""
    submissions: tuple[Path, ...] = ()
    """Folders of <pack>/<entry>, shown beside the shipped entries. With none, ./submissions."""
    runs: tuple[Path, ...] = ()
    """Private runs, or folders of them."""
    ledger: Path | None = None
    """Which entries are confirmed, beside the shipped ones. With none, any ./ledger.json."""

    def arguments(self) -> list[str]:
        """As leaderboard/app.py takes them."""
        options = {"pack": self.packs, "submissions": self.submissions, "runs": self.runs}
        given = [f"--{name}={value}" for name, values in options.items() for value in values]
        return [*given, f"--ledger={self.ledger}"] if self.ledger else given


class Catalogue:
    """Every pack's board. A folder is read once, and again only when its own files change."""

    def __init__(self, sources: BoardInputs) -> None:
        self._sources = sources
        every = [shipped("domains") / name for name in shipped_packs()]
        named = sources.packs or (ALL_PACKS,)
        packs = [each for name in named for each in (every if name == ALL_PACKS else [name])]
        self._loaders = {pack.name: ListingLoader(pack) for pack in map(load_pack, packs)}
        if len(self._loaders) < len(packs):
            raise HarnessError("Two of the packs have the same name. Give --pack only one of them.")
        self.titles = {name: each.pack.settings.title for name, each in self._loaders.items()}
        self._read: dict[tuple[Path, ListingKind], tuple[_FileStates, Candidate | LeftOut]] = {}
        self._boards: dict[str, tuple[list[Candidate | LeftOut], Board]] = {}
        self._lock = threading.Lock()
        self._ledger = Ledger(sources.ledger or DEFAULT_LEDGER)
        self._ledger_state: _FileStates = ()
        if sources.ledger or self._ledger.path.exists():
            read_record(LedgerFile, self._ledger.path)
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

    def board(self, pack: str, progress: Progress = silent) -> Board:
        """Looks at the folders afresh, so an entry appears without a restart."""
        with self._lock:
            self._follow_ledger()
            loader = self._loaders[pack]
            found = self._found(loader, progress)
            if pack not in self._boards or self._boards[pack][0] != found:
                left_out = [each for each in found if isinstance(each, LeftOut)]
                self._boards[pack] = found, Board(loader, _each_once(found), left_out)
            return self._boards[pack][1]

    def _follow_ledger(self) -> None:
        path = self._ledger.path
        state = _file_states([path.resolve()] if path.exists() else [])
        if state != self._ledger_state:
            self._ledger, self._ledger_state = Ledger(path), state
            self._read.clear()

    def _found(self, loader: ListingLoader, progress: Progress) -> list[Candidate | LeftOut]:
        try:
            found: list[Candidate | LeftOut] = [*loader.baselines]
        except HarnessError as error:
            return [LeftOut.because(loader.pack.folder, error)]
        folders, start = list(self._folders()), time.monotonic()
        for done, (folder, pack, kind) in enumerate(folders, 1):
            if pack in (loader.pack.name, None):
                found.append(self._remembered(loader, folder, kind, pack))
            elif not (self._sources.packs or pack in self._loaders) and is_run(folder):
                stray = f"It is for the pack {pack!r}. Give that pack's folder as --pack."
                found.append(LeftOut.because(folder, HarnessError(stray)))
            if time.monotonic() - start > _SECONDS_UNANNOUNCED:
                progress(f"Reading {loader.pack.name}", done, len(folders))
        return found

    def _folders(self) -> Iterator[tuple[Path, str | None, ListingKind]]:
        """Each entry and private run, with its pack's name."""
        sources = self._sources
        roots = shipped("submissions"), *(sources.submissions or [DEFAULT_SUBMISSIONS])
        for root in dict.fromkeys(folder.resolve() for folder in roots if folder.is_dir()):
            yield from ((each, self._pack_of(each), "entry") for each in entry_folders(root))
        runs = (run.resolve() for root in sources.runs for run in _run_folders(root))
        for run in dict.fromkeys(runs):
            try:
                yield run, load_record(run).pack, "private"
            except HarnessError:  # Its pack is unknown, so every board names it.
                yield run, None, "private"

    def _pack_of(self, entry: Path) -> str:
        """Its record is read only where its place doesn't say, as this is done at every visit."""
        if entry.parent.name not in self._loaders:
            with suppress(HarnessError, OSError):
                return StoredEntry(entry).record.pack
        return entry.parent.name

    def _remembered(
        self, loader: ListingLoader, folder: Path, kind: ListingKind, pack: str | None
    ) -> Candidate | LeftOut:
        states: _FileStates = ()
        try:
            states = _file_states([*folder.iterdir(), *folder.glob(f"{AGAINST_FOLDER}/*")])
            known, found = self._read.get((folder, kind), (None, None))
            if found is None or known != states:
                found = (
                    loader.entry(folder, self._ledger)
                    if kind == "entry"
                    else loader.private(folder)
                )
        except (HarnessError, OSError) as error:
            found = LeftOut.because(folder, error, pack if len(self._loaders) > 1 else None)
        self._read[folder, kind] = states, found
        return found


@cache
def catalogue_of(sources: BoardInputs) -> Catalogue:
    """The command and the app's visitors share one."""
    return Catalogue(sources)


def _each_once(found: list[Candidate | LeftOut]) -> list[Candidate]:
    """A copy never displaces what holds a rank. Between equals, the local one is listed."""

    def precedence(each: Candidate) -> tuple[int, bool]:
        # A file that was scored again with --on-protocol has two runs, of which one is unranked.
        return _PRECEDENCE.get(each.source, 2), each.scores.standing != "unranked"

    copies: dict[tuple[str, str], list[Candidate]] = {}
    for each in found:
        if isinstance(each, Candidate):
            copies.setdefault((each.scores.model, each.scores.answers_hash), []).append(each)
    return [max(reversed(same), key=precedence) for same in copies.values()]


def _run_folders(folder: Path, depth: int = _RUN_DEPTH) -> Iterator[Path]:
    """Those that lost their record too, so that they can be named as broken."""
    parts = ANSWERS_FILE, COMPRESSED_ANSWERS_FILE, MENTIONS_FILE
    if is_run(folder) or any((folder / name).exists() for name in parts):
        yield folder
    if depth and not is_run(folder):
        for child in sorted(folder.glob("[!.]*/")):
            yield from _run_folders(child, depth - 1)


def _file_states(paths: Iterable[Path]) -> _FileStates:
    stats = [(path, path.lstat()) for path in paths]
    # A copy can keep a file's time of modification, but not its time of change.
    return tuple(sorted((path.name, s.st_mtime_ns, s.st_ctime_ns, s.st_size) for path, s in stats))
