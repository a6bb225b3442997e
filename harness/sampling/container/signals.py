"""Letting clean-up run, whichever signal ends the process."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

_FATAL = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def unwinding() -> Iterator[None]:
    """Signals that would kill the process outright raise SystemExit instead."""

    def leave(number: int) -> None:
        raise SystemExit(128 + number)

    with _handled([each for each in _FATAL if signal.getsignal(each) is signal.SIG_DFL], leave):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and its like take effect when the block is over."""
    held: list[int] = []
    try:
        with _handled([signal.SIGINT, *_FATAL], held.append):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


@contextmanager
def _handled(numbers: Iterable[int], handle: Callable[[int], None]) -> Iterator[None]:
    with ExitStack() as stack:
        # Only the main thread gets signals.
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                before = signal.signal(number, lambda caught, _: handle(caught))
                stack.callback(signal.signal, number, before)
        yield
