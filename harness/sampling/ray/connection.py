"""Joining or starting a Ray cluster, and checking that it has what a worker needs."""

import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TypeVar
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from harness.core.errors import HarnessError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 5
_MOST_MODELS_AT_ONCE = 8


@dataclass(frozen=True)
class RayCluster:
    gpus: int
    cpus: int
    workers: int
    """How many workers of that size fit."""
    stopping: threading.Event = field(default_factory=threading.Event)

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    def check_still_fits(self) -> None:
        """A machine can leave, and Ray would wait for it forever."""
        _sized(self.gpus, self.cpus)

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Work on several models at once, so that one's last shards leave no worker idle."""
        # A new thread would otherwise know nothing of the job's cap on spending.
        context = copy_context()
        with ThreadPoolExecutor(min(self.workers, _MOST_MODELS_AT_ONCE)) as pool:
            try:
                return list(pool.map(lambda item: context.copy().run(work, item), items))
            except BaseException:
                self.stopping.set()
                pool.shutdown(cancel_futures=True)
                self.stopping.clear()  # Every thread has ended, and the next job must not stop too.
                raise


@contextmanager
def connected(address: str, gpus: int | None, cpus: int | None) -> Iterator[RayCluster]:
    """A caller who has joined a cluster already stays in it."""
    if ray.is_initialized():
        yield _sized(gpus, cpus)
        return
    try:
        if address == "local":
            _start_local()
        else:
            _join(address)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise HarnessError(f"Cannot use the Ray cluster {address}: {error}") from error
    try:
        yield _sized(gpus, cpus)
    finally:
        ray.shutdown()


def _start_local() -> None:
    """A cluster on loopback that tells nobody anything.

    Ray has no option for either: it listens on the network, and even with the dashboard and usage
    statistics off, its API server asks the cloud providers' metadata addresses where it runs.
    """
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        patch.dict(os.environ, private),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", new=False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, log_to_driver=False, logging_level="error")


def _join(address: str) -> None:
    _check_reachable(address)
    # Workers run this very code, whichever release they have installed.
    code = {"py_modules": [str(files("harness"))], "excludes": ["bundled"]}
    ray.init(address, runtime_env=code, log_to_driver=False, logging_level="error")


def _check_reachable(address: str) -> None:
    """Ray itself would try again for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if parts.hostname is None or parts.port is None:
            raise ValueError("it has no host and port")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise HarnessError(
            f"No Ray cluster answers at {address}: {error}. "
            "Give the address that `ray start --head` printed, or pass --ray local."
        ) from error


def _sized(gpus: int | None, cpus: int | None) -> RayCluster:
    machines = [
        (int(node["Resources"].get("GPU", 0)), int(node["Resources"].get("CPU", 0)))
        for node in ray.nodes()
        if node["Alive"]
    ]
    gpus = int(any(has for has, _ in machines)) if gpus is None else gpus
    smallest = min((has for _, has in machines if has), default=1)
    cpus = cpus or (1 if gpus else max(1, smallest // 2))
    workers = sum(
        min(has_cpus // cpus, has_gpus // gpus if gpus else has_cpus)
        for has_gpus, has_cpus in machines
    )
    if not workers:
        have = "; ".join(f"{has_gpus} GPUs and {has_cpus} CPUs" for has_gpus, has_cpus in machines)
        raise HarnessError(
            f"A worker needs {gpus} GPUs and {cpus} CPUs on one machine, and the cluster's "
            f"machines have {have}. Lower --ray-gpus or --ray-cpus, or add a machine."
        )
    return RayCluster(gpus, cpus, workers)
