"""`harness study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from harness.cli import options, remote_options
from harness.cli.output import print_json, print_table, progress_bars
from harness.cli.ray_options import placed, ray_options
from harness.core.errors import printable

if TYPE_CHECKING:
    from harness.studies.study import FailedModel

MODELS_FAILED = 4
_FOR_COUNTS = ("counts", "formula", "inference", "out", "as_json")


@click.command()
@click.argument("suite", required=False)
@click.option(
    "--counts",
    metavar="CSV",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Instead of a suite, fit a table of model, family, category, prompt, topic, mentions "
    "and samples.",
)
@click.option("--pack", help="A pack's name, or its folder.  [default: the suite's]")
@options.draws
@click.option(
    "--formula",
    type=click.Choice(["default", "paper"]),
    default="default",
    show_default=True,
    help="paper is its eq. 4, which has no term for the single model.",
)
@options.inference
@click.option(
    "--trust-remote-code", is_flag=True, help="Run the code of the models whose rows ask for it."
)
@click.option(
    "--send-key",
    "send_keys",
    metavar="VARIABLE=URL",
    multiple=True,
    help="Let the suite send the key in this environment variable to this endpoint.",
)
@remote_options.max_cost
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The report's folder.  [default: runs/studies/<suite>-<hash>]",
)
@click.option("--dry-run", is_flag=True, help="Check each model, show what is missing, and stop.")
@options.as_json
@ray_options
@click.pass_context
def study(
    ctx: click.Context, /, suite: str | None, counts: Path | None, as_json: bool, **given: Any
) -> None:
    """Run many models, and report by category as the paper does.

    SUITE is a TOML file, or one of ours: small, openrouter or paper. Finished runs are reused. A
    model that fails is named and left out, and the exit status is then 4.
    """
    _check_usage(ctx, suite, counts)
    from rich.console import Console

    from harness.collecting.plan import Choices
    from harness.jobs import study as job
    from harness.studies.consent import Consent
    from harness.studies.views.terminal import study_summary

    fit = {name: given[name] for name in ("formula", "inference", "out")}
    sampling: dict[str, Any] = {
        "pack": given["pack"],
        "choices": options.gathered(Choices, given),
        "consent": options.gathered(Consent, given),
    }
    if suite and given["dry_run"]:
        with placed(given):
            planned = [each.model_dump(mode="json") for each in job.plan_study(suite, **sampling)]
        (print_json if as_json else _print_plan)(planned)
        ctx.exit(MODELS_FAILED if any(each["failure"] for each in planned) else 0)
    if counts:
        studied = job.study_counts(counts, **fit)
    else:
        with placed(given), progress_bars() as progress:
            studied = job.study(str(suite), progress=progress, on_failure=_tell, **sampling, **fit)
    if as_json:
        print_json(studied.study.model_dump(mode="json"), indent=2)
    else:
        Console().print(study_summary(studied), soft_wrap=True)
    ctx.exit(MODELS_FAILED if studied.study.failed else 0)


def _check_usage(ctx: click.Context, suite: str | None, counts: Path | None) -> None:
    if bool(suite) == bool(counts):
        raise click.UsageError("Name either a SUITE, such as small, or --counts CSV.")
    for option in ctx.command.params if counts else ():
        given = ctx.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
        if given and option.name not in (*_FOR_COUNTS, "suite"):
            raise click.UsageError(f"--counts samples nothing, so leave out {option.opts[0]}.")


def _print_plan(planned: list[dict[str, Any]]) -> None:
    ready = [each for each in planned if not each["failure"]]
    print_table([{key: each[key] for key in ("model", "to_sample", "folder")} for each in ready])
    for each in planned:
        if each["failure"]:
            click.echo(printable(f"{each['model']} would be left out: {each['failure']}"))


def _tell(failure: "FailedModel") -> None:
    click.echo(printable(f"Going on without {failure.model}: {failure.reason}"), err=True)
