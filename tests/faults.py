"""Ways for a disk to fill and for a user to interrupt, and what a folder holds afterwards."""

import errno
import os
import re
import resource
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

FULL = os.strerror(errno.ENOSPC)
TOO_LARGE = os.strerror(errno.EFBIG)


class Faults:
    """Stops a command at the first write in the working folder that it hasn't been stopped at.

    Each file is cut off once by a full disk and once by Ctrl-C. Ctrl-C also follows the first
    renaming and the first removal in each folder.
    """

    def __init__(self, files):
        self._files, self._met, self.cause = files, set(), None

    @contextmanager
    def armed(self):
        self.cause, plain = None, Path.open

        def opened(path, mode="r", *more, **named):
            file = plain(path, mode, *more, **named)
            if mode[0] in "wa" and (name := self._name(path)):
                write = file.write
                file.write = lambda data: self._write(name, write, data)
            return file

        with (
            patch.object(Path, "open", opened),
            patch.object(os, "replace", self._followed(os.replace)),
            patch.object(os, "unlink", self._followed(os.unlink)),
        ):
            yield

    def _name(self, path):
        """As the command will leave it. A site's many pages count as one."""
        name = re.sub(r"\.([^/]*)\.\w{32}\.tmp$", r"\1", os.path.relpath(path))
        watched = not name.startswith("..") and re.search(self._files, name)
        return watched and re.sub(r"tiny-[^/]*\.html$", "page", name)

    def _strikes(self, cause, *place):
        if self.cause or (cause, *place) in self._met:
            return False
        self._met.add((cause, *place))
        self.cause = cause
        return True

    def _write(self, name, write, data):
        faults = {FULL: OSError(errno.ENOSPC, FULL), "Stopped.": KeyboardInterrupt()}
        for cause, fault in faults.items():
            if self._strikes(cause, name):
                write(data[: len(data) // 2])
                raise fault
        return write(data)

    def _followed(self, act):
        def followed(*paths, **named):
            act(*paths, **named)
            name = not str(paths[-1]).endswith((".tmp", "lock")) and self._name(paths[-1])
            if name and self._strikes("Stopped.", act, Path(name).parent):
                raise KeyboardInterrupt

        return followed


@contextmanager
def largest_file(size):
    """The system itself refuses to write past this many bytes of any file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python would leave a cut-off .pyc behind, and fail on it ever after.
    with patch.object(sys, "dont_write_bytecode", True):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def held(root=Path()):
    """Each folder's files. Answers are a set of whole lines, as they finish in any order."""
    folders = {}
    for path in root.rglob("*"):
        if path.is_file() and path.name != "run.lock" and ".curation" not in path.parts:
            content = path.read_bytes()
            if path.name == "answers.jsonl":
                content = frozenset(content.split(b"\n")[:-1])
            folders.setdefault(path.parent.relative_to(root), {})[path.name] = content
    return folders
