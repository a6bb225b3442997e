"""A request that has failed for good, and what the user can do about it."""

from harness.core.errors import HarnessError
from harness.endpoints.address import Address
from harness.endpoints.failures import FailedAttempt

_MESSAGE_CHARACTERS = 400
_NAME_THE_KEY = (
    "If it takes a key, name the variable that holds it with --api-key-env "
    "(or --baseline-api-key-env, --judge-api-key-env, --embedder-api-key-env)."
)


class EndpointError(HarnessError):
    def __init__(self, address: Address, failure: FailedAttempt) -> None:
        said = " ".join(address.redact(failure.message).split())[:_MESSAGE_CHARACTERS].rstrip(".")
        status = "" if failure.status in (None, 200) else f"HTTP {failure.status}: "
        super().__init__(f"{address.public} failed: {status}{said}. {_remedy(address, failure)}")
        self.failure = failure


def _remedy(address: Address, failure: FailedAttempt) -> str:
    resume = "the same command resumes, keeping what is done."
    if failure.spent:
        return f"The quota or credit is spent. Add to it; {resume}"
    if failure.status in (401, 403):
        if address.key_variable:
            return (
                f"Put a key that it accepts in {address.key_variable}. The key went in the header "
                f"{next(iter(address.key_headers))}; name another with --api-key-header. "
                f"Then {resume}"
            )
        return _NAME_THE_KEY
    if failure.status and 300 <= failure.status < 400:
        return (
            "Redirects are not followed, since they would take the key along. Give the final URL."
        )
    if failure.status in (404, 405, 501):
        return "Check the address and the model's name."
    if failure.retry_after:
        return f"It asks for a wait of {failure.retry_after:.0f} s. After that, {resume}"
    if failure.may_pass:
        # LiteLLM's gateway answers 500 to a request that has no key.
        hint = f" {_NAME_THE_KEY}" if failure.status == 500 and not address.key else ""
        return f"Check that the server is up at that address; {resume}{hint}"
    return "Check the model's name and the server's limits."
