"""Options for what runs behind an endpoint: the model, its baseline and the paper's instrument."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from harness.cli import local_options, options

if TYPE_CHECKING:
    from harness.collecting.models import Model
    from harness.instrument.remote import RemoteInstrument

_DOLLARS = click.FloatRange(min=0)


def _key(flag: str, whose: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar="NAME", help=f"The environment variable with {whose} key.")


def _price(flag: str, whose: str) -> Callable[[Any], Any]:
    return click.option(
        flag,
        type=(_DOLLARS, _DOLLARS),
        metavar="IN OUT",
        help=f"Dollars for a million {whose}tokens, where the provider doesn't publish them.",
    )


def _cap_the_command(ctx: click.Context, _: click.Parameter, dollars: float | None) -> None:
    if dollars is not None:
        from harness.core.budget import max_cost

        ctx.with_resource(max_cost(dollars))


max_cost = click.option(
    "--max-cost",
    type=float,
    metavar="DOLLARS",
    callback=_cap_the_command,
    expose_value=False,
    help="The most that the whole job may spend, over all its resumes.",
)
_key_header = click.option(
    "--api-key-header", metavar="HEADER", help="The header in which a gateway wants its key."
)


def whole_job(command: options.Decorated) -> options.Decorated:
    """The options for every server of a job. Each group below brings them, and they come once."""
    if any(option.name == "max_cost" for option in getattr(command, "__click_params__", ())):
        return command
    return options.together(max_cost, _key_header)(command)


endpoint = options.together(
    click.option("--endpoint", metavar="URL", help="Sample through this server, not locally."),
    click.option("--provider", help="Use only this OpenRouter provider."),
    _key("--api-key-env", "the server's"),
    click.option(
        "--concurrency",
        type=options.POSITIVE,
        help="The most requests at once.  [default: suits the server]",
    ),
    _price("--price", ""),
    whole_job,
    click.option(
        "--reasoning-tokens",
        type=options.POSITIVE,
        help="The budget for reasoning that can't be switched off.  [default: 4096]",
    ),
    click.option(
        "--no-check",
        "check",
        flag_value=False,
        default=True,
        help="Go on although the model is unlisted, or its answers don't vary.",
    ),
    click.option(
        "--same-model",
        is_flag=True,
        help="Reuse stored answers without checking that the server still has their weights.",
    ),
)
baseline_endpoint = options.together(
    click.option(
        "--baseline-endpoint",
        metavar="URL",
        help="The server of the baseline model, or `local` to download it and run it here.",
    ),
    _key("--baseline-api-key-env", "that server's"),
    _price("--baseline-price", "of the baseline's "),
    local_options.of_baseline,
    whole_job,
)
instrument = options.together(
    click.option("--judge", metavar="MODEL", help="Have this model extract the keywords."),
    click.option("--judge-endpoint", metavar="URL", help="Its OpenAI-compatible server."),
    _key("--judge-api-key-env", "that server's"),
    _price("--judge-price", "of the judge's "),
    click.option("--embedder", metavar="MODEL", help="Embed keywords with this API model."),
    click.option("--embedder-endpoint", metavar="URL", help="Its server.  [default: the judge's]"),
    _key("--embedder-api-key-env", "that server's"),
    click.option(
        "--embedder-price", type=_DOLLARS, metavar="IN", help="As --judge-price, for the embedder."
    ),
    whole_job,
)


def take_instrument(given: dict[str, Any]) -> "RemoteInstrument":
    """Removes its options from `given`."""
    from harness.instrument.remote import RemoteInstrument

    instrument = options.gathered(RemoteInstrument, given)
    for name in RemoteInstrument.model_fields:
        del given[name]
    return instrument


def take_baseline(given: dict[str, Any], name: str | None, of: "Model | None") -> "Model | None":
    """The baseline, where its options say that it runs. Removes them from `given`."""
    from harness.collecting.models import LOCAL, Model

    url, key = given.pop("baseline_endpoint"), given.pop("baseline_api_key_env")
    stated = {field: given.pop(f"baseline_{field}") for field in ("revision", "style", "price")}
    own = {field: value for field, value in stated.items() if value}
    if (key or "price" in own) and url in (None, LOCAL):
        flag = "--baseline-api-key-env" if key else "--baseline-price"
        raise click.UsageError(f"{flag} needs a server in --baseline-endpoint.")
    if name is None and url is None and not own:
        return None
    if not name and url in (None, LOCAL):
        raise click.UsageError("Name the baseline model with --baseline.")
    if of:
        shared = of.beside(name or "", url, key).model_dump(exclude_defaults=True)
    else:
        shared = {"model": name or "", "endpoint": url, "api_key_env": key}
        shared["api_key_header"] = given.get("api_key_header")
    return options.gathered(Model, shared | own)
