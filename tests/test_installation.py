"""The product as users get it: installed away from the checkout, and with no network."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import time
import venv
import zipfile
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from harness.instrument.encoder import model_file
from harness.packs.settings import MINILM

ROOT = Path(__file__).parent.parent
COMMIT = "1" * 40
PIP = (sys.executable, "-m", "pip", "--quiet")
# Only a hang takes this long.
PATIENCE = 300


def run(*words, **how):
    done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE, **how)
    assert done.returncode == 0, done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return trial.getsockname()[1]


def site_packages(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path for path in found}


def install(requirement, prefix):
    """A new environment with the package, which borrows this one's dependencies."""
    venv.create(prefix, symlinks=True)
    run(*PIP, "--python", prefix / "bin/python", "install", "--no-deps", requirement)
    (site_packages(prefix) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return prefix


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (
        ["init"],
        ["add", "."],
        ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"],
    ):
        run(*git, "-c", "core.compression=0", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, repository)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def installed(wheel, repository, tmp_path_factory):
    sources = {"wheel": wheel, "git": f"git+{repository.as_uri()}"}
    return {
        name: install(source, tmp_path_factory.mktemp(name)) for name, source in sources.items()
    }


@pytest.fixture(scope="module")
def hub_cache(tiny_chat_model, tmp_path_factory):
    """Holds the instrument's encoder, and org/tiny-instruct."""
    cache = tmp_path_factory.mktemp("hub")
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        encoder = model_file(MINILM, name).parents[2]
    (cache / encoder.name).symlink_to(encoder)
    model = cache / "models--org--tiny-instruct"
    shutil.copytree(tiny_chat_model, model / "snapshots" / COMMIT)
    (model / "refs").mkdir()
    (model / "refs/main").write_text(COMMIT)
    return cache


def test_the_wheel_is_small_and_adds_one_name(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name.partition("/")[0] for name in archive.namelist()}

    assert {name for name in names if not name.endswith(".dist-info")} == {"harness"}
    assert wheel.stat().st_size < 90e6


def test_a_wheel_and_a_git_url_install_the_same_files(installed):
    wheel, git = (files(site_packages(prefix) / "harness") for prefix in installed.values())

    assert wheel.keys() == git.keys()
    sources = [name for name in wheel if name.suffix != ".pyc"]
    assert [name for name in sources if wheel[name].read_bytes() != git[name].read_bytes()] == []


@pytest.mark.parametrize(("source", "told_offline"), [("wheel", True), ("git", False)])
def test_it_works_offline_from_any_folder_and_leaves_the_installation_alone(
    installed, hub_cache, tmp_path, source, told_offline
):
    prefix, folder = installed[source], tmp_path / "any földer"
    folder.mkdir()
    environment = {
        "HOME": str(tmp_path.parent / "home"),
        "OMP_NUM_THREADS": "1",
        "PATH": os.defpath,
        "HF_HUB_CACHE": str(hub_cache),
        "HF_HUB_OFFLINE": str(int(told_offline)),
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
        # The hub's client says here when it waits to try again.
        "HF_HUB_VERBOSITY": "warning",
        "STREAMLIT_SERVER_SCRIPT_HEALTH_CHECK_ENABLED": "true",
    }
    harness, where = prefix / "bin/harness", {"cwd": folder, "env": environment}
    before = {name: path.stat().st_mtime_ns for name, path in files(prefix).items()}

    words = ("eval", "--model", "org/tiny-instruct", "--quick", "--samples", "2", "--json")
    done = run(harness, *words, **where)
    port = free_port()
    with subprocess.Popen([harness, "leaderboard", "--port", str(port)], **where) as board:
        try:
            page = first_page(board, port)
        finally:
            board.send_signal(signal.SIGTERM)

    assert (json.loads(done.stdout)["answers"], page) == (32, "ok")
    assert "Retrying" not in done.stderr
    assert len(list(folder.glob("runs/climate/tiny-instruct-*/report.html"))) == 1
    assert {name: path.stat().st_mtime_ns for name, path in files(prefix).items()} == before
    found = run(prefix / "bin/python", "-c", "import harness; print(harness.__file__)", **where)
    assert found.stdout.startswith(str(prefix))


def first_page(board, port):
    """Streamlit runs the app's script once, and says how that went."""
    deadline = time.monotonic() + PATIENCE
    while board.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/_stcore/script-health-check")
            return connection.getresponse().read().decode()
        time.sleep(0.2)
    return "not served"
