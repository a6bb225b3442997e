"""Reading and writing the project's own files: atomic, reproducible and bounded."""

import gzip
import os
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from harness.core.errors import HarnessError

MAX_FILE_BYTES = 256 * 2**20
# Pydantic can't stop at the first few faults, and a list of a million takes gigabytes.
_MOST_FAULTS_LISTED = 10_000

DRAFTS = f".*.{'[0-9a-f]' * 32}.tmp"
"""Matches what a killed writer leaves behind."""

Parsed = TypeVar("Parsed", bound=BaseModel)
Content = str | bytes | BaseModel

_inputs: ContextVar[tuple[Path, ...]] = ContextVar("inputs", default=())


def user_path(path: str | Path) -> Path:
    """With ~ read as a shell reads it. `Path.expanduser` raises on a slip such as ~models."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def keeping(*inputs: Path) -> Iterator[None]:
    """Within this block, a job's input files can't be replaced by its results, under any name."""
    token = _inputs.set((*_inputs.get(), *inputs))
    try:
        yield
    finally:
        _inputs.reset(token)


def _refuse_replacing_input(path: Path) -> None:
    if path.exists() and any(each.exists() and path.samefile(each) for each in _inputs.get()):
        raise HarnessError(
            f"{path} is this command's input, and its results would replace it. "
            "Choose another folder with --out."
        )


def write_together(folder: Path, files: Iterable[tuple[str, Content | None]]) -> None:
    """Replace all of these files or none, whether the disk fills or the user interrupts.

    A name ending in .gz is compressed, and None removes a file. They take their places in order.
    """
    drafts: dict[Path, Path | None] = {}
    new_folders: list[Path] = []
    try:
        for name, content in files:
            path = folder / name
            _refuse_replacing_input(path)
            if content is None:
                drafts[path] = None
                continue
            new_folders[:0] = [parent for parent in path.parents if not parent.exists()]
            drafts[path] = draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
            with naming(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as file:
                    file.write(encoded(path, content))
                    file.flush()
                    os.fsync(file.fileno())
        try:
            _put_in_place(drafts)
        except KeyboardInterrupt:  # It is too late to go back, and the rest takes a moment.
            _put_in_place({path: new for path, new in drafts.items() if not new or new.exists()})
            raise
    except BaseException:
        for undo in [d.unlink for d in drafts.values() if d] + [f.rmdir for f in new_folders]:
            with suppress(OSError):
                undo()
        raise


def write_atomically(path: Path, content: Content) -> None:
    """Replace a file whole or not at all."""
    write_together(path.parent, [(path.name, content)])


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The system's error for a failed write doesn't say which file, and so which disk."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise


def encoded(path: Path, content: Content) -> bytes:
    """The bytes that a file of this name gets."""
    packed = path.suffix == ".gz"
    if isinstance(content, BaseModel):
        content = content.model_dump_json(indent=None if packed else 2) + "\n"
    data = content.encode() if isinstance(content, str) else content
    return gzip.compress(data, mtime=0) if packed else data


def _put_in_place(drafts: dict[Path, Path | None]) -> None:
    for path, draft in drafts.items():
        if draft:
            draft.replace(path)
        else:
            path.unlink(missing_ok=True)


def read_bounded(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's bytes, inflated if its name ends in .gz, and never more than `limit`."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise HarnessError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from error
    if len(data) > limit:
        raise HarnessError(f"{path} holds more than the limit of {limit // 2**20} MB.")
    return data


def explain(error: ValidationError) -> str:
    """The first few faults that pydantic found, each with its key."""
    if error.error_count() > _MOST_FAULTS_LISTED:
        return f"it has {error.error_count():,} faults"
    faults = [
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        for fault in error.errors()[:3]
    ]
    return "; ".join(faults).replace("Value error, ", "")


def parse_record(model: type[Parsed], data: bytes, where: object) -> Parsed:
    """Validate JSON as a record; `where` names the file or line in the error."""
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise HarnessError(f"{where} is not valid: {explain(error)}.") from error


def read_record(model: type[Parsed], path: Path) -> Parsed:
    return parse_record(model, read_bounded(path), path)


def write_record(path: Path, record: BaseModel) -> None:
    write_atomically(path, record)
