"""Sending files to a worker through the object store."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ray

ShippedFiles = dict[str, list[Any]]
"""Each file's name, and references to its chunks."""

_CHUNK_BYTES = 2**28


def shipped(paths: Iterable[Path], root: Path) -> ShippedFiles:
    files = {}
    for path in paths:
        with path.open("rb") as file:
            chunks = range(0, path.stat().st_size, _CHUNK_BYTES)
            name = path.relative_to(root).as_posix()
            files[name] = [ray.put(file.read(_CHUNK_BYTES)) for _ in chunks]
    return files


def unpack(files: ShippedFiles, folder: Path) -> None:
    for name, chunks in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.writelines(map(ray.get, chunks))
