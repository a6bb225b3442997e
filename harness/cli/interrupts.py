"""Making Ctrl-C count, and saying what it left."""

import _thread
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RESUMES = "Every finished answer is kept, and the same command goes on from there."
AFTER_CTRL_C = {
    "ask": _RESUMES,
    "eval": _RESUMES,
    "study": _RESUMES,
    "sweep": _RESUMES,
    "score": "No result is half written. Finished answers and a judge's replies are kept.",
    "compare": "No report is half written.",
    "trace": "No report is half written.",
    "prompts": "What was printed is incomplete.",
    "label": "What was printed is incomplete. A judge's replies are kept.",
    "submit": "No entry is half written. The same command writes the rest.",
    "verify": "Not every entry was checked, and none is half updated.",
    "leaderboard": "No export is half written.",
    "pack": "Finished answers and saved edits are kept. Run the same command to finish.",
}
_AGAIN_AFTER_SECONDS = 0.1


@contextmanager
def no_interrupt_lost() -> Iterator[None]:
    """Python drops a Ctrl-C that lands in a destructor or a callback, as in imports it often does.

    Here it is pressed again, once that code has returned.
    """
    usual, timers = sys.unraisablehook, []

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            timers.append(threading.Timer(_AGAIN_AFTER_SECONDS, _thread.interrupt_main))
            timers[-1].start()
        else:
            usual(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual
        for timer in timers:
            timer.cancel()
