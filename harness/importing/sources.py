"""The rows of any data, one at a time: files, folders, the hub's data sets, and Python's tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError, require_extra
from harness.core.files import MAX_FILE_BYTES, keeping, user_path
from harness.core.rows import Damaged, Row, named_row, refuse, refuse_repeats
from harness.core.tables import file_kind, stream_table
from harness.importing.columns import COLUMN_REMEDY, Columns
from harness.importing.eval_logs import inspect_rows, unwrapped
from harness.runs.folder import LOCK_FILE
from harness.runs.run import ANSWERS_FILE, COMPRESSED_ANSWERS_FILE, RECORD_FILE, is_run, load_record

Data = str | Path | Iterable[Any]
"""A file, a folder or a data set's name; a DataFrame or a `datasets.Dataset`; rows, or texts."""

_BINARY = {b"PAR1": ".parquet", b"PK\x03\x04": ".eval", b"\xff\xff\xff\xff": ".arrow"}
_KINDS = (".jsonl", ".json", ".csv", ".tsv", ".parquet", ".arrow", ".eval")
_NOT_DATA = re.compile(r"dataset_(infos?|dict)\.json|state\.json|results_.*\.json|cache-.*\.arrow")
_BATCH_ROWS = 512


@dataclass(frozen=True)
class DataSource:
    """Data, and how to read it."""

    data: Data
    columns: Columns = field(default_factory=Columns)
    split: str | None = None
    subset: str | None = None
    limit: int | None = MAX_FILE_BYTES
    """On the size of a text file."""
    plain: bool = False
    """Whether a file may hold one text a line."""

    @property
    def path(self) -> Path | None:
        return user_path(self.data) if isinstance(self.data, str | Path) else None

    @property
    def name(self) -> str:
        return str(self.path or "The data")

    def files(self) -> list[Path]:
        """None for data in memory or on the hub."""
        if self.path is None or not self.path.exists():
            return []
        if self.subset:
            raise HarnessError(f"--subset is for the hub. Name the folder inside {self.path}.")
        if self.path.is_dir():
            return _folder_files(self.path, self.split)
        if self.split:
            raise HarnessError(f"{self.path} is one file, and has no splits. Leave out --split.")
        return [self.path]

    def kept_from(self, out: Path) -> AbstractContextManager[None]:
        """Within this block, results neither replace the data nor join them as more data."""
        if self.path and self.path.resolve() == out.resolve():
            raise HarnessError(f"{out} is this command's input. Choose another folder with --out.")
        return keeping(*self.files())

    def rows(self, damaged: Damaged = refuse) -> Iterator[Row]:
        if self.path is None:
            yield from unwrapped(_memory_rows(self.data, self.split, damaged), None, damaged)
        elif not self.path.exists():
            yield from self._hub_rows(damaged)
        for path in self.files():
            yield from unwrapped(self._file_rows(path, damaged), path, damaged)

    def _file_rows(self, path: Path, damaged: Damaged) -> Iterator[Row]:
        kind = file_kind(path)
        if path.is_file():  # A pipe can be read only once.
            with path.open("rb") as file:
                kind = _BINARY.get(file.read(4), kind)
        if kind == ".eval":
            return inspect_rows(path, damaged)
        if kind in (".parquet", ".arrow"):
            return _arrow_rows(path, kind)
        return stream_table(
            path,
            self.columns.headers,
            limit=self.limit,
            damaged=damaged,
            plain=self.plain and not self.columns.named and kind not in (".csv", ".tsv"),
            remedy=f" {COLUMN_REMEDY}",
        )

    def _hub_rows(self, damaged: Damaged) -> Iterator[Row]:
        name = str(self.data)
        missing = f"There is no file or folder {name}"
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) or file_kind(Path(name)) in _KINDS:
            raise HarnessError(f"{missing}. Check the path.")
        require_extra("datasets", "datasets", f"{missing}, and a data set from the hub")
        import datasets

        try:
            found = datasets.load_dataset(name, self.subset, streaming=True)
            yield from _memory_rows(found, self.split, damaged, name)
        except HarnessError:
            raise
        except Exception as error:  # `datasets` passes on any error of the libraries under it.
            raise HarnessError(
                f"{missing}, and the hub's data set of that name could not be read: {error} "
                "Check the name, --subset and the network, or download it and name its folder."
            ) from error


def _folder_files(folder: Path, split: str | None) -> list[Path]:
    if is_run(folder):
        stored = (folder / COMPRESSED_ANSWERS_FILE, folder / ANSWERS_FILE)
        return [path for path in stored if path.exists()]
    splits = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in inside.parts)
        is_result = any(holds_results(folder / parent) for parent in inside.parents[:-1])
        is_data = file_kind(path) in _KINDS and not _NOT_DATA.fullmatch(path.name)
        if is_data and path.is_file() and not (hidden or is_result):
            splits[_split_of(path, inside)].append(path)
    if not splits and any(folder.rglob(RECORD_FILE)):
        load_record(folder)  # This raises an error that points to a run inside the folder.
    if not splits:
        raise HarnessError(f"{folder} holds no file that ends in {', '.join(_KINDS)}. Name a file.")
    files = splits[_chosen_split(splits, split, str(folder))]
    if other := next((path for path in files if file_kind(path) != file_kind(files[0])), None):
        raise HarnessError(
            f"{folder} holds both {files[0].name} and {other.name}, which may be the same rows "
            "twice. Name one file, or a folder whose files are of one kind."
        )
    return files


def holds_results(folder: Path) -> bool:
    """Whether one of our commands wrote the folder, even if it is no whole run."""
    return is_run(folder) or (folder / LOCK_FILE).exists()


def _split_of(path: Path, inside: Path) -> str:
    """As `datasets` lays out what it saves and uploads, or else as people name their files."""
    if len(inside.parts) > 1 and (path.parent.parent / "dataset_dict.json").exists():
        return path.parent.name
    if (shard := re.match(r"(\w+)-\d{5}-of-\d{5}", path.name)) and shard[1] != "data":
        return shard[1]
    words = re.findall(r"[a-z]+", str(inside.with_suffix("")).lower())
    held_out = ("test", "validation", "valid", "val", "dev")
    return next((word for word in reversed(words) if word in ("train", *held_out)), "train")


def _chosen_split(splits: Mapping[str, Any], split: str | None, name: str) -> str:
    """The one asked for, or else the only one, or else that for training."""
    chosen = split or (next(iter(splits)) if len(splits) == 1 else "train")
    if chosen not in splits:
        raise HarnessError(
            f"{name} has no split {chosen!r}, but {', '.join(splits)}. Choose one with --split."
        )
    return chosen


def _arrow_rows(path: Path, kind: str) -> Iterator[Row]:
    import pyarrow
    from pyarrow import parquet

    number = 0
    try:
        with pyarrow.OSFile(str(path)) as file:
            batches = (
                parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False).iter_batches(
                    _BATCH_ROWS, use_threads=False
                )
                if kind == ".parquet"
                else pyarrow.ipc.open_stream(file)
            )
            for batch in batches:
                refuse_repeats(batch.schema.names, str(path))
                for cells in batch.to_pylist():
                    number += 1
                    yield named_row(f"{path}, row {number}", cells)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise HarnessError(
            f"{path} can't be read as {kind[1:].capitalize()} from row {number + 1} on "
            f"({str(error).strip().rstrip('.')}). Copy or write it again."
        ) from error


def _memory_rows(data: Any, split: str | None, damaged: Damaged, name: str = "") -> Iterator[Row]:
    if isinstance(data, Mapping):
        if data and all(hasattr(each, "features") for each in data.values()):
            data = data[_chosen_split(data, split, name or "The data set")]
        else:
            data = _mapping_rows(data)
    elif hasattr(data, "itertuples"):
        names = [*map(str, data.columns)]
        refuse_repeats(names, "The DataFrame")
        # After a `groupby` or a `set_index`, the prompts are in the index.
        data = data.reset_index([n for n in data.index.names if n and n not in names])
        columns = [*data.columns]
        data = (dict(zip(columns, row, strict=True)) for row in data.itertuples(index=False))
    elif hasattr(data, "to_batches"):
        data = (row for batch in data.to_batches(_BATCH_ROWS) for row in batch.to_pylist())
    elif hasattr(data, "iter_rows"):
        data = data.iter_rows(named=True)
    for number, item in enumerate(data, 1):
        where = f"{name}, row {number}" if name else f"Row {number}"
        cells = item if isinstance(item, Mapping) else {"text": item}
        try:
            row = named_row(where, {column: _python(cell) for column, cell in cells.items()})
        except HarnessError as error:
            damaged(error)
        else:
            yield row


def _mapping_rows(data: Mapping[Any, Any]) -> Iterable[Any]:
    """Columns by their names, or else each prompt with its answers."""
    if not all(str(key).isidentifier() for key in data):
        return [{"prompt": prompt, "text": texts} for prompt, texts in data.items()]
    if any(isinstance(cells, str) or not hasattr(cells, "__len__") for cells in data.values()):
        return [data]
    if len({len(cells) for cells in data.values()}) > 1:
        raise HarnessError(f"The columns {', '.join(data)} differ in length. Fill them all.")
    return (dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True))


def _python(cell: Any) -> Any:
    """Without NumPy's types, or pandas' ways to say that a cell is missing."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, list):
        return [*map(_python, cell)]
    if isinstance(cell, dict):
        return {name: _python(part) for name, part in cell.items()}
    is_missing = type(cell).__name__ == "NAType" or (isinstance(cell, float) and cell != cell)
    return None if is_missing else cell
