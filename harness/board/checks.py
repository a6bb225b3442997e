"""Reading each entry's answers and keywords, once for each state of its files.

That takes up to 0.3 s an entry. A server leaves a long list of them to another process, which
is this module run as a program, as a thread would hold up the pages.
"""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from harness.board.board import LeftOut
from harness.board.loading import Loader
from harness.core.errors import HarnessError
from harness.core.locations import cache_folder
from harness.core.progress import Progress
from harness.core.records import content_hash
from harness.packs.pack import load_pack
from harness.scoring.scores import SCORING_VERSION

log = logging.getLogger(__name__)

Stamp = tuple[tuple[str, int, int, int], ...]
Key = TypeVar("Key")
FEW = 12
_SOUND = "sound\n"
_LOWEST_PRIORITY = 19


class State(NamedTuple):
    folder: Path
    stamp: Stamp


class Checks:
    """Only soundness is kept in the cache, so a passing fault is never held against an entry."""

    def __init__(self, loader: Loader, progress: Progress, *, background: bool) -> None:
        self._loader = loader
        self._progress = progress
        self._background = background
        self._faults: dict[State, LeftOut | None] = {}

    def faults(self, states: Mapping[Key, State]) -> dict[Key, LeftOut]:
        """An entry that still waits for the background has none."""
        if new := [state for state in states.values() if state not in self._faults]:
            self._start(new)
        return {key: fault for key, state in states.items() if (fault := self._faults[state])}

    def _start(self, states: Sequence[State]) -> None:
        cache = cache_folder("entries")
        unknown = [state for state in states if not os.access(cache / self._key(state), os.F_OK)]
        self._faults |= dict.fromkeys(set(states) - set(unknown))
        if self._background and len(unknown) > FEW:
            self._faults |= dict.fromkeys(unknown)
            threading.Thread(target=self._check_elsewhere, args=[unknown], daemon=True).start()
            return
        for done, state in enumerate(unknown, 1):
            self._record(state, _fault(self._loader, state.folder))
            if len(unknown) > FEW:
                self._progress("Checking entries", done, len(unknown))

    def _check_elsewhere(self, states: Sequence[State]) -> None:
        command = [sys.executable, "-P", "-m", __name__, str(self._loader.pack.folder.resolve())]
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        # In a group of its own it misses Ctrl-C, and ends when nobody reads its verdicts.
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=quiet, text=True, process_group=0
        ) as checker:
            assert checker.stdin and checker.stdout
            with suppress(OSError), checker.stdin:
                json.dump([str(state.folder) for state in states], checker.stdin)
                if sys.platform != "win32":
                    os.setpriority(os.PRIO_PROCESS, checker.pid, _LOWEST_PRIORITY)
            for state in states:
                # What it doesn't vouch for is read here, so its death passes and fails nothing.
                vouched = checker.stdout.readline() == _SOUND
                self._record(state, None if vouched else _fault(self._loader, state.folder))
                if fault := self._faults[state]:
                    log.warning("%s", fault)

    def _record(self, state: State, fault: LeftOut | None) -> None:
        self._faults[state] = fault
        if not fault:
            with suppress(OSError):
                (cache_folder("entries") / self._key(state)).touch()

    def _key(self, state: State) -> str:
        return content_hash(
            [self._loader.pack.hash, SCORING_VERSION, str(state.folder), state.stamp]
        )


def _fault(loader: Loader, folder: Path) -> LeftOut | None:
    try:
        loader.answers(loader.entry(folder))
    except (HarnessError, OSError) as error:
        return LeftOut.because(folder, error)
    return None


def _main(pack: str) -> None:
    loader = Loader(load_pack(Path(pack)))
    for folder in json.load(sys.stdin):
        print("faulty\n" if _fault(loader, Path(folder)) else _SOUND, end="", flush=True)


if __name__ == "__main__":
    _main(sys.argv[1])
