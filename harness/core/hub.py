"""Using the model cache alone while the hub is out of reach."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from huggingface_hub import constants, get_session

from harness.core.errors import ran_out_of_room

_PATIENCE_SECONDS = 5
_TRIES = 2


@contextmanager
def hub_or_cache(model: str) -> Iterator[None]:
    """Within this block, a missing network counts as HF_HUB_OFFLINE=1.

    Otherwise each optional file that a cached model lacks is retried for 23 s, many times over.
    """
    minute = int(time.monotonic() // 60)
    if (
        constants.HF_HUB_OFFLINE
        or Path(model).is_dir()
        or _is_reachable(constants.ENDPOINT, minute)
    ):
        yield
        return
    constants.HF_HUB_OFFLINE = True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = False


def load_remedy(error: Exception, usual: str) -> str:
    """Loading a model downloads it, so the disk may be at fault and not the model."""
    no_room = "Make room in the model cache, or move it with HF_HOME."
    return no_room if ran_out_of_room(error) else usual


@lru_cache(maxsize=1)
def _is_reachable(endpoint: str, minute: int) -> bool:
    """Whether the hub replies, with any status. `minute` only makes the cached result expire."""
    for _ in range(_TRIES):
        # The HTTP library, and so its errors, differ between releases of the hub's client.
        with suppress(Exception):
            get_session().head(endpoint, timeout=_PATIENCE_SECONDS, follow_redirects=False)
            return True
    return False
