"""`harness sweep`."""

from pathlib import Path
from typing import Any

import click

from harness.cli import local_options, options
from harness.cli.compare import conclude
from harness.cli.gate import gate_options, take_requirements
from harness.cli.output import progress_bars
from harness.cli.ray_options import placed, ray_options


@click.command()
@click.argument("model", metavar="FOLDER")
@click.option(
    "--revision",
    "revisions",
    multiple=True,
    help="A hub model's branch, tag or commit, or a pattern such as 'step*000'. Repeatable, in "
    "order.  [default: every branch and tag with a step in its name]",
)
@options.pack
@click.option(
    "--baseline",
    metavar="MODEL_OR_RUN",
    help="The reference.  [default: the checkpoints' stated base, or else the first of them]",
)
@local_options.of_baseline
@local_options.style
@options.draws
@local_options.hardware
@gate_options
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The report's folder.  [default: runs/sweeps/<folder>-<hash>]",
)
@options.as_json
@ray_options
def sweep(baseline: str | None, as_json: bool, **given: Any) -> None:
    """Find the step at which each idea was lost.

    FOLDER is a trainer's output folder, or a hub model whose revisions are checkpoints. The same
    command again resumes, and picks up new checkpoints.
    """
    from harness.collecting.models import Model
    from harness.collecting.plan import Choices
    from harness.jobs.sweep import sweep

    model, choices = options.gathered(Model, given), options.gathered(Choices, given)
    how = {name: given[name] for name in ("revisions", "pack", "out")}
    how |= dict(take_requirements(given))
    own = {field: given[f"baseline_{field}"] for field in ("revision", "style")}
    if any(own.values()) and not baseline:
        raise click.UsageError("Name the baseline model with --baseline.")
    reference = model.beside(baseline).model_copy(update=own) if baseline else None
    with placed(given), progress_bars() as progress:
        compared = sweep(model, baseline=reference, choices=choices, progress=progress, **how)
    conclude(compared, as_json)
