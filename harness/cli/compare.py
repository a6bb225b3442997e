"""`harness compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.gate import enforce, gate_options
from harness.cli.output import print_json, progress_bars

if TYPE_CHECKING:
    from harness.studies.comparison import Compared


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--pack", help="A pack's name, or its folder.  [default: the first run's]")
@gate_options
@options.inference
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The report's folder.  [default: runs/comparisons/<model>-<hash>]",
)
@options.as_json
def compare(runs: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Set runs side by side, the first as the reference.

    Name checkpoints in order, or a model without and with a mitigation, to see which topics were
    lost and where, and which came back.
    """
    from harness.jobs.compare import compare

    with progress_bars() as progress:
        compared = compare(runs, progress=progress, **given)
    conclude(compared, as_json)


def conclude(compared: "Compared", as_json: bool) -> None:
    """Print a comparison, and exit if a run fails its gate."""
    from rich.console import Console

    from harness.studies.views.terminal import comparison_summary

    if as_json:
        print_json(compared.comparison.model_dump(mode="json"), indent=2)
    else:
        Console().print(comparison_summary(compared), soft_wrap=True)
    enforce({run.name: run.gate for run in compared.comparison.runs if run.gate})
