"""Letting idle OpenMP threads spin only while nothing else wants their cores.

Spinning between two operations makes a lone process faster. Beside a busy one it is many times
slower, as a thread then spins on the core that the thread it waits for needs.

GNU's OpenMP reads its settings once, when it loads. But it hardly spins whenever it has more
threads than there are cores, so a spare team of sleeping threads works as a switch.
"""

import ctypes
import os
import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_SELF = Path("/proc/self")
# A look reads a file for each thread, so large machines look less often.
_LOOK_SECONDS = max(0.2, 0.02 * (os.cpu_count() or 1))
# The cores are contended when our threads, together, wait for one during this share of the time.
_WAITING_SHARE = 0.15
_CALM_SECONDS = 3


@contextmanager
def spinning_only_alone() -> Iterator[None]:
    if os.environ.keys() & {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"}:
        yield
    elif not _seconds_waited():
        # This system doesn't say when the cores are contended, so threads never spin for long.
        os.environ["GOMP_SPINCOUNT"] = "1000"
        yield
    else:
        over = threading.Event()
        watcher = threading.Thread(target=_watch, args=(over,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()


def _watch(over: threading.Event) -> None:
    waited, contended_until, quiet = _seconds_waited(), 0.0, set[str]()
    with ExitStack() as teams:
        while not over.wait(_LOOK_SECONDS):
            before, waited = waited, _seconds_waited()
            if waited - before > _WAITING_SHARE * _LOOK_SECONDS:
                contended_until = time.monotonic() + _CALM_SECONDS
                for library in _loaded_runtimes() - quiet:
                    teams.enter_context(_without_spinning(library))
                    quiet.add(library)
            elif time.monotonic() > contended_until:
                teams.close()
                quiet.clear()


def _seconds_waited() -> float:
    """How long this process's threads have been ready to run with no core free."""
    nanoseconds = 0
    for path in _SELF.glob("task/*/schedstat"):
        with suppress(OSError):  # The thread has ended.
            nanoseconds += int(path.read_bytes().split()[1])
    return nanoseconds / 1e9


def _loaded_runtimes() -> set[str]:
    """Torch and scikit-learn each bring a copy of GNU's OpenMP."""
    paths = re.findall(rb"(?m)/.*/libgomp[\w.-]*$", (_SELF / "maps").read_bytes())
    return set(map(os.fsdecode, paths))


@contextmanager
def _without_spinning(library: str) -> Iterator[None]:
    """A team of threads lasts as long as the thread that started it."""
    start_team, harmless = ctypes.CDLL(library).GOMP_parallel, ctypes.CDLL(None).getpid
    with ThreadPoolExecutor(1) as leader:
        leader.submit(start_team, harmless, None, len(os.sched_getaffinity(0)) + 1, 0).result()
        yield
