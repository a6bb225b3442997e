"""Keeping a model loaded from one run to the next."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from pydantic import JsonValue

from harness.runs.records import Origin, Sampling
from harness.sampling.protocol import PromptText, Request, Session, Source


class HeldSource:
    """A source that opens when first needed, and stays open until `close`.

    Runs with other sampling settings need another session, so it then opens again.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._stack = ExitStack()
        self._open: tuple[Sampling, Session] | None = None

    @property
    def origin(self) -> Origin:
        return self._source.origin

    @property
    def style_reason(self) -> str:
        return self._source.style_reason

    def render(self, prompt: PromptText) -> str:
        return self._source.render(prompt)

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        return self._source.estimate(requests)

    @contextmanager
    def open(self, sampling: Sampling) -> Iterator[Session]:
        if self._open is None or self._open[0] != sampling:
            self.close()
            self._open = sampling, self._stack.enter_context(self._source.open(sampling))
        yield self._open[1]

    def close(self) -> None:
        self._open = None
        self._stack.close()
