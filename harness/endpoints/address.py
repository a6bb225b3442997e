"""Where requests go, which key goes with them, and what of that may be shown."""

import base64
import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from harness.core.errors import HarnessError

OPENAI_HOST = "api.openai.com"
OPENROUTER_HOST = "openrouter.ai"
HIDDEN = "***"

_PROVIDER_KEYS = {OPENAI_HOST: "OPENAI_API_KEY", OPENROUTER_HOST: "OPENROUTER_API_KEY"}
# People paste the address of a route as often as that of the server.
_ROUTE = re.compile(r"/((chat/)?completions?|embeddings|(api/)?generate|api/chat)$")
_KEY_LIKE = re.compile(r"(sk|hf|key)[-_].{6,}|(?=.*\d)(?=.*[a-zA-Z])[\w=%-]{20,}")
_SHORTEST_SECRET = 4


@dataclass(frozen=True, repr=False)
class Address:
    """Only `public`, and text that has been through `redact`, may be stored or shown."""

    origin: str
    provider_host: str | None
    """Set only where the host is a provider's own."""
    api_path: str
    query: str
    headers: dict[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    key_variable: str | None = None

    @property
    def public(self) -> str:
        parts = [HIDDEN if part in self.secrets else part for part in self.api_path.split("/")]
        return self.origin + "/".join(parts)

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


def find_address(url: str, key_variable: str | None = None) -> Address:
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
    provider = parts.hostname if parts.hostname in _PROVIDER_KEYS else None
    if provider and (parts.scheme != "https" or parts.port not in (None, 443)):
        raise HarnessError(f"{provider} takes a key, so its address must be https://{provider}.")
    path = _ROUTE.sub("", parts.path.rstrip("/"))
    if provider == OPENROUTER_HOST:
        path = "/api/v1"
    elif not (re.search(r"/v\d\w*(/openai)?$", path) or parts.path.endswith("chat/completions")):
        path += "/v1"

    secrets = [value for _, value in parse_qsl(parts.query) if len(value) >= _SHORTEST_SECRET]
    secrets += [part for part in (parts.query,) if len(part) >= _SHORTEST_SECRET]
    secrets += [part for part in path.split("/") if _KEY_LIKE.fullmatch(part)]
    headers = {}
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        headers["Authorization"] = f"Basic {token}"
        secrets += [password or user, token]
    key_variable = key_variable or _PROVIDER_KEYS.get(provider or "")
    if key_variable and (key := os.environ.get(key_variable, "").strip()):
        if not (key.isascii() and key.isprintable()):
            raise HarnessError(f"{key_variable} holds characters that no key has. Set it again.")
        headers["Authorization"] = f"Bearer {key}"
        secrets.append(key)
    elif key_variable and key_variable != _PROVIDER_KEYS.get(provider or ""):
        # What was given may be the key itself.
        is_name = re.fullmatch(r"[A-Z][A-Z_]*\d?[A-Z_]*", key_variable)
        raise HarnessError(
            f"The environment variable {key_variable if is_name else 'for the key'} is not set. "
            "Export the key in a variable, and pass that variable's name."
        )
    return Address(
        origin=f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}",
        provider_host=provider,
        api_path=path,
        query=parts.query,
        headers=headers,
        secrets=(*secrets, *(quote(secret, safe="") for secret in secrets)),
        key_variable=key_variable,
    )


def same_server(first: str, second: str) -> bool:
    return find_address(first).origin == find_address(second).origin
