"""A checkpoint as a ModelSource whose answers are drawn by a cluster's workers."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import ray
from pydantic import JsonValue
from ray.exceptions import RayError, RayTaskError

from harness.core.errors import HarnessError
from harness.runs.records import Answer, Origin, Sampling
from harness.sampling.local.checkpoint import Checkpoint
from harness.sampling.local.source import LocalSource
from harness.sampling.protocol import PromptText, Request, Session
from harness.sampling.ray.connection import RayCluster
from harness.sampling.ray.worker import Assignment, CheckpointOrigin, Worker

log = logging.getLogger(__name__)

# A shard's answers are stored when it ends, so this is the most that a lost worker wastes.
_CPU_SHARD, _GPU_SHARD = 200, 1600
_MOST_LOST_WORKERS = 5


@dataclass(frozen=True)
class RaySource:
    local: LocalSource
    checkpoint: Checkpoint
    cluster: RayCluster
    trust_remote_code: bool

    @property
    def origin(self) -> Origin:
        return self.local.origin

    @property
    def style_reason(self) -> str:
        return self.local.style_reason

    def render(self, prompt: PromptText) -> str:
        return self.local.render(prompt)

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        size = f"{self.cluster.gpus} GPUs and {self.cluster.cpus} CPUs"
        return {"workers": f"{self.cluster.workers}, each with {size}"}

    @contextmanager
    def open(self, sampling: Sampling) -> Iterator[Session]:
        assignment = Assignment(
            CheckpointOrigin.of(self.checkpoint),
            self.origin,
            sampling,
            self.cluster.device,
            self.cluster.cpus,
            self.local.batch_size,
            self.trust_remote_code,
        )
        with closing(_Pool(self.cluster, assignment)) as pool:
            yield Session(pool, sampling.model_dump())


class _Pool:
    """Gives shards only to workers that are ready: the rest may wait long for their turn."""

    def __init__(self, cluster: RayCluster, assignment: Assignment) -> None:
        self._cluster = cluster
        self._assignment = assignment
        self._idle: list[Any] = []
        self._busy: dict[Any, tuple[Any, Sequence[Request]]] = {}
        self._lost = 0

    def sample(self, requests: Sequence[Request]) -> Iterator[Answer]:
        most = _GPU_SHARD if self._cluster.gpus else _CPU_SHARD
        size = min(most, -(-len(requests) // self._cluster.workers))
        shards = deque(requests[start : start + size] for start in range(0, len(requests), size))
        for _ in range(min(self._cluster.workers, len(shards)) - len(self._idle) - len(self._busy)):
            self._start_worker()
        while shards or any(shard for _, shard in self._busy.values()):
            if self._cluster.stopping.is_set():
                raise KeyboardInterrupt
            while shards and self._idle:
                worker, shard = self._idle.pop(), shards.popleft()
                self._busy[worker.sample.remote(shard)] = worker, shard
            finished, _ = ray.wait(list(self._busy), timeout=1)
            if not finished:
                self._cluster.check_still_fits()
            for call in finished:
                yield from self._finish(call, shards)

    def close(self) -> None:
        for worker in [*self._idle, *(worker for worker, _ in self._busy.values())]:
            ray.kill(worker)

    def _start_worker(self) -> None:
        sized = ray.remote(num_gpus=self._cluster.gpus, num_cpus=self._cluster.cpus)(Worker)
        worker = sized.remote(self._assignment)
        self._busy[worker.load.remote()] = worker, ()

    def _finish(self, call: Any, shards: deque[Sequence[Request]]) -> list[Answer]:
        worker, shard = self._busy.pop(call)
        self._idle.append(worker)
        try:
            return ray.get(call) or []
        except RayTaskError as error:
            raise HarnessError(f"A Ray worker failed: {error.cause}") from error
        except RayError as error:
            ray.kill(self._idle.pop())
            self._lost += 1
            if self._lost > _MOST_LOST_WORKERS:
                cause = str(error).strip().splitlines()[-1]
                raise HarnessError(
                    f"{self._lost} Ray workers died, the last with: {cause} Check that each "
                    "machine has the harness's libraries and memory enough for the model."
                ) from error
            log.warning("A Ray worker died; its answers will be drawn again from the same seeds.")
            if shard:
                shards.append(shard)
            self._start_worker()
            return []
