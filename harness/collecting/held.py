"""Keeping a model loaded from one run to the next."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from pydantic import JsonValue

from harness.runs.records import Origin, Sampling
from harness.sampling.protocol import ModelSource, OnEndpoint, PromptText, Request, Session


class HeldSource:
    """A source that opens when first needed, and stays open until `close`.

    Runs with other sampling settings need another session, so it then opens again.
    """

    def __init__(self, source: ModelSource) -> None:
        self.unheld = source
        self._stack = ExitStack()
        self._open: tuple[Sampling, Session] | None = None

    @property
    def origin(self) -> Origin:
        return self.unheld.origin

    @property
    def style_reason(self) -> str:
        return self.unheld.style_reason

    def render(self, prompt: PromptText) -> str:
        return self.unheld.render(prompt)

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        return self.unheld.estimate(requests)

    @contextmanager
    def open(self, sampling: Sampling) -> Iterator[Session]:
        if self._open is None or self._open[0] != sampling:
            self.close()
            self._open = sampling, self._stack.enter_context(self.unheld.open(sampling))
        yield self._open[1]

    def close(self) -> None:
        self._open = None
        self._stack.close()


def on_endpoint(source: ModelSource) -> OnEndpoint | None:
    """The source itself, held or not, if others run its server."""
    if isinstance(source, HeldSource):
        return on_endpoint(source.unheld)
    return source if isinstance(source, OnEndpoint) else None
