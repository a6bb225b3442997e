"""Reading and writing the project's own files: atomic, reproducible and bounded."""

import gzip
import os
import uuid
import zlib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from harness.errors import HarnessError

MAX_FILE_BYTES = 256 * 2**20
# Pydantic lists all faults or none, and a million take gigabytes.
_MOST_FAULTS_LISTED = 10_000

Model = TypeVar("Model", bound=BaseModel)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file whole or not at all. A name ending in .gz is compressed."""
    data = content.encode() if isinstance(content, str) else content
    if path.suffix == ".gz":
        data = gzip.compress(data, mtime=0)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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


def parse_record(model: type[Model], data: bytes, where: object) -> Model:
    """Validate JSON as a record; `where` names the file or line in the error."""
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise HarnessError(f"{where} is not valid: {explain(error)}.") from error


def read_record(model: type[Model], path: Path) -> Model:
    return parse_record(model, read_bounded(path), path)


def write_record(path: Path, record: BaseModel) -> None:
    indent = None if path.suffix == ".gz" else 2
    write_atomically(path, record.model_dump_json(indent=indent) + "\n")
