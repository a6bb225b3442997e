"""Where requests go, which key goes with them, and what of that may be shown."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from typing import Annotated
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pydantic import StringConstraints

from harness.core.errors import HarnessError
from harness.core.records import content_hash
from harness.endpoints.servers import SERVERS
from harness.endpoints.servers.server import Server

HIDDEN = "***"
KeyHeader = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]

# People paste the address of a route as often as that of the server.
_ROUTE = re.compile(r"/((chat/)?completions?|embeddings|(api/)?generate|api/chat)$")
_KEY_LIKE = re.compile(r"(sk|hf|key)[-_].{6,}|(?=.*\d)(?=.*[a-zA-Z])[\w=%-]{20,}")
_API_ROOT = re.compile(r"/(v\d\w*(/openai)?|openai/deployments/[^/]+)$")
_NAMES_NO_MODEL = re.compile(r"(?i)key|token|secret|passw|auth|credential|^(sig|code|api-version)$")
_SHORTEST_SECRET = 4


@dataclass(frozen=True, repr=False)
class Address:
    """Only `public`, and text that has been through `redact`, may be stored or shown."""

    origin: str
    hosted: Server | None
    """Set only where the host is a hosted API's own."""
    api_path: str
    query: str
    login: Mapping[str, str] = field(default_factory=dict)
    """The header for a user and password in the URL."""
    key: str = ""
    key_headers: Mapping[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    key_variable: str | None = None

    @property
    def public(self) -> str:
        parts = [HIDDEN if part in self.secrets else part for part in self.api_path.split("/")]
        return self.origin + "/".join(parts)

    @property
    def distinct(self) -> str:
        """`public`, with a hash of any part of the query that could choose a model."""
        pairs = parse_qsl(self.query, keep_blank_values=True)
        choosing = sorted(pair for pair in pairs if not _NAMES_NO_MODEL.search(pair[0]))
        return f"{self.public}?{content_hash(choosing)[:8]}" if choosing else self.public

    @property
    def headers(self) -> dict[str, str]:
        keyed = {name: form.format(key=self.key) for name, form in self.key_headers.items()}
        return {**self.login, **(keyed if self.key else {})}

    def with_other_key_headers(self) -> Iterator["Address"]:
        """The other usual ways to give this server its key, unless the way is known."""
        tried = [self.key_headers]
        for server in SERVERS if self.key and not self.hosted else ():
            if server.key_headers not in tried:
                tried.append(server.key_headers)
                yield replace(self, key_headers=server.key_headers)

    def url(self, route: str) -> str:
        """A route with a leading slash is the server's own; any other is under /v1."""
        base = self.api_path.removesuffix("/v1") if route.startswith("/") else f"{self.api_path}/"
        return f"{self.origin}{base}{route}{'?' if self.query else ''}{self.query}"

    def redact(self, text: str) -> str:
        """Servers quote keys in their errors, whole or with the middle starred out."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        # The HTTP library quotes a proxy's address, password and all.
        return re.sub(r"(?<=://)\S+(?=@)|[\w-]+\*{4,}[\w-]*", HIDDEN, text)


def find_address(
    url: str, key_variable: str | None = None, key_header: str | None = None
) -> Address:
    """A provider's key goes to that provider's own host. Others get only `key_variable`."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise HarnessError(
            "An endpoint is not a valid address. Give one such as http://localhost:8000."
        )
    host = parts.hostname or ""
    hosted = next((s for s in SERVERS if any(fnmatch(host, own) for own in s.hosts)), None)
    if hosted and (parts.scheme != "https" or parts.port not in (None, 443)):
        raise HarnessError(f"{host} takes a key, so its address must be https://{host}.")
    path = _api_path(parts.path, hosted)

    secrets = [value for _, value in parse_qsl(parts.query) if len(value) >= _SHORTEST_SECRET]
    secrets += [part for part in (parts.query,) if len(part) >= _SHORTEST_SECRET]
    secrets += [part for part in path.split("/") if _KEY_LIKE.fullmatch(part)]
    login = {}
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        login["Authorization"] = f"Basic {token}"
        secrets += [password or user, token]
    own_variable = hosted.key_variable if hosted else None
    key_variable = key_variable or own_variable
    key = _key(key_variable, required=key_variable != own_variable) if key_variable else ""
    secrets += [key] if key else []
    return Address(
        origin=f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}",
        hosted=hosted,
        api_path=path,
        query=parts.query,
        login=login,
        key=key,
        key_headers=_key_headers(hosted, key_header),
        secrets=(*secrets, *(quote(secret, safe="") for secret in secrets)),
        key_variable=key_variable,
    )


def _key_headers(hosted: Server | None, named: str | None) -> Mapping[str, str]:
    """The headers that carry the key. The one that the user named is not for a hosted API."""
    if hosted or not named or named.lower() == "authorization":
        return (hosted or Server).key_headers
    return {named: "{key}"}


def _api_path(given: str, hosted: Server | None) -> str:
    path = _ROUTE.sub("", given.rstrip("/"))
    if hosted and hosted.api_path and "/deployments/" not in path:
        return hosted.api_path
    return path if _API_ROOT.search(path) or given.endswith("chat/completions") else f"{path}/v1"


def _key(variable: str, *, required: bool) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise HarnessError(f"{variable} holds characters that no key has. Set it again.")
    if required and not key:
        # What was given may be the key itself.
        is_name = re.fullmatch(r"[A-Z][A-Z_]*\d?[A-Z_]*", variable)
        raise HarnessError(
            f"The environment variable {variable if is_name else 'for the key'} is not set. "
            "Export the key in a variable, and pass that variable's name."
        )
    return key


def same_server(first: str, second: str) -> bool:
    return find_address(first).origin == find_address(second).origin
