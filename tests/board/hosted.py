"""Streamlit's command as a host has it: only leaderboard/requirements.txt can be imported.

A look beyond loopback, or a write into the installation, is refused and logged as a traceback.
"""

import os
import sys
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
LOOPBACK = {"127.0.0.1", "localhost", "::1", None}


def pinned():
    lines = (ROOT / "leaderboard" / "requirements.txt").read_text().splitlines()
    return [Requirement(line) for line in lines if not line.startswith("#")]


def installed_with(requirements):
    names, waiting = set(), list(requirements)
    while waiting:
        wanted = waiting.pop()
        if (name := canonicalize_name(wanted.name)) not in names:
            names.add(name)
            needs = map(Requirement, metadata.requires(name) or ())
            waiting += [
                each for each in needs if not each.marker or each.marker.evaluate({"extra": ""})
            ]
    return names


def hide_the_rest():
    allowed = installed_with(pinned()) | {"monoculture-harness"}
    hidden = {
        module
        for module, owners in metadata.packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, owners))
    }
    assert {"torch", "transformers", "sentence_transformers"} <= hidden

    class Finder(PathFinder):
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            return None if name in hidden else PathFinder.find_spec(name, path, target)

    sys.meta_path[sys.meta_path.index(PathFinder)] = Finder


def watch(event, values):
    if event == "socket.getaddrinfo":
        refused = values[0] not in LOOPBACK
    elif event in ("socket.connect", "socket.bind"):
        refused = isinstance(values[1], tuple) and values[1][0] not in LOOPBACK
    else:
        writes = event == "open" and values[2] & (os.O_WRONLY | os.O_RDWR)
        refused = writes and str(values[0]).startswith(str(ROOT))
    if refused:
        print(f"Traceback: {event} {values}", flush=True)
        raise PermissionError(event)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    hide_the_rest()
    sys.addaudithook(watch)
    from click import Abort
    from streamlit.web.cli import main

    with suppress(Abort):  # Ctrl-C
        main(standalone_mode=False)
