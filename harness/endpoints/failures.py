"""Telling a failure that may pass from one that can't, by its body as well as its status."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from harness.core.errors import HarnessError
from harness.endpoints.address import Address

_PASSING = {200, 408, 409, 424, 425, 429}
_OVERLOADED = {429, 503, 529}
_SPENT = re.compile(r"insufficient_quota|credit_balance|billing_hard_limit|insufficient credits")
_MESSAGE_CHARACTERS = 400


@dataclass(eq=False)
class Failure(Exception):
    """One failed attempt. The status is None where no reply came."""

    message: str
    status: int | None = 200
    """Inside an HTTP 200, the status that the body names."""
    param: str | None = None
    retry_after: float | None = None
    spent: bool = False
    stalled: bool = False

    @property
    def may_pass(self) -> bool:
        if self.spent:
            return False
        if self.status is None or self.status == 402:
            return True
        return self.status in _PASSING or (self.status >= 500 and self.status != 501)

    @property
    def overloaded(self) -> bool:
        return self.stalled or self.status in _OVERLOADED


class EndpointError(HarnessError):
    """A request that has failed for good."""

    def __init__(self, address: Address, failure: Failure) -> None:
        said = " ".join(address.redact(failure.message).split())[:_MESSAGE_CHARACTERS].rstrip(".")
        status = "" if failure.status in (None, 200) else f"HTTP {failure.status}: "
        super().__init__(f"{address.public} failed: {status}{said}. {_remedy(address, failure)}")
        self.failure = failure

    @property
    def refused(self) -> bool:
        """Whether the request's content is at fault."""
        return self.failure.status in (400, 422) and not self.failure.spent

    def field_at_fault(self, fields: Collection[str]) -> str | None:
        """Which of these fields the server names first."""
        for text in (self.failure.param or "", self.failure.message):
            words = re.findall(r"\w+", text.lower())
            if self.refused and (named := [word for word in words if word in fields]):
                return str(named[0])
        return None


def read_body(status: int, headers: Mapping[str, str], data: bytes) -> Any:
    """The JSON of a reply that succeeded."""
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        body = None
    error = body.get("error") if isinstance(body, dict) else None
    if status == 200 and body is not None and not error:
        return body
    text = data.decode(errors="replace")
    if status == 200 and body is None:
        if "html" in headers.get("Content-Type", ""):
            raise Failure("a web page came back instead of JSON", 404)
        raise Failure("the reply was cut off, or is not JSON")
    details = error if isinstance(error, dict) else body if isinstance(body, dict) else {}
    if status == 200:
        status = _status_in(details)
    wait = retry_after(headers)
    raise Failure(
        message=str(error if isinstance(error, str) else details.get("message") or text),
        status=status,
        param=str(details.get("param") or ""),
        retry_after=wait,
        spent=bool(_SPENT.search(text.lower())) or (status == 402 and wait is None),
    )


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from either form of the header."""
    value = headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None


def _status_in(error: Mapping[str, Any]) -> int:
    code = str(error.get("code"))
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 401 if "api_key" in code else 200


def _remedy(address: Address, failure: Failure) -> str:
    resume = "the same command resumes, keeping what is done."
    if failure.spent:
        return f"The quota or credit is spent. Add to it; {resume}"
    if failure.status in (401, 403):
        if address.key_variable:
            return f"Put a key that it accepts in {address.key_variable}; {resume}"
        return (
            "If it takes a key, name the variable that holds it with --api-key-env "
            "(or --baseline-api-key-env, --judge-api-key-env, --embedder-api-key-env)."
        )
    if failure.status and 300 <= failure.status < 400:
        return (
            "Redirects are not followed, since they would take the key along. Give the final URL."
        )
    if failure.status in (404, 405, 501):
        return "Check the address and the model's name."
    if failure.retry_after:
        return f"It asks for a wait of {failure.retry_after:.0f} s. After that, {resume}"
    if failure.may_pass:
        return f"Check that the server is up at that address; {resume}"
    return "Check the model's name and the server's limits."
