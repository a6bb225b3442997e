"""The base of every stored record, and hashes of their content."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def content_hash(content: Any) -> str:
    """A short hash of JSON-like content, whatever file or line ends it was stored with."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def storable(text: str) -> str:
    """JSON and file names can hold half of a surrogate pair, which no UTF-8 file can."""
    return text.encode(errors="replace").decode()
