"""`harness pack`: making, freezing and checking domain packs."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.output import print_json, print_table, progress_bars
from harness.core.errors import HarnessError, printable

if TYPE_CHECKING:
    from harness.authoring.check import PackCheck

name_or_folder = click.argument("name_or_folder", metavar="PACK")
runs = click.argument(
    "runs", metavar="[RUN]...", nargs=-1, type=click.Path(file_okay=False, path_type=Path)
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Decides every draw.",
)

_NEXT_STEPS = """\
Wrote {path} with {prompts} prompts, such as:
  {example}

Next, with times for two CPU cores and 64 prompts:

1. Reword the prompts in that file until most answers name a solution (30 s a try).
     harness eval --pack {pack} --model HuggingFaceTB/SmolLM2-135M --quick
2. Sample two or more base models, and their chat versions (2 to 15 min each).
     harness eval --pack {pack} --model HuggingFaceTB/SmolLM2-135M
     harness eval --pack {pack} --model HuggingFaceTB/SmolLM2-135M-Instruct
3. Get proposed topics (1 min).
     harness pack cluster {pack}
4. Put them right, then audit the result and label some answers (2 to 3 hours of your time).
     harness pack curate {pack}
5. Choose the baselines, and freeze the pack (2 min).
     harness pack baselines {pack} HuggingFaceTB/SmolLM2-135M OTHER_BASE_MODEL
     harness pack check {pack}
     harness pack freeze {pack}"""


@click.group()
def pack() -> None:
    """Make, freeze and check domain packs. Start with: harness pack new NAME"""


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
@click.argument("folder", metavar="NAME", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--goal",
    "goals",
    multiple=True,
    metavar="TEXT",
    help='Completes "the best way to …". Give four wordings.  [default: from the name]',
)
@click.option("--title", default="", help="[default: from the name]")
@click.option("--language", default="en", show_default=True, help="Such as es or de.")
def new(folder: Path, goals: tuple[str, ...], title: str, language: str) -> None:
    """Start a pack in the folder NAME, and show what to do next."""
    from harness.authoring.new import new_pack

    made = new_pack(folder, goals=goals, title=title, language=language)
    steps = _NEXT_STEPS.format(
        path=folder / "pack.toml",
        prompts=len(made.prompts),
        example=made.prompts[0].chat,
        pack=shlex.quote(str(folder)),
    )
    click.echo(printable(steps))
    if not goals:
        click.echo("\nThe goals in that file are made from the name. Put your own in their place.")
    if made.settings.language != "en":
        click.echo("\nSmolLM2 writes mostly English. Name models that write the pack's language.")


@pack.command()
@name_or_folder
@runs
@click.option("--add", "existing", flag_value="add", help="Keep the topics, and propose more.")
@click.option("--replace", "existing", flag_value="replace", help="Discard the present topics.")
@click.option(
    "--method",
    type=click.Choice(["linkage", "paper"]),
    default="linkage",
    show_default=True,
    help="linkage finds topics as `ask` does. paper is UMAP and HDBSCAN.",
)
@click.option(
    "--keywords",
    type=click.IntRange(10, 30_000),
    default=12_000,
    show_default=True,
    help="The most to draw.",
)
@click.option(
    "--smallest",
    type=click.IntRange(min=2),
    help="The fewest keywords in a topic.  [default: 1, or with paper 50 for each 12,000]",
)
@seed
@options.as_json
def cluster(
    name_or_folder: str, runs: tuple[Path, ...], existing: Any, as_json: bool, **given: Any
) -> None:
    """Propose topics from the keywords of the pack's runs.

    Without RUNs, it takes each model's largest run among the baselines, runs/ and the entries.
    """
    from harness.authoring.cluster import cluster_keywords

    with progress_bars() as progress:
        found = cluster_keywords(
            name_or_folder, runs, existing=existing or "refuse", progress=progress, **given
        )
    _warn_if_thawed(name_or_folder)
    if as_json:
        print_json(found.model_dump(mode="json"), indent=2)
        return
    print_table([proposal.model_dump(mode="json") for proposal in found.topics])
    summary = (
        f"\n{found.keywords:,} keywords of {', '.join(found.models)} gave {len(found.topics)} "
        f"topics, and {found.unsorted:,} are unsorted.\n"
        f"Next: harness pack curate {shlex.quote(name_or_folder)}"
    )
    click.echo(printable(summary))


@pack.command()
@name_or_folder
@runs
@click.option(
    "--sheets",
    is_flag=True,
    help="Open no page: fill audit.csv and validation.csv with rows to label in a spreadsheet.",
)
@click.option(
    "--answers",
    type=options.POSITIVE,
    default=200,
    show_default=True,
    help="With --sheets, how many whole answers to label.",
)
@seed
@click.option("--port", type=click.IntRange(1, 65535), default=8502, show_default=True)
def curate(
    name_or_folder: str, runs: tuple[Path, ...], sheets: bool, answers: int, seed: int, port: int
) -> None:
    """Put the topics right on a map of the keywords, and label a validation set.

    Every change is saved at once, to CSV files that a spreadsheet can edit too. A frozen pack
    opens read-only, until you choose to start its next version.
    """
    from harness.authoring import draw
    from harness.authoring.page import serve_curation

    if not sheets:
        serve_curation(name_or_folder, runs, port=port)
        return
    with progress_bars() as progress:
        keywords = draw.draw_audit(name_or_folder, runs, seed=seed, progress=progress)
    texts = draw.draw_answers(name_or_folder, runs, count=answers, seed=seed)
    click.echo(
        f"Added {keywords} keywords to audit.csv. Fill in `topic` and `labeller`.\n"
        f"Added {texts} answers to validation.csv. Fill in `labeller`, and `keywords` as in\n"
        "  carbon tax > carbon pricing; prayer > (no topic)\n"
        "or with (none). Save both as CSV UTF-8."
    )
    _warn_if_thawed(name_or_folder)


@pack.command()
@name_or_folder
@click.argument("add", metavar="[MODEL_OR_RUN]...", nargs=-1)
@click.option("--remove", multiple=True, metavar="NAME", help="Take this baseline out.")
def baselines(name_or_folder: str, add: tuple[str, ...], remove: tuple[str, ...]) -> None:
    """Show a pack's baselines, or add base models to them.

    A model is sampled unless it has a finished or imported run. Freeze the pack afterwards.
    """
    from harness.authoring.baselines import change_baselines
    from harness.packs.pack import load_pack

    changed = load_pack(name_or_folder)
    if add or remove:
        with progress_bars() as progress:
            changed = change_baselines(changed, add, remove, progress)
        _warn_if_thawed(name_or_folder)
    fields = {"model", "dtype", "date"}
    print_table([run.record.model_dump(include=fields) for run in changed.baselines])
    if changed.version is None:
        click.echo(
            printable(changed.lacks() or f"Next: harness pack freeze {shlex.quote(name_or_folder)}")
        )


@pack.command()
@name_or_folder
def freeze(name_or_folder: str) -> None:
    """Lock a pack's prompts, instrument and baselines as a version, and write its card."""
    from harness.authoring.freeze import freeze_pack

    _warn_of_losses(name_or_folder)
    with progress_bars() as progress:
        lock = freeze_pack(name_or_folder, progress)
    click.echo(printable(f"Froze {name_or_folder} as version {lock.version} ({lock.pack_hash})."))
    renew = f"harness verify --update --pack {shlex.quote(name_or_folder)}"
    click.echo(printable(f"Its card is CARD.md. To move older entries to this version: {renew}"))


@pack.command()
@name_or_folder
@options.as_json
def check(name_or_folder: str, as_json: bool) -> None:
    """Find edited files and weak topics, and measure the instrument on the validation set.

    Only a mistake in a file, or an edit after the freeze, makes it fail.
    """
    from harness.authoring.check import check_pack

    _warn_of_losses(name_or_folder)
    with progress_bars() as progress:
        found = check_pack(name_or_folder, progress)
    if as_json:
        print_json(found.model_dump(mode="json"), indent=2)
    else:
        _print_check(found)
    if found.problems:
        remedy = "Undo that, or make a new version with `harness pack freeze`."
        raise HarnessError("\n".join([*found.problems, remedy]))


def _warn_if_thawed(name_or_folder: str) -> None:
    from harness.packs.pack import load_pack
    from harness.scoring.lock import file_hashes

    changed = load_pack(name_or_folder)
    if changed.lock and changed.lock.files != file_hashes(changed.folder):
        meanwhile = "" if changed.version else " Meanwhile it ranks no model and takes no entry."
        warning = (
            f"The pack is no longer as version {changed.lock.version} was frozen.{meanwhile} "
            f"When it is ready, run `harness pack freeze {shlex.quote(name_or_folder)}`."
        )
        click.echo(printable(warning), err=True)


def _warn_of_losses(name_or_folder: str) -> None:
    from harness.authoring.history import loss_warning, lost_changes
    from harness.packs.pack import load_pack

    found = load_pack(name_or_folder)
    with suppress(HarnessError):  # The command itself names a mistake in a table.
        if lost := lost_changes(found):
            remedy = f"`harness pack curate {shlex.quote(name_or_folder)}` can apply that again."
            click.echo(printable(f"{loss_warning(found, lost)} {remedy}"), err=True)


def _print_check(found: "PackCheck") -> None:
    state = f"version {found.version}, as it was frozen" if found.version else "a draft"
    state = "not as it was frozen" if found.problems else state
    click.echo(f"{found.pack} is {state}, with the hash {found.pack_hash}.")
    if found.lacks:
        click.echo(printable(found.lacks))
    if found.accuracy is None:
        click.echo("It has no labelled answers, so its accuracy is unknown.")
    else:
        print_table(found.accuracy.rows())
    if found.audit:
        click.echo(f"Blind audit: {found.audit.accuracy:.0%} of {found.audit.keywords} agree.")
    for advice in found.advice:
        click.echo(printable(f"- {advice.message}"))
