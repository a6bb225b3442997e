"""What a user can say about the endpoint that serves a model."""

from pydantic import ConfigDict, Field, NonNegativeFloat

from harness.core.records import Record
from harness.endpoints.address import KeyHeader


class EndpointSettings(Record):
    model_config = ConfigDict(hide_input_in_errors=True)

    endpoint: str | None = Field(default=None, repr=False)
    """The server's URL, which may hold a key."""
    provider: str | None = None
    """The one OpenRouter provider to use."""
    api_key_env: str | None = Field(default=None, repr=False)
    """The environment variable that holds the key."""
    api_key_header: KeyHeader | None = Field(default=None, repr=False)
    """The header that takes the key, on a gateway that wants none of the usual ones."""
    concurrency: int | None = Field(default=None, ge=1, le=1024)
    max_cost: float | None = Field(default=None, gt=0)
    """Dollars that the whole job may spend, over all its resumes."""
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    """Dollars for a million tokens in and a million out, where the provider doesn't publish it."""
    reasoning_tokens: int | None = Field(default=None, ge=1)
    """The budget for reasoning that can't be switched off."""
    same_model: bool = False
    """Whether to take it on trust that stored answers are from the weights that are served now."""
    check: bool = True
    """Whether to stop at an unlisted model, or at answers that don't vary."""
