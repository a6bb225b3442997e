"""The options that have a container serve the model."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from harness.cli import options

serve = options.together(
    click.option(
        "--serve",
        type=click.Choice(["tgi", "vllm"]),
        help="Start this server in Docker, sample through it, and remove it.",
    ),
    click.option("--serve-image", metavar="IMAGE", help="Another image of that server."),
    click.option(
        "--serve-gpus",
        metavar="all|none|IDS",
        help="Its GPUs, such as 0,1.  [default: CUDA_VISIBLE_DEVICES, or all]",
    ),
    click.option(
        "--serve-shards",
        type=options.POSITIVE,
        help="Split the model over this many.  [default: those listed, or 1]",
    ),
    click.option("--serve-shm", metavar="SIZE", help="Its shared memory.  [default: 8g]"),
    click.option(
        "--serve-timeout",
        type=float,
        metavar="SECONDS",
        help="How long it may take to get ready.  [default: 3600]",
    ),
)


class _Echo(logging.Handler):
    """Looks standard error up each time, as progress bars take it over."""

    def emit(self, record: logging.LogRecord) -> None:
        # A terminal that has gone must not keep the container from being removed.
        with suppress(OSError):
            print(record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def server_log() -> Iterator[None]:
    logger, handler = logging.getLogger("harness.serve"), _Echo()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
