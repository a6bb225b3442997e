"""Finding out which server is at an address, and what it says of a model. Nothing is generated."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from harness.core.errors import HarnessError, suggestion
from harness.core.records import content_hash
from harness.endpoints.address import OPENAI_HOST, OPENROUTER_HOST
from harness.endpoints.client import Client
from harness.endpoints.failures import EndpointError, Failure
from harness.runs.run import short_name
from harness.sampling.remote import servers
from harness.sampling.remote.cost import Prices, published_prices
from harness.sampling.remote.servers import Server
from harness.sampling.remote.settings import EndpointSettings

Facts = dict[str, Any]

_BY_HOST = {OPENAI_HOST: servers.OPENAI, OPENROUTER_HOST: servers.OPENROUTER}
_BY_OWNER = {"vllm": servers.VLLM, "sglang": servers.SGLANG, "llamacpp": servers.LLAMA_CPP}


@dataclass(frozen=True)
class Served:
    """A model on a server. None is what the server doesn't say."""

    server: Server
    model: str
    revision: str | None = None
    fingerprint: str | None = None
    dtype: str | None = None
    template_hash: str | None = None
    has_template: bool | None = None
    slots: int | None = None
    prices: Prices | None = None
    supported: frozenset[str] | None = None
    """The request fields that the provider takes."""


async def recognise(client: Client, model: str | None, settings: EndpointSettings) -> Served:
    listing = await client.look_up("models")
    if isinstance(listing, Failure) and listing.status == 401:
        raise EndpointError(client.address, listing)
    entries = _entries(listing, "data")
    server, info = await _which_server(client, entries)
    if settings.provider and server is servers.COMPATIBLE:
        server = servers.OPENROUTER
    if settings.provider and server is not servers.OPENROUTER:
        raise HarnessError(
            f"--provider is for OpenRouter, and this is {server.name}. Leave it out."
        )
    listed = {str(entry["id"]): entry for entry in entries if "id" in entry}
    if server is servers.TGI:
        listed = {info["model_id"]: info}
    name, entry = _find_model(client, server, model, listed, settings.check)
    # vLLM says which checkpoint stands behind a served name.
    weights = content_hash(entry["root"]) if entry.get("root") not in (None, name) else None
    served = Served(server, name, fingerprint=weights, prices=published_prices(entry))
    if server is servers.TGI:
        slots = min(info.get("max_concurrent_requests") or 128, 128)
        served = replace(served, revision=info.get("model_sha"), slots=slots)
    elif server is servers.LLAMA_CPP:
        served = await _on_llama_cpp(client, served, entry)
    elif server is servers.OLLAMA:
        served = await _on_ollama(client, served)
    elif server is servers.OPENROUTER:
        served = await _on_openrouter(client, served, entry, settings.provider)
    if server.template_route:
        chat = {"model": name, "messages": [{"role": "user", "content": "Hello"}]}
        tried = await client.look_up(server.template_route, chat)
        if isinstance(tried, Failure) and "template" in tried.message.lower():
            served = replace(served, has_template=False)
    return served


async def _which_server(client: Client, entries: list[Facts]) -> tuple[Server, Facts]:
    if client.address.provider_host:
        return _BY_HOST[client.address.provider_host], {}
    for entry in entries:
        if server := _BY_OWNER.get(str(entry.get("owned_by"))):
            return server, {}
        if {"supported_parameters", "pricing"} <= set(entry):
            return servers.OPENROUTER, {}
    info, version, loader = await asyncio.gather(
        *map(client.look_up, ("/info", "/api/version", "/load_model"))
    )
    if _facts(info).get("router") == "text-generation-router":
        return servers.TGI, _facts(info)
    # Other programs have an /api/version too.
    if "version" in _facts(version) and "models" in _facts(await client.look_up("/api/tags")):
        return servers.OLLAMA, {}
    # The route takes only POST, which it says where the others say "not found".
    statuses = [found.status for found in (loader, info) if isinstance(found, Failure)]
    return servers.TRANSFORMERS if statuses == [405, 404] else servers.COMPATIBLE, {}


def _find_model(
    client: Client, server: Server, model: str | None, listed: dict[str, Facts], check: bool
) -> tuple[str, Facts]:
    """Several servers answer to any name, with whatever model they have."""
    some = ", ".join(list(listed)[:5]) + (", ..." if len(listed) > 5 else "")
    offer = client.address.redact(f"{client.address.public} serves {some or 'no listed model'}.")
    if model is None:
        if len(listed) != 1:
            raise HarnessError(f"{offer} Name the model with --model.")
        return next(iter(listed.items()))
    if model in listed:
        return model, listed[model]
    for name, entry in listed.items():
        if _is_other_name(server, model, name, entry):
            return model, entry
    if listed and check:
        raise HarnessError(
            f"There is no model {model!r}: {offer}{suggestion(model, listed)} "
            "Use the server's name for it, or --no-check if the list is incomplete."
        )
    return model, {}


def _is_other_name(server: Server, model: str, name: str, entry: Facts) -> bool:
    if server in (servers.TGI, servers.LLAMA_CPP):
        stems = {short_name(each).lower().removesuffix(".gguf") for each in (model, name)}
        is_file = name.startswith("/") or name.endswith(".gguf")
        return (is_file and len(stems) == 1) or model in (entry.get("aliases") or ())
    if server is servers.OPENROUTER:
        return model.partition(":")[0] == name
    return name in (f"{model}:latest", f"models/{model}")


async def _on_llama_cpp(client: Client, served: Served, entry: Facts) -> Served:
    props, meta = _facts(await client.look_up("/props")), entry.get("meta") or {}
    return replace(
        served,
        fingerprint=content_hash([meta.get("n_params"), meta["size"]]) if "size" in meta else None,
        template_hash=content_hash(props["chat_template"]) if "chat_template" in props else None,
        # One more waits behind each slot, so that none idles.
        slots=2 * props["total_slots"] if props.get("total_slots") else None,
    )


async def _on_ollama(client: Client, served: Served) -> Served:
    tags, shown = await asyncio.gather(
        client.look_up("/api/tags"), client.look_up("/api/show", {"model": served.model})
    )
    names = (served.model, f"{served.model}:latest")
    tag = next((tag for tag in _entries(tags, "models") if tag.get("name") in names), {})
    facts = _facts(shown)
    # A built-in renderer stands in for the template of newer models.
    bare = facts.get("template") == "{{ .Prompt }}" and "RENDERER" not in facts.get("modelfile", "")
    level = (tag.get("details") or {}).get("quantization_level")
    return replace(
        served,
        fingerprint=str(tag.get("digest", ""))[:16] or None,
        dtype=None if level == "unknown" else level,
        has_template=False if bare else None,
    )


async def _on_openrouter(
    client: Client, served: Served, entry: Facts, provider: str | None
) -> Served:
    found = _facts(await client.look_up(f"models/{served.model}/endpoints")) if provider else {}
    if provider and (offers := _entries(found.get("data") or {}, "endpoints")):
        tags = {str(offer.get("tag")): offer for offer in offers}
        matches = [tags[tag] for tag in tags if provider.lower() in (tag, tag.partition("/")[0])]
        if not matches:
            raise HarnessError(
                f"{provider!r} doesn't serve {served.model}. Name one of {', '.join(tags)}."
            )
        entry = matches[0]
    supported = entry.get("supported_parameters")
    return replace(
        served,
        prices=published_prices(entry),
        supported=frozenset(supported) if supported else None,
    )


def _facts(found: Facts | Failure) -> Facts:
    return found if isinstance(found, dict) else {}


def _entries(found: Facts | Failure, key: str) -> list[Facts]:
    entries = _facts(found).get(key)
    return [each for each in entries if isinstance(each, dict)] if isinstance(entries, list) else []
