"""`harness leaderboard`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options
from harness.cli.output import print_json, progress_bars
from harness.core.serving import LOOPBACK

if TYPE_CHECKING:
    from harness.board.board import Board
    from harness.board.catalogue import Catalogue

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option(
    "--runs",
    type=_FOLDER,
    multiple=True,
    help="Show this private run, or all those under this folder, beside the entries.",
)
@click.option(
    "--pack",
    "packs",
    multiple=True,
    help="Show only this pack: a name, or any pack's folder.  [default: all, the shipped ones]",
)
@click.option(
    "--submissions",
    type=_FOLDER,
    multiple=True,
    help="Entries to show beside the shipped ones.  [default: ./submissions]",
)
@click.option(
    "--ledger",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The record of which entries are confirmed, and so ranked.  [default: ./ledger.json]",
)
@click.option("--table", is_flag=True, help="Print the ranking instead of serving it.")
@options.as_json
@click.option("--export", type=_FOLDER, help="Write a static site to this folder instead.")
@click.option("--host", default=LOOPBACK, show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8501, show_default=True)
def leaderboard(
    runs: tuple[Path, ...],
    packs: tuple[str, ...],
    submissions: tuple[Path, ...],
    ledger: Path | None,
    table: bool,
    as_json: bool,
    export: Path | None,
    host: str,
    port: int,
) -> None:
    """Serve the leaderboard, print its ranking, or export it as a static site.

    --runs, --pack and --submissions can each be given more than once.
    """
    if export and (table or as_json):
        raise click.UsageError("Give --export or --table, not both.")
    from harness.board.catalogue import BoardInputs, Catalogue, catalogue_of
    from harness.core.locations import shipped
    from harness.core.serving import serve

    sources = BoardInputs(packs, submissions, runs, ledger)
    serving = not (export or table or as_json)
    with progress_bars() as progress:
        catalogue = catalogue_of(sources) if serving else Catalogue(sources)
        boards = [catalogue.board(pack, progress) for pack in catalogue.titles]
    for left_out in dict.fromkeys(each for board in boards for each in board.left_out):
        click.echo(left_out, err=True)
    if export:
        _export(catalogue, export, bool(runs))
    elif table or as_json:
        _print(boards, as_json)
    else:
        serve(shipped("leaderboard") / "app.py", sources.arguments(), host=host, port=port)


def _print(boards: "list[Board]", as_json: bool) -> None:
    from rich.console import Console

    from harness.board.rows import all_rows
    from harness.board.terminal import ranking_summary

    if as_json:
        print_json(all_rows(boards), indent=2)
        return
    # In a pipe, no name is cut short to fit a screen.
    console = Console() if Console().is_terminal else Console(width=160)
    console.print(ranking_summary(boards), soft_wrap=True)


def _export(catalogue: "Catalogue", folder: Path, private: bool) -> None:
    from harness.board.export import export_site

    with progress_bars() as progress:
        index = export_site(catalogue, folder, progress)
    if private:
        click.echo("The site holds your private runs, with their answers.", err=True)
    click.echo(f"Wrote {click.format_filename(index)}")
