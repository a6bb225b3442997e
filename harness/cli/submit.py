"""`harness submit`."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.output import progress_bars
from harness.errors import printable


@click.command()
@click.argument("run", metavar="RUN_OR_STUDY", type=click.Path(file_okay=False, path_type=Path))
@click.option("--pack", help="A pack's name, or its folder.  [default: the run's own]")
@click.option("--name", help="The entry's folder.  [default: the model's name]")
@click.option("--organisation", help="Who made the model.  [default: from its id]")
@click.option("--family", help="Such as Llama-3.1.  [default: from its id]")
@click.option("--category", help="Such as base, post-trained, large, leading or specialised.")
@click.option("--billions", type=float, help="Its parameters, in billions.")
@click.option("--licence", help="The model's licence.")
@click.option("--base", help="The model that it was trained from.")
@click.option("--run-by", type=click.Choice(["submitter", "maintainers"]), default="submitter")
@click.option(
    "--to",
    type=click.Path(file_okay=False, path_type=Path),
    default="submissions",
    show_default=True,
    help="The folder of entries.",
)
def submit(run: Path, pack: str | None, name: str | None, to: Path, **given: Any) -> None:
    """Make a leaderboard entry from a full run, or from each run of a study.

    An entry holds the answers and how they were sampled, with no key, server address or local path.
    """
    from harness.jobs.submit import submit
    from harness.scoring.entries import Details

    details = options.gathered(Details, given)
    with progress_bars() as progress:
        folders = submit(run, pack=pack, details=details, name=name, to=to, progress=progress)
    for folder in folders:
        click.echo(printable(f"Wrote {folder}"))
