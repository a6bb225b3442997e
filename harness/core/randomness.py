"""Leaving the caller's random generators as they were, so that a seeded training run repeats."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def own_randomness(seed: int | None = None) -> Iterator[None]:
    """Undo this block's draws from the global generators. `seed` sets torch's on the CPU.

    Libraries draw when they are imported and when they build a layer. One that isn't imported yet
    can't have been seeded, and is left alone.
    """
    with ExitStack() as restoring:
        restoring.callback(random.setstate, random.getstate())
        if numpy_random := sys.modules.get("numpy.random"):
            restoring.callback(numpy_random.set_state, numpy_random.get_state(legacy=False))
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                restoring.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
            if seed is not None:
                torch.default_generator.manual_seed(seed)
        yield
