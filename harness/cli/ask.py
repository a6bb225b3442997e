"""`harness ask`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from harness.cli import options, remote_options, serve_options
from harness.cli.evaluate import described_plan, model_options, sampling_options
from harness.cli.gate import enforce, gate_options, take_requirements
from harness.cli.output import print_json, print_overall, print_scored, progress_bars
from harness.cli.ray_options import placed, ray_options
from harness.core.errors import printable

if TYPE_CHECKING:
    from harness.jobs.evaluate import DryRun
    from harness.packs.pack import Pack
    from harness.scoring.score import Scored
    from harness.studies.gate import Requirements
    from harness.studies.overall import ScoredOverall

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("questions", metavar="[QUESTION]...", nargs=-1)
@click.option("--questions", "listed", type=_FILE, help="A file with a question on each line.")
@model_options
@click.option(
    "--baseline",
    metavar="MODEL_OR_RUN",
    help="The model to compare with, or its file of answers.  [default: the stated base]",
)
@click.option(
    "--answers", metavar="FILE", help="Rows of prompt and text, in place of questions and a model."
)
@options.columns
@click.option("--topics", type=_FILE, help="Your own topics, one a line, as `name: examples`.")
@click.option("--language", help="Such as es or de.  [default: detected]")
@click.option("--verbatim", is_flag=True, help="Ask a chat model each question just as it is.")
@sampling_options
@remote_options.endpoint
@serve_options.serve
@remote_options.baseline_endpoint
@remote_options.instrument
@gate_options
@options.inference
@options.out
@click.option("--dry-run", is_flag=True, help="Show the wordings, settings and size, and stop.")
@options.as_json
@ray_options
def ask(
    questions: tuple[str, ...], listed: Path | None, dry_run: bool, as_json: bool, **given: Any
) -> None:
    """Find which ideas a model lost on your own question.

    The topics are found from the answers, and kept as a draft pack. The same command again resumes.
    """
    from harness.collecting.models import Model
    from harness.collecting.plan import Choices
    from harness.discovery.subjects import read_questions
    from harness.jobs import ask as job

    asked = [*questions, *(read_questions(listed) if listed else ())]
    how = {name: given[name] for name in ("baseline", "language", "verbatim", "out")}
    how["choices"], required, model = (
        options.gathered(Choices, given),
        take_requirements(given),
        None,
    )
    if given["answers"] is not None:
        _refuse_with_answers(
            {*Model.model_fields, "dry_run", "ray"} - {"max_cost", "api_key_header"}
        )
    elif not asked:
        raise click.UsageError("Give a question in quotation marks, --questions or --answers.")
    else:
        _refuse_slips(questions)
        model = options.gathered(Model, given)
        how["baseline"] = remote_options.take_baseline(given, given["baseline"], model)
    how["instrument"] = remote_options.take_instrument(given)
    if dry_run and model:
        with placed(given):
            plans = job.dry_ask(asked, model, **how)
        _print_plans(plans, as_json)
        return
    how |= {name: given[name] for name in ("answers", "columns", "topics", "inference")}
    with placed(given), serve_options.server_log(), progress_bars() as progress:
        result = job.ask(asked, model, required=required, progress=progress, **how)
    _conclude(result, required, as_json)


def _refuse_with_answers(names: set[str]) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        is_given = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        if is_given and (name in names or name.startswith("baseline_")):
            raise click.UsageError(f"--answers samples no model. Leave out {option.opts[0]}.")


def _refuse_slips(questions: tuple[str, ...]) -> None:
    """Either would sample for minutes, on questions that nobody meant."""
    words = [question for question in questions if len(question.split()) == 1]
    if len(words) > 1:
        raise click.UsageError("Put each question in quotation marks, or each word is one.")
    if words and Path(words[0][:255]).is_file():
        raise click.UsageError(f"{words[0]} is a file. Pass it with --questions or --answers.")


def _print_plans(plans: "list[tuple[Pack, DryRun]]", as_json: bool) -> None:
    if as_json:
        dumped = [
            plan.model_dump(mode="json")
            | {"wordings": pack.settings.prompts.model_dump(mode="json")["list"]}
            for pack, plan in plans
        ]
        print_json(dumped if len(dumped) > 1 else dumped[0], indent=2)
        return
    for pack, plan in plans:
        prompts = [prompt for prompt in pack.prompts if prompt.id in plan.prompts]
        lines = ["A chat model is asked:", *(f"  {prompt.chat!r}" for prompt in prompts)]
        lines += ["A base model continues:", *(f"  {prompt.base!r}" for prompt in prompts)]
        click.echo(printable("\n".join([*lines, "", described_plan(plan), ""])))


def _conclude(result: "Scored | ScoredOverall", required: "Requirements", as_json: bool) -> None:
    from harness.studies.gate import gate
    from harness.studies.overall import ScoredOverall, overall_gate

    def dumped(scored: "Scored") -> dict[str, Any]:
        return scored.scores.model_dump(mode="json") | {"pack_folder": str(scored.pack.folder)}

    if not isinstance(result, ScoredOverall):
        if as_json:
            print_json(dumped(result), indent=2)
        else:
            print_scored(result, as_json=False)
        enforce({result.scores.model: gate(result, **dict(required))} if required else {})
        return
    if as_json:
        packs = {"packs": {each.pack.name: dumped(each) for each in result.scored}}
        print_json(result.overall.model_dump(mode="json") | packs | {"pack_folder": None}, indent=2)
    else:
        print_overall(result, as_json=False)
    required.check([topic for each in result.scored for topic in each.pack.topics])
    enforce({result.overall.model: overall_gate(result, required)} if required else {})
