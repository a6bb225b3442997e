"""A copy of a model on a machine that shares no disk with ours."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from harness.runs.records import Answer, Origin, Sampling
from harness.sampling.local.checkpoint import Checkpoint, shaping_files
from harness.sampling.local.precision import dtype_of
from harness.sampling.local.source import checkpoint_source
from harness.sampling.protocol import Request, Sampler
from harness.sampling.ray.files import ShippedFiles, shipped, unpack


@dataclass(frozen=True)
class CheckpointOrigin:
    """A checkpoint as a worker gets it: from the hub by its commit, or from the object store."""

    checkpoint: Checkpoint
    files: ShippedFiles
    base: "CheckpointOrigin | None"

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "CheckpointOrigin":
        folder = Path(checkpoint.name)
        files = shipped([] if checkpoint.revision else shaping_files(folder), folder)
        return cls(checkpoint, files, cls.of(checkpoint.base) if checkpoint.base else None)

    def unpacked(self, folder: Path) -> Checkpoint:
        folder.mkdir()
        unpack(self.files, folder)
        return replace(
            self.checkpoint,
            name=str(folder) if self.files else self.checkpoint.name,
            base=self.base.unpacked(folder / "base") if self.base else None,
        )


@dataclass(frozen=True)
class Assignment:
    shipment: CheckpointOrigin
    origin: Origin
    sampling: Sampling
    device: str
    threads: int
    batch_size: int | None
    trust_remote_code: bool


class Worker:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._held = ExitStack()
        self._sampler: Sampler | None = None

    def load(self) -> None:
        """Apart from __init__, so that a failure reaches the user as itself."""
        job = self._assignment
        torch.set_num_threads(job.threads)
        scratch = self._held.enter_context(tempfile.TemporaryDirectory(prefix="harness-"))
        source = checkpoint_source(
            job.shipment.unpacked(Path(scratch, "model")),
            style=job.origin.style,
            device=job.device,
            dtype=dtype_of(job.origin.dtype),
            batch_size=job.batch_size,
            trust_remote_code=job.trust_remote_code,
        )
        self._sampler = self._held.enter_context(source.open(job.sampling)).sampler
        # The weights are loaded or mapped by now, and a killed worker would leave the files.
        shutil.rmtree(scratch, ignore_errors=True)

    def sample(self, requests: Sequence[Request]) -> list[Answer]:
        assert self._sampler is not None
        return list(self._sampler.sample(requests))
