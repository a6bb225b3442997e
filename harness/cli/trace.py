"""`harness trace`."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.output import print_json, progress_bars
from harness.cli.ray_options import placed
from harness.core.errors import printable

_FOLDER = click.Path(file_okay=False, path_type=Path)
_DAMAGED_SHOWN = 10


@click.command()
@click.argument("data")
@click.option("--run", type=_FOLDER, help="The trained model's run, whose shifts are shown too.")
@click.option(
    "--baseline",
    type=_FOLDER,
    help="The run of the model before training.  [default: as --run was last compared]",
)
@click.option("--pack", help="A pack's name, or its folder.  [default: the run's, or climate]")
@options.columns
@click.option("--split", help="The split to read.  [default: the only one, or train]")
@click.option("--subset", help="The configuration of a data set on the hub.")
@click.option("--ray", metavar="ADDRESS", help="Share the files out over this cluster, or: local.")
@click.option("--ray-cpus", type=options.POSITIVE, help="CPUs for each worker.  [default: 1]")
@click.option(
    "--out", type=_FOLDER, help="The report's folder.  [default: runs/traces/<data>-<hash>]"
)
@options.as_json
def trace(data: str, ray: str | None, ray_cpus: int | None, as_json: bool, **given: Any) -> None:
    """Count a pack's topics in training data.

    DATA is JSON Lines, Parquet or CSV, a folder of such files or a saved data set, or a data set's
    name on the hub. Only the assistant's turns are read.
    """
    from rich.console import Console

    from harness.jobs.trace import trace
    from harness.tracing.views import trace_summary

    if ray_cpus and not ray:
        raise click.UsageError("--ray-cpus needs --ray.")
    sizes = (
        {"ray_gpus": 0, "ray_cpus": ray_cpus or 1} if ray else {"ray_gpus": None, "ray_cpus": None}
    )
    with placed({"ray": ray, **sizes}), progress_bars() as progress:
        traced = trace(data, progress=progress, **given)
    for message in traced.trace.damaged_rows[:_DAMAGED_SHOWN]:
        click.echo(printable(f"Left out: {message}"), err=True)
    if as_json:
        print_json(traced.trace.model_dump(mode="json"), indent=2)
    else:
        Console().print(trace_summary(traced), soft_wrap=True)
