"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from pydantic import BaseModel

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
Settings = TypeVar("Settings", bound="BaseModel")

STYLES = click.Choice(["base", "chat"])
POSITIVE = click.IntRange(min=1)

pack = click.option(
    "--pack", default="climate", show_default=True, help="A pack's name, or its folder."
)
baseline = click.option(
    "--baseline",
    metavar="MODEL_OR_RUN",
    help="Compare with this model or run, such as your base model, not the pack's baselines.",
)
base = click.option(
    "--base",
    metavar="MODEL",
    help="The model that it was trained from. If that has a finished run, the report also compares "
    "the two.  [default: as its adapter or model card says]",
)
out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The run folder.  [default: runs/<pack>/<model>-<settings hash>]",
)
inference = click.option(
    "--inference",
    type=click.Choice(["fast", "nuts"]),
    default="fast",
    show_default=True,
    help="How shifts are fitted. nuts takes minutes and needs the nuts extra.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")


def _column_names(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    named = dict(pair.partition("=")[::2] for pair in pairs)
    if len(named) < len(pairs) or not all(named.values()):
        raise click.BadParameter("write ROLE=NAME, such as text=reply, once for each role.")
    return named


columns = click.option(
    "--column",
    "columns",
    metavar="ROLE=NAME",
    multiple=True,
    callback=_column_names,
    help="Your name for a column, such as text=reply or prompt=doc.question. Repeat it for more.",
)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Decorated], Decorated]:
    """Several options as one decorator, listed in this order."""

    def decorate(command: Decorated) -> Decorated:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


draws = together(
    click.option("--quick", is_flag=True, help="A first look: 16 prompts x 10 samples, unranked."),
    click.option("--prompts", type=POSITIVE, help="Use this many of the pack's prompts."),
    click.option("--samples", type=POSITIVE, help="Answers to each prompt."),
    click.option("--seed", type=int, default=0, show_default=True, help="Decides every draw."),
)


def gathered(settings: type[Settings], given: dict[str, Any]) -> Settings:
    """The record that the options named after its fields describe."""
    from pydantic import ValidationError

    from harness.core.files import explain

    try:
        return settings(**{name: given[name] for name in settings.model_fields if name in given})
    except ValidationError as error:
        raise click.UsageError(explain(error)) from error
