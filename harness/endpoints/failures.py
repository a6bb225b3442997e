"""Telling a failure that may pass from one that can't, by its body as well as its status."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

_PASSING = {200, 408, 409, 424, 425, 429}
_OVERLOADED = {429, 503, 529}
_SPENT = re.compile(r"insufficient_quota|credit_balance|billing_hard_limit|insufficient credits")
_BAD_KEY = re.compile(r"(?i)api[ _]key not valid|(invalid|incorrect|valid) api[ _]key")
NO_ROUTE = "Unexpected endpoint or method"
"""How LM Studio says "not found", with the status 200."""


@dataclass(eq=False)
class FailedAttempt(Exception):
    """One failed attempt. The status is None where no reply came."""

    message: str
    status: int | None = 200
    """Inside an HTTP 200, the status that the body names."""
    param: str | None = None
    retry_after: float | None = None
    spent: bool = False
    stalled: bool = False
    unsent: bool = False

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

    @property
    def may_be_billed(self) -> bool:
        """Whether the server may have generated a reply that never arrived."""
        return self.status in (None, 200, 413, 504) and not self.unsent

    @property
    def refused(self) -> bool:
        """Whether the request's content is at fault."""
        return self.status in (400, 422) and not self.spent


def read_body(status: int, headers: Mapping[str, str], data: bytes) -> Any:
    """The JSON of a reply that succeeded."""
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        body = None
    if status != 200 and isinstance(body, list) and body:
        body = body[0]
    error = body.get("error") if isinstance(body, dict) else None
    if status == 200 and body is not None and not error:
        return body
    text = data.decode(errors="replace")
    if status == 200 and body is None:
        if "html" in headers.get("Content-Type", ""):
            raise FailedAttempt("a web page came back instead of JSON", 404)
        raise FailedAttempt("the reply was cut off, or is not JSON")
    details = error if isinstance(error, dict) else body if isinstance(body, dict) else {}
    message = str(error if isinstance(error, str) else details.get("message") or text)
    if status == 200:
        status = 404 if message.startswith(NO_ROUTE) else _status_in(details)
    if status == 400 and _BAD_KEY.search(message):
        status = 401
    wait = retry_after(headers)
    raise FailedAttempt(
        message=message,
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
