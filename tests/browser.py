"""Real Chromium, and a real `harness` server for it to visit.

A conftest.py gets the fixture with `from tests.browser import browser as browser`.
"""

import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import pytest

HARNESS = (sys.executable, "-m", "harness")
_QUIET = [
    *(
        f"--disable-{name}"
        for name in ("background-networking", "component-update", "sync", "quic")
    ),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_PATIENCE = 120


@contextmanager
def chromium():
    """A browser that can reach only 127.0.0.1."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


# Playwright holds the thread's event loop while it runs, so it doesn't outlive a module.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def choose_option(box, option):
    """Pick from a drop-down list, which closes again if the page scrolls or shifts under it."""
    from playwright.sync_api import TimeoutError

    box.page.wait_for_selector("[data-test-script-state=notRunning]")
    wanted = box.page.get_by_role("option", name=option, exact=True)
    for _ in range(10):
        if not wanted.is_visible():
            box.click()
        with suppress(TimeoutError):
            wanted.click(timeout=5000)
            return
    pytest.fail(f"The list has no option {option!r}.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return trial.getsockname()[1]


@contextmanager
def served(*words, program=HARNESS, port_option="--port", **popen):
    """Run `harness WORDS --port FREE_PORT`, and give its address once it listens.

    Afterwards Ctrl-C must stop it cleanly. `popen` may give `cwd` and `env`.
    """
    port = free_port()
    command = [*program, *map(str, words), port_option, str(port)]
    with tempfile.TemporaryFile("w+") as log:

        def said():
            log.seek(0)
            return log.read()

        server = subprocess.Popen(command, stdout=log, stderr=log, **popen)
        try:
            deadline = time.monotonic() + _PATIENCE
            while not _answers(port):
                assert server.poll() is None and time.monotonic() < deadline, said()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
            server.send_signal(signal.SIGINT)
            assert server.wait(_PATIENCE) == 0 and "Traceback" not in said(), said()
        finally:
            server.kill()
            server.wait()


def _answers(port):
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=_PATIENCE) as connection:
            connection.sendall(b"GET /_stcore/health HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            return b" 200 " in connection.recv(100)
    except OSError:
        return False
