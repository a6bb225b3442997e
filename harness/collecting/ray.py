"""Having a Ray cluster sample the local models of any job."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from harness.core.errors import require_extra

if TYPE_CHECKING:
    from harness.sampling.ray.connection import RayCluster

Item = TypeVar("Item")
Result = TypeVar("Result")

# Ray has one connection for the whole process, and `on_ray` applies to any job in its block.
_joined: list["RayCluster"] = []


def joined_cluster() -> "RayCluster | None":
    """Only public entry points ask. Everything below them is given the cluster as an argument."""
    return _joined[-1] if _joined else None


def for_each_model(
    work: Callable[[Item], Result], items: Iterable[Item], cluster: "RayCluster | None"
) -> list[Result]:
    """Several at once on a cluster, and one after another without one."""
    return cluster.each(work, items) if cluster else [*map(work, items)]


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
        _joined.append(cluster)
        try:
            yield
        finally:
            _joined.remove(cluster)
