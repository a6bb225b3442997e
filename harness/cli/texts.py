"""`harness prompts`, `score` and `label`: working with answers made elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options, remote_options
from harness.cli.gate import enforce, gate_options, take_requirements
from harness.cli.output import print_draft, print_json, print_scored, progress_bars
from harness.core.errors import printable

if TYPE_CHECKING:
    from harness.runs.records import Style


@click.command()
@options.pack
@click.option("--style", type=options.STYLES, default="chat", show_default=True)
@click.option("--batch", metavar="MODEL", help="Print the input for OpenAI's Batch API instead.")
@click.option("--samples", type=options.POSITIVE, help="With --batch: answers to each prompt.")
@click.option("--seed", type=int, help="With --batch: decides every request's seed.  [default: 0]")
@click.option(
    "--no-reasoning", is_flag=True, help="With --batch: switch off a reasoning model's reasoning."
)
def prompts(
    pack: str,
    style: "Style",
    batch: str | None,
    samples: int | None,
    seed: int | None,
    no_reasoning: bool,
) -> None:
    """Print a pack's prompts as JSON Lines."""
    from harness.packs.pack import load_pack

    if batch:
        from harness.collecting.plan import Choices
        from harness.importing.openai_batch import batch_requests

        choices = Choices(samples=samples, seed=seed or 0)
        for line in batch_requests(load_pack(pack), batch, style, choices, no_reasoning):
            print_json(line)
        return
    if samples or no_reasoning or seed is not None:
        raise click.UsageError("--samples, --seed and --no-reasoning go with --batch MODEL.")
    for prompt in load_pack(pack).prompts:
        print_json({"prompt_id": prompt.id, "prompt": prompt.text(style)})


@click.command()
@click.argument("answers", metavar="FILE_OR_RUN", type=click.Path(exists=True, path_type=Path))
@click.option("--pack", help="A pack's name, or its folder.  [default: a run's own, or climate]")
@options.baseline
@options.base
@options.columns
@click.option(
    "--model",
    help="The model that wrote a file's answers, or the one to score if it names several.  "
    "[default: as the file says, or its name]",
)
@click.option(
    "--style", type=options.STYLES, help="How it was asked.  [default: as its prompts or name show]"
)
@click.option(
    "--on-protocol",
    is_flag=True,
    help="Declare that a file's answers were sampled by the pack's rules, so it can be ranked.",
)
@remote_options.baseline_endpoint
@remote_options.instrument
@gate_options
@options.inference
@options.out
@options.as_json
def score(answers: Path, as_json: bool, **given: Any) -> None:
    """Score a run again, or answers made elsewhere.

    A file is JSON Lines, CSV or Parquet with `text` and either `prompt_id` or `prompt`, or with
    `messages`. It can also be a log of lm-eval's or Inspect's, or the output of OpenAI's Batch API.
    """
    from harness.jobs.score import answered_pack, import_draft, score
    from harness.scoring.draft import is_draft
    from harness.studies.gate import gate

    given["baseline"] = remote_options.take_baseline(given, given["baseline"], None)
    given["instrument"] = remote_options.take_instrument(given)
    given["pack"] = answered_pack(answers, given["pack"])
    required = take_requirements(given)
    required.check(given["pack"].topics, has_reference=given["baseline"] is not None)
    if is_draft(given["pack"], comparing=given["baseline"] is not None):
        names = ("out", "columns", "model", "style", "on_protocol")
        declared = {name: given[name] for name in names}
        pack = given["instrument"].applied_to(given["pack"])
        with progress_bars() as progress:
            draft = import_draft(answers, pack=pack, progress=progress, **declared)
        print_draft(draft, as_json)
        return
    with progress_bars() as progress:
        scored = score(answers, progress=progress, **given)
    print_scored(scored, as_json)
    if required:
        enforce({scored.scores.model: gate(scored, **dict(required))})


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@options.pack
@options.columns
@click.option("--keywords", is_flag=True, help="Each text is one keyword: only classify it.")
@remote_options.instrument
@options.as_json
def label(file: Path, pack: str, keywords: bool, as_json: bool, **given: Any) -> None:
    """Show the keywords and topics found in any texts.

    FILE is anything that `score` reads, with or without prompts, or has one text a line.
    """
    from harness.jobs.label import label

    chosen = remote_options.take_instrument(given).applied_to(pack)
    with progress_bars() as progress:
        labelled = label(
            file, pack=chosen, columns=given["columns"], keywords=keywords, progress=progress
        )
    for text in labelled:
        if as_json:
            print_json(text.model_dump())
        else:
            found = [
                f"  {each.keyword}  ->  {each.topic or '(no topic)'}" for each in text.keywords
            ]
            nothing = f"  (not read: {text.failure})" if text.failure else "  (no keywords)"
            if text.sensible is False and not text.failure:
                found.append("  (makes no sense, or misses the question)")
            click.echo(printable("\n".join([text.text.strip(), *(found or [nothing]), ""])))
