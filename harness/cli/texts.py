"""`harness prompts`, `score` and `label`: working with answers made elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.output import print_json, print_scored, progress_bars
from harness.errors import printable

if TYPE_CHECKING:
    from harness.runs.records import Style


@click.command()
@options.pack
@click.option("--style", type=options.STYLES, default="chat", show_default=True)
def prompts(pack: str, style: "Style") -> None:
    """Print a pack's prompts as JSON Lines."""
    from harness.packs.pack import load_pack

    for prompt in load_pack(pack).prompts:
        print_json({"prompt_id": prompt.id, "prompt": prompt.text(style)})


@click.command()
@click.argument("answers", metavar="FILE_OR_RUN", type=click.Path(exists=True, path_type=Path))
@click.option("--pack", help="A pack's name, or its folder.  [default: a run's own, or climate]")
@options.baseline
@click.option("--model", help="The model that wrote a file's answers.  [default: the file's name]")
@click.option("--style", type=options.STYLES, help="How that model was asked.")
@click.option(
    "--on-protocol",
    is_flag=True,
    help="Declare that a file's answers were sampled by the pack's rules, so it can be ranked.",
)
@options.inference
@options.out
@options.as_json
def score(answers: Path, as_json: bool, **given: Any) -> None:
    """Score a run again, or answers made elsewhere.

    A file is JSON Lines or CSV with `text`, and either `prompt_id` or `prompt`.
    """
    from harness.jobs.score import score

    with progress_bars() as progress:
        scored = score(answers, progress=progress, **given)
    print_scored(scored, as_json)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.pack
@click.option("--keywords", is_flag=True, help="Each text is one keyword: only classify it.")
@options.as_json
def label(file: Path, pack: str, keywords: bool, as_json: bool) -> None:
    """Show the keywords and topics found in any texts.

    FILE is JSON Lines or CSV with `text`, or has one text a line.
    """
    from harness.jobs.answer_files import read_texts
    from harness.jobs.label import label

    with progress_bars() as progress:
        labelled = label(read_texts(file), pack=pack, keywords=keywords, progress=progress)
    for text in labelled:
        if as_json:
            print_json(text.model_dump())
        else:
            found = [
                f"  {each.keyword}  ->  {each.topic or '(no topic)'}" for each in text.keywords
            ]
            click.echo(
                printable("\n".join([text.text.strip(), *(found or ["  (no keywords)"]), ""]))
            )
