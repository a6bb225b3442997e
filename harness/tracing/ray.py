"""Sharing a training set's files out over a Ray cluster, whose machines share no disk with ours."""

import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
import torch
from ray.exceptions import RayError, RayTaskError

from harness.core.errors import HarnessError
from harness.core.progress import Progress
from harness.importing.sources import DataSource
from harness.packs.pack import CLASSIFIER_FILE, SETTINGS_FILE, Pack, load_pack
from harness.packs.taxonomy import REFERENCES_FILE, TOPICS_FILE
from harness.sampling.ray.connection import RayCluster
from harness.sampling.ray.files import ShippedFiles, shipped, unpack
from harness.tracing.sieve import Sieve
from harness.tracing.tally import Tally
from harness.tracing.tracer import Tracer

_PACK_FILES = (SETTINGS_FILE, TOPICS_FILE, REFERENCES_FILE, CLASSIFIER_FILE)
_RETRIES = 2


class _Worker:
    def __init__(self, pack: ShippedFiles, sieve: Sieve, threads: int) -> None:
        self._pack, self._sieve = pack, sieve
        torch.set_num_threads(threads)

    def tally(self, file: ShippedFiles, source: DataSource, name: str) -> Tally | str:
        """The counts, or else what is wrong with the file."""
        with tempfile.TemporaryDirectory(prefix="harness-") as scratch:
            pack, root = Path(scratch, "pack"), Path(scratch, "data")
            unpack(self._pack, pack)
            unpack(file, root)
            try:
                tracer = Tracer(load_pack(pack), self._sieve)
                return tracer.tally(replace(source, data=root / name, split=None), root)
            except HarnessError as error:
                return str(error).replace(f"{root}/", "")


def tally_on_cluster(
    cluster: RayCluster,
    source: DataSource,
    root: Path,
    pack: Pack,
    sieve: Sieve,
    progress: Progress,
) -> Tally:
    """Each worker holds one file at a time. The sum is what one machine would give."""
    files = source.files()
    own = [path for name in _PACK_FILES if (path := pack.folder / name).exists()]
    sized = ray.remote(num_cpus=cluster.cpus, max_restarts=_RETRIES, max_task_retries=_RETRIES)
    start = (shipped(own, pack.folder), sieve, cluster.cpus)
    workers = [sized(_Worker).remote(*start) for _ in files[: cluster.workers]]
    total = Tally()
    try:
        progress("Files read", 0, len(files))
        for done, tally in enumerate(_in_order(cluster, workers, source, files, root), 1):
            total.merge(tally)
            progress("Files read", done, len(files))
    finally:
        for worker in workers:
            ray.kill(worker)
    return total


def _in_order(
    cluster: RayCluster,
    workers: Sequence[Any],
    source: DataSource,
    files: Sequence[Path],
    root: Path,
) -> Iterator[Tally]:
    """Only a worker that is ready gets a file: on a busy cluster, the rest may never start."""
    waiting = deque(enumerate(files))
    busy: dict[Any, tuple[Any, int | None]] = {w.__ray_ready__.remote(): (w, None) for w in workers}
    finished: dict[int | None, Tally] = {}
    for wanted in range(len(files)):
        while wanted not in finished:
            calls, _ = ray.wait(list(busy), timeout=1)
            if not calls:
                cluster.check_still_fits()
            for call in calls:
                worker, place = busy.pop(call)
                finished[place] = _result(call)
                if waiting:
                    place, path = waiting.popleft()
                    name = path.relative_to(root).as_posix()
                    busy[worker.tally.remote(shipped([path], root), source, name)] = worker, place
        yield finished.pop(wanted)


def _result(call: Any) -> Any:
    try:
        result = ray.get(call)
    except RayTaskError as error:
        raise HarnessError(f"A Ray worker failed: {error.cause}") from error
    except RayError as error:
        raise HarnessError(
            f"A Ray worker kept dying: {str(error).strip().splitlines()[-1]} Check that each "
            "machine has the harness's libraries, and 2 GB of memory for each worker."
        ) from error
    if isinstance(result, str):
        raise HarnessError(result)
    return result
