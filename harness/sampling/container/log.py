"""What a server and the engine print, made safe to show."""

import logging
import re
from collections import deque
from collections.abc import Iterable

from harness.core.errors import printable
from harness.endpoints.address import HIDDEN
from harness.sampling.container.launch import Launch

logger = logging.getLogger("harness.serve")

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LINES_KEPT = 20
_LINE_CHARACTERS = 2000


class ServerLog:
    def __init__(self, launch: Launch) -> None:
        self.in_view = True
        self._kind = launch.kind
        self._token = launch.environment.get("HF_TOKEN")
        self._last: deque[str] = deque(maxlen=_LINES_KEPT)

    def safe(self, text: str) -> str:
        """Without the hub token, and unable to steer a terminal."""
        text = _COLOUR.sub("", text).expandtabs()
        return printable(text.replace(self._token, HIDDEN) if self._token else text)

    def tell(self, news: str) -> None:
        logger.info("%s", self.safe(news))

    def follow(self, chunks: Iterable[bytes]) -> None:
        """Only whole lines are passed on, since a chunk can end in the middle of the token."""
        unfinished = b""
        for chunk in chunks:
            *lines, unfinished = re.split(rb"[\r\n]", unfinished + chunk)
            for line in lines:
                self._add(line)
        self._add(unfinished)

    def ending(self) -> str:
        """The last lines, to close a message with."""
        return "\n".join([" Its log ends:", *self._last.copy()]) if self._last else ""

    def _add(self, line: bytes) -> None:
        if text := self.safe(line.decode(errors="replace")).rstrip():
            self._last.append(f"{self._kind} | {text[:_LINE_CHARACTERS]}")
            if self.in_view:
                logger.info("%s", self._last[-1])
