"""Options for what runs behind an endpoint: the model, its baseline and the paper's instrument."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options

if TYPE_CHECKING:
    from harness.collecting.models import Model
    from harness.instrument.remote import RemoteInstrument


def _key(flag: str, whose: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar="NAME", help=f"The environment variable with {whose} key.")


endpoint = options.together(
    click.option("--endpoint", metavar="URL", help="Sample through this server, not locally."),
    click.option("--provider", help="Use only this OpenRouter provider."),
    _key("--api-key-env", "the server's"),
    click.option(
        "--concurrency",
        type=options.POSITIVE,
        help="The most requests at once.  [default: suits the server]",
    ),
    click.option(
        "--max-cost", type=float, metavar="DOLLARS", help="Stop, resumably, before spending more."
    ),
    click.option(
        "--price",
        type=(float, float),
        metavar="IN OUT",
        help="Dollars for a million tokens, where the provider doesn't publish them.",
    ),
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
)
baseline_endpoint = options.together(
    click.option(
        "--baseline-endpoint",
        metavar="URL",
        help="The server of the baseline model, or `local` to download it and run it here.",
    ),
    _key("--baseline-api-key-env", "that server's"),
    click.option("--baseline-revision", help="As --revision, for the baseline model."),
    click.option("--baseline-style", type=options.STYLES, help="As --style, for it."),
)
instrument = options.together(
    click.option("--judge", metavar="MODEL", help="Have this model extract the keywords."),
    click.option("--judge-endpoint", metavar="URL", help="Its OpenAI-compatible server."),
    _key("--judge-api-key-env", "that server's"),
    click.option("--embedder", metavar="MODEL", help="Embed keywords with this API model."),
    click.option("--embedder-endpoint", metavar="URL", help="Its server.  [default: the judge's]"),
    _key("--embedder-api-key-env", "that server's"),
)


def take_instrument(given: dict[str, Any]) -> "RemoteInstrument":
    """Removes its options from `given`."""
    from harness.instrument.remote import RemoteInstrument

    return RemoteInstrument(**{name: given.pop(name) for name in RemoteInstrument.model_fields})


def take_baseline(given: dict[str, Any], name: str | None, of: "Model | None") -> "Model | None":
    """The baseline, where its options say that it runs. Removes them from `given`."""
    from harness.collecting.models import LOCAL, Model

    url, key = given.pop("baseline_endpoint"), given.pop("baseline_api_key_env")
    if key and url in (None, LOCAL):
        raise click.UsageError("--baseline-api-key-env needs a server in --baseline-endpoint.")
    own = {field: given.pop(f"baseline_{field}") for field in ("revision", "style")}
    if name is None and url is None and not any(own.values()):
        return None
    if not name and url in (None, LOCAL):
        raise click.UsageError("Name the baseline model with --baseline.")
    if of:
        return of.beside(name or "", url, key).model_copy(update=own)
    return Model(model=name or "", endpoint=url, api_key_env=key, **own)
