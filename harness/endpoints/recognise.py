"""Finding out which server is at an address, and what it says of a model. Nothing is generated."""

import json
from dataclasses import replace

from harness.core.errors import HarnessError, suggestion
from harness.endpoints.address import Address
from harness.endpoints.client import Client, connect
from harness.endpoints.errors import EndpointError
from harness.endpoints.failures import FailedAttempt
from harness.endpoints.servers import SERVERS
from harness.endpoints.servers.server import ServedModel, Server, ServerFacts, Survey, entries


def recognise(
    address: Address, model: str | None, provider: str | None = None, *, check: bool = True
) -> tuple[Address, ServedModel]:
    """The address with its key where the server wants it, and the model there.

    With `check`, the server must list the model, if it lists any.
    """
    for attempt in (address, *address.with_other_key_headers()):
        with connect(attempt, 1) as client:
            listing = client.run(client.look_up("models"))
            if isinstance(listing, FailedAttempt) and listing.status == 500 and model is None:
                raise EndpointError(address, listing)
            if not (isinstance(listing, FailedAttempt) and listing.status == 401):
                return attempt, client.run(_served(client, listing, model, provider, check))
            refusal = listing
    if check or model is None:
        raise EndpointError(address, refusal)
    return address, ServedModel(address.hosted or Server(), model, provider)


async def _served(
    client: Client,
    listing: ServerFacts | FailedAttempt,
    model: str | None,
    provider: str | None,
    check: bool,
) -> ServedModel:
    survey = _survey(client, listing)
    server = client.address.hosted or await _detected(survey, provider)
    if provider and not server.has_providers:
        raise HarnessError(
            f"--provider is for OpenRouter, and this is {server.name}. Leave it out."
        )
    name, entry = _find_model(client.address, server, model, await server.listed(survey), check)
    served = await server.describe(survey, ServedModel(server, name, provider), entry)
    if server.template_route:
        chat = {"model": name, "messages": [{"role": "user", "content": "Hello"}]}
        failure = await survey.failure(server.template_route, chat)
        if failure and "template" in failure.message.lower():
            return replace(served, has_template=False)
    return served


def _survey(client: Client, listing: ServerFacts | FailedAttempt) -> Survey:
    known: dict[str, ServerFacts | FailedAttempt] = {}

    async def look_up_once(route: str, body: object) -> ServerFacts | FailedAttempt:
        if (question := json.dumps([route, body])) not in known:
            known[question] = await client.look_up(route, body)
        return known[question]

    models = entries(listing, "data") if isinstance(listing, dict) else []
    return Survey(look_up_once, client.address.api_path, models)


async def _detected(survey: Survey, provider: str | None) -> Server:
    for server in SERVERS:
        if await server.detect(survey):
            return server
    # A proxy may hide what is behind it, which a pinned provider then gives away.
    return next((server for server in SERVERS if provider and server.has_providers), Server())


def _find_model(
    address: Address, server: Server, model: str | None, listed: dict[str, ServerFacts], check: bool
) -> tuple[str, ServerFacts]:
    """Several servers answer to any name, with whatever model they have."""
    some = ", ".join(list(listed)[:5]) + (", ..." if len(listed) > 5 else "")
    offer = address.redact(f"{address.public} serves {some or 'no listed model'}.")
    if model is None:
        if len(listed) != 1:
            raise HarnessError(f"{offer} Name the model with --model.")
        return next(iter(listed.items()))
    if model in listed:
        return model, listed[model]
    for name, entry in listed.items():
        if server.is_other_name(model, name, entry):
            return model, entry
    if listed and check:
        raise HarnessError(
            f"There is no model {model!r}: {offer}{suggestion(model, listed)} "
            "Use the server's name for it, or --no-check if the list is incomplete."
        )
    return model, {}
