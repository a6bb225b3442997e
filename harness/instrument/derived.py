"""Arrays that are slow to derive from a pack: in its folder once frozen, else in the cache."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from harness.core.files import write_atomically
from harness.core.locations import cache_folder

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Derived:
    frozen: Path
    key: str
    """A hash of all that the arrays depend on. A file with another key is never used."""
    derive: Callable[[], Arrays]

    def load(self) -> Arrays:
        cached = cache_folder("instrument") / f"{self.key}.safetensors"
        arrays = self._read(self.frozen) or self._read(cached)
        if not arrays:
            arrays = self.derive()
            with suppress(OSError):  # A cache that is full or read-only only costs time.
                self._write(cached, arrays)
        return arrays

    def freeze(self) -> None:
        if not self._read(self.frozen):
            self._write(self.frozen, self.load())

    def _read(self, path: Path) -> Arrays | None:
        # The file is derived, so a missing or broken one only costs time.
        with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
            if file.metadata() == {"key": self.key}:
                return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return None

    def _write(self, path: Path, arrays: Arrays) -> None:
        write_atomically(path, save(arrays, {"key": self.key}))
