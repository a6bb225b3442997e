"""Keeps the manual's commands on loopback, and out of the checkout.

`python -m tests.docs.fence MODULE ...` runs a module within it, in the working folder's clone.
"""

import os
import runpy
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from harness.core import locations
from harness.tracing import sieve
from tests.docs.pages import ROOT

_LOOPBACK = {"127.0.0.1", "localhost", "::1", None}
_fences = []


def _is_outside(event, values):
    if event == "socket.getaddrinfo":
        return values[0] not in _LOOPBACK
    if event in ("socket.connect", "socket.bind"):
        place = values[1]
        return place[0] not in _LOOPBACK if isinstance(place, tuple) else "docker" in str(place)
    if event == "open" and values[2] & (os.O_WRONLY | os.O_RDWR):
        path = Path(str(values[0])).resolve()
        return path.is_relative_to(ROOT) and "__pycache__" not in path.parts
    return False


def _watch(event, values):
    if _fences and _is_outside(event, values):
        _fences[-1].append((event, values))
        raise PermissionError(f"{event} {values}")


sys.addaudithook(_watch)


@contextmanager
def fenced():
    """The working folder's packs, entries and suites pass for the shipped ones.

    What is refused fails the block, even if the code that asked goes on without it.
    """
    _fences.append(refused := [])
    try:
        with patch.object(locations, "_PACKAGE", Path("harness").resolve()):
            yield
    finally:
        _fences.pop()
        # It is worked out from the shipped packs, and later tests have the real ones.
        sieve._usual_frequencies.cache_clear()
        assert refused == []


if __name__ == "__main__":
    with fenced():
        runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
