"""The options that put a command on a Ray cluster."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from harness.cli.options import POSITIVE, together

ray_options = together(
    click.option("--ray", metavar="ADDRESS", help="Sample on this Ray cluster, or on: local."),
    click.option("--ray-gpus", type=click.IntRange(min=0), help="GPUs for each copy of a model."),
    click.option("--ray-cpus", type=POSITIVE, help="CPUs for each copy."),
)


@contextmanager
def placed(given: dict[str, Any]) -> Iterator[None]:
    """Run a job where the options say. Print its results afterwards."""
    address, gpus, cpus = given["ray"], given["ray_gpus"], given["ray_cpus"]
    if address is None:
        if (gpus, cpus) != (None, None):
            raise click.UsageError("--ray-gpus and --ray-cpus need --ray.")
        yield
        return
    from harness.collecting.ray import on_ray

    # Ray prints its news to standard output, which is for our results.
    with redirect_stdout(sys.stderr), on_ray(address, gpus=gpus, cpus=cpus):
        yield
