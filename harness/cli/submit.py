"""`harness submit`."""

import shlex
from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.output import progress_bars
from harness.core.errors import printable


@click.command()
@click.argument("run", metavar="RUN_OR_STUDY", type=click.Path(file_okay=False, path_type=Path))
@click.option("--pack", help="A pack's name, or its folder.  [default: the run's own]")
@click.option("--model", help="The name to publish, such as my-org/model.  [default: the run's]")
@click.option("--name", help="The entry's folder.  [default: the model's name]")
@click.option("--organisation", help="Who made the model.  [default: from its id]")
@click.option("--family", help="Such as Llama-3.1.  [default: from its id]")
@click.option("--category", help="Such as base, post-trained, large, leading or specialised.")
@click.option("--billions", type=float, help="Its parameters, in billions.")
@click.option("--licence", help="The model's licence.")
@click.option("--base", help="The model that it was trained from.")
@click.option(
    "--run-by",
    type=click.Choice(["submitter", "maintainers"]),
    help="Who sampled the answers, as a note for reviewers.  [default: submitter]",
)
@click.option(
    "--to",
    type=click.Path(file_okay=False, path_type=Path),
    default="submissions",
    show_default=True,
    help="The folder of entries.",
)
def submit(
    run: Path, pack: str | None, model: str | None, name: str | None, to: Path, **given: Any
) -> None:
    """Make a leaderboard entry from a full run, or from each run of a study.

    An entry holds the answers and how they were sampled, with no key, server address or local path.
    """
    from harness.entries.entry import Details, load_entry
    from harness.jobs.submit import submit
    from harness.report.measures import VARIETY

    details = options.gathered(Details, {k: v for k, v in given.items() if v is not None})
    with progress_bars() as progress:
        folders = submit(
            run, pack=pack, details=details, model=model, name=name, to=to, progress=progress
        )
    for folder in folders:
        stored = load_entry(folder)
        scores = stored.scores
        variety = VARIETY.write(scores.variety.value)
        standing = "fit to be ranked" if scores.standing == "ranked" else scores.standing
        lines = [f"Wrote {folder}: {scores.model}, variety {variety}, {standing}."]
        if scores.standing != "ranked":
            lines.append(f"  {scores.standing_reason}")
        if unsaid := [f"--{field}" for field, value in stored.entry if value is None]:
            lines.append(f"  Not stated: {', '.join(unsaid)}. Submit the run again to add them.")
        click.echo(printable("\n".join(lines)))
    where = folders[0] if len(folders) == 1 else folders[0].parent
    check = shlex.join(
        ["harness", "verify", "--replay", str(where), *(["--pack", pack] if pack else [])]
    )
    click.echo(
        printable(
            "\nThe answers will be public as the model wrote them. Next:\n"
            f"  1. {check}\n"
            f"  2. Open a pull request that adds it to the project's submissions/{scores.pack}/.\n"
            "It is listed as self-reported, and takes a rank once a maintainer has replayed it."
        )
    )
