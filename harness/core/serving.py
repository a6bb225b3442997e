"""Serving a Streamlit script, without anything leaving the machine."""

import ipaddress
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.core.errors import HarnessError

LOOPBACK = "127.0.0.1"
# Flags outrank the user's own Streamlit settings.
_SETTINGS = {
    "browser.gatherUsageStats": "false",
    "client.showErrorLinks": "false",
    "client.toolbarMode": "minimal",
    "logger.hideWelcomeMessage": "true",
    "logger.level": "warning",
    "runner.magicEnabled": "false",
    "server.enableCORS": "true",
    "server.fileWatcherType": "none",
    "server.headless": "true",
}


def serve(
    script: Path, arguments: Sequence[str] = (), *, host: str = LOOPBACK, port: int = 8501
) -> None:
    """Print the address and serve until Ctrl-C. The script finds `arguments` in `sys.argv[1:]`."""
    bound = _free_address(host, port)
    flags = [f"--{name}={value}" for name, value in _SETTINGS.items()]
    flags += [f"--server.address={host}", f"--server.port={port}"]
    if ipaddress.ip_address(bound).is_loopback:
        # Otherwise any web page could read the app by pointing a name of its own at this machine.
        flags += [f"--server.allowedHosts={name}" for name in {host, bound, LOOPBACK, "localhost"}]
    from streamlit.web.cli import main

    forbid_lookups()
    shown = f"[{host}]" if ":" in host else host
    print(f"Serving on http://{shown}:{port} (Ctrl-C stops it)", file=sys.stderr, flush=True)
    words = ["run", str(script), *flags, "--", *arguments]
    # Click's own entry point would turn Ctrl-C into a failure.
    with suppress(KeyboardInterrupt), main.make_context("streamlit", words) as context:
        main.invoke(context)


def forbid_lookups() -> None:
    """Streamlit asks a web service for this machine's address when another site's page connects.

    No setting turns that off. Without an answer it refuses the connection, as it should.
    """
    from streamlit import net_util

    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)


def _free_address(host: str, port: int) -> str:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as trial:
            return str(trial.getsockname()[0])
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise HarnessError(
            f"Cannot listen on {host}, port {port}: {cause}. "
            "Choose a free --port, on an address of this machine."
        ) from error
