"""Showing a server a checkpoint with some files replaced, while the checkpoint stays as it is."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from harness.core.locations import cache_folder
from harness.sampling.container.launch import MODEL_FOLDER, Launch, Mount


@contextmanager
def staged(launch: Launch) -> Iterator[Launch]:
    """Adds a folder of the rewritten files, with links to the others where the server has them."""
    if not launch.rewritten:
        yield launch
        return
    (source,) = launch.mounts
    # An engine in a virtual machine or a snap sees the home folder, and not the temporary one.
    with TemporaryDirectory(dir=cache_folder("serving")) as name:
        folder = Path(name)
        folder.chmod(0o755)
        for path in launch.checkpoint.fetched_files():
            if path.name not in launch.rewritten:
                inside = path.parent.resolve().relative_to(source.folder) / path.name
                (folder / path.name).symlink_to(PurePosixPath(source.target, *inside.parts))
        for filename, settings in launch.rewritten.items():
            (folder / filename).write_text(json.dumps(settings), encoding="utf-8")
        yield replace(launch, mounts=(source, Mount(folder, MODEL_FOLDER, read_only=True)))
