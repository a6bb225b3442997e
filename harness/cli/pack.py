"""`harness pack`: listing, freezing and checking domain packs."""

import click

from harness.cli import options
from harness.cli.output import print_json, print_table, progress_bars
from harness.errors import HarnessError, printable

name_or_folder = click.argument("name_or_folder", metavar="PACK")


@click.group()
def pack() -> None:
    """List, freeze and check domain packs."""


@pack.command("list")
@options.as_json
def list_packs(as_json: bool) -> None:
    """Show the packs that come with the harness."""
    from harness.packs.pack import load_pack, shipped_packs

    rows = [
        {
            "name": each.name,
            "title": each.settings.title,
            "version": each.version,
            "prompts": len(each.prompts),
            "topics": len(each.topics),
            "baselines": [run.folder.name for run in each.baselines],
        }
        for each in map(load_pack, shipped_packs())
    ]
    if as_json:
        print_json(rows, indent=2)
    else:
        print_table(rows)


@pack.command()
@name_or_folder
@click.argument("add", metavar="[MODEL_OR_RUN]...", nargs=-1)
@click.option("--remove", multiple=True, metavar="NAME", help="Take this baseline out.")
def baselines(name_or_folder: str, add: tuple[str, ...], remove: tuple[str, ...]) -> None:
    """Show a pack's baselines, or add base models to them.

    A model is sampled unless it has a finished run. Freeze the pack afterwards.
    """
    from harness.authoring.baselines import change_baselines
    from harness.packs.pack import load_pack

    changed = load_pack(name_or_folder)
    if add or remove:
        with progress_bars() as progress:
            changed = change_baselines(changed, add, remove, progress)
    fields = {"model", "dtype", "date"}
    print_table([run.record.model_dump(include=fields) for run in changed.baselines])
    if changed.version is None:
        click.echo(printable(f"Next: harness pack freeze {name_or_folder}"))


@pack.command()
@name_or_folder
def freeze(name_or_folder: str) -> None:
    """Lock a pack's prompts, instrument and baselines as a version."""
    from harness.authoring.freeze import freeze_pack

    with progress_bars() as progress:
        lock = freeze_pack(name_or_folder, progress)
    click.echo(printable(f"Froze {name_or_folder} as version {lock.version} ({lock.pack_hash})."))


@pack.command()
@name_or_folder
@options.as_json
def check(name_or_folder: str, as_json: bool) -> None:
    """Find edited files, and measure the instrument on the pack's validation set."""
    from harness.authoring.check import check_pack

    found = check_pack(name_or_folder)
    if as_json:
        print_json(found.model_dump(mode="json"), indent=2)
    if found.problems:
        remedy = "Undo that, or make a new version with `harness pack freeze`."
        raise HarnessError("\n".join([*found.problems, remedy]))
    if as_json:
        return
    state = f"version {found.version}, as it was frozen" if found.version else "a draft"
    click.echo(f"{found.pack} is {state} ({found.pack_hash}).")
    if found.accuracy is None:
        click.echo("It has no validation set, so its accuracy is unknown.")
    else:
        print_table(found.accuracy.rows())
