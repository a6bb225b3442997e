"""Having a Ray cluster sample the local models of any job."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from harness.core.errors import require_extra

if TYPE_CHECKING:
    from harness.sampling.ray.connection import RayCluster

current_cluster: ContextVar["RayCluster | None"] = ContextVar("cluster", default=None)


@contextmanager
def on_ray(address: str, *, gpus: int | None = None, cpus: int | None = None) -> Iterator[None]:
    """Within this block, checkpoints are sampled by the cluster. Scoring stays here.

    `address` is `local`, `auto`, the head's HOST:PORT, or ray://HOST:PORT from outside the cluster.
    Each copy of a model gets `gpus` (by default one, if there are any) and `cpus` (by default one
    beside a GPU, or else half of the smallest machine).
    """
    require_extra("ray", "ray", "Sampling on a cluster")
    from harness.sampling.ray.connection import connected

    with connected(address, gpus, cpus) as cluster:
        token = current_cluster.set(cluster)
        try:
            yield
        finally:
            current_cluster.reset(token)
