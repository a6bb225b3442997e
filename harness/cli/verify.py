"""`harness verify`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.output import print_json, progress_bars
from harness.core.errors import printable

if TYPE_CHECKING:
    from harness.entries.checked import CheckedEntry

_STALE_STATUS = 5
_COLOURS = {"verified": "green", "updated": "green", "rejected": "red"}


@click.command()
@click.argument("folders", metavar="[DIR]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--pack",
    "packs",
    multiple=True,
    help="The folder of a pack that isn't shipped, or that replaces a shipped one. Repeatable.",
)
@click.option("--update", is_flag=True, help="Renew stale scores. Nothing is sampled.")
@click.option(
    "--replay",
    is_flag=True,
    help="Load each entry's model from the hub, and draw some of its answers again.",
)
@click.option(
    "--record",
    is_flag=True,
    help="For maintainers: replay what the ledger lacks, and add the reproduced entries to it.",
)
@click.option(
    "--vouch",
    is_flag=True,
    help="For maintainers: record in the ledger that you sampled the named entries yourself.",
)
@click.option(
    "--ledger",
    type=click.Path(dir_okay=False, path_type=Path),
    default="ledger.json",
    show_default=True,
    help="The maintainers' ledger. It adds to the shipped one.",
)
@options.as_json
def verify(
    folders: tuple[Path, ...], packs: tuple[str, ...], as_json: bool, **choices: Any
) -> None:
    """Recompute entries' scores from their answers, and check who wrote those.

    DIR is an entry, a pack's folder of entries, or a folder of those (./submissions by default).
    The status is 0 if all pass, 5 if the only fault is stale scores, and otherwise 1.

    Only --replay can show that the named model wrote the answers.
    """
    from harness.entries.entry import DEFAULT_SUBMISSIONS
    from harness.jobs.verify import verify

    with progress_bars() as progress:
        found = verify(folders or DEFAULT_SUBMISSIONS, pack=packs, progress=progress, **choices)
    counts = Counter(each.status for each in found.entries)
    if as_json:
        # Python's own JSON can spell a file's name even where that is not valid UTF-8.
        entries = [each.model_dump() | {"folder": str(each.folder)} for each in found.entries]
        print_json(found.model_dump() | {"entries": entries}, indent=2)
    else:
        for each in found.entries:
            status = click.style(f"{each.status:<9}", fg=_COLOURS.get(each.status, "yellow"))
            variety = "" if each.variety is None else f"variety {each.variety:.1f}, "
            scores = f"  ({variety}{_place(each)})" if each.standing else ""
            click.echo(f"{status}  {_line(str(each.folder))}{scores}")
            for reason in each.reasons:
                click.echo(f"{'':<11}{_line(reason)}")
        summary = ", ".join(f"{count} {status}" for status, count in counts.items())
        click.echo(f"\n{summary}.\n{found.not_proven}")
    if not found.passed:
        raise SystemExit(1 if counts["rejected"] or counts["unchecked"] else _STALE_STATUS)


def _place(checked: "CheckedEntry") -> str:
    if checked.standing == "ranked" and checked.proof == "self-reported":
        return "reproduced here, and not yet in the ledger" if checked.reproduced else checked.proof
    return f"{checked.standing}, {checked.proof}"


def _line(text: str) -> str:
    """A stranger's names can't start a line, and so can't pass for a result."""
    return printable(text).replace("\n", "\\n")
