"""Each page's commands and Python, run in order as a reader would, in a clone of stand-ins."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from huggingface_hub import constants

from tests.browser import served
from tests.containers.conftest import engine as engine
from tests.docs import models, stand_ins
from tests.docs.fence import fenced
from tests.docs.not_run import NOT_RUN, check_of
from tests.docs.pages import PAGES, ROOT, Page, words_of
from tests.endpoints.conftest import serve as serve

SUBJECTS = {"new-pack.md": models.DEMOCRACY}
"""What the models talk about, where that isn't the climate."""
_FENCE = (sys.executable, "-m", "tests.docs.fence")
_SERVES = re.compile(r"harness (leaderboard|pack curate)(?!.* --(table|json|export|sheets))")


@contextmanager
def only_from(hub):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"HF_HUB_CACHE": str(hub), "HF_HUB_OFFLINE": 1}.items():
            patch.setattr(constants, name, value)
            patch.setenv(name, str(value))
        yield


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    return models.save_hub(tmp_path_factory.mktemp("hub"), models.CLIMATE)


@pytest.fixture(scope="module")
def clone(hub, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    with only_from(hub), chdir(folder), fenced():
        stand_ins.save_clone(["climate", "poverty"])
    return folder


@pytest.fixture
def follow(hub, clone, cli, serve, tmp_path, monkeypatch):
    """Takes a page, and does what it says."""
    monkeypatch.setenv("OPENROUTER_API_KEY", "not-a-key")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    def follow(page):
        text = page.path.read_text(encoding="utf-8")
        for address in page.addresses:
            assert address in stand_ins.SERVERS, f"Give {address} a stand-in"
            text = text.replace(address, serve(**stand_ins.SERVERS[address]).url)
        local = Page(tmp_path / "page.md")
        local.path.write_text(text, encoding="utf-8")
        subject = SUBJECTS.get(str(page))
        own_hub = models.save_hub(tmp_path / "hub", subject) if subject else hub
        with only_from(own_hub), chdir(shutil.copytree(clone, tmp_path / "clone")), fenced():
            names = {}
            for language, step in local.steps:
                print(step)  # pytest shows these if one fails.
                if language == "python":
                    exec(step, names)
                elif check := check_of(step):
                    check(words_of(step))
                else:
                    run(step, local, cli)

    return follow


def run(command, page, cli):
    words = words_of(command)
    for word in words:
        if word in stand_ins.OWN_FILES and not Path(word).exists():
            stand_ins.OWN_FILES[word](Path(word), page)
    if _SERVES.match(" ".join(words)):
        visit(*words[1:], program=(*_FENCE, "harness"))
    elif words[0] == "streamlit":
        words = [word.replace("0.0.0.0", "127.0.0.1") for word in words[1:]]
        visit(*words, program=(*_FENCE, "tests.board.hosted"), port_option="--server.port")
    elif words[0] == "harness":
        words, output = (words[:-2], words[-1]) if words[-2] == ">" else (words, os.devnull)
        result = cli(*(each for word in words[1:] for each in expanded(word)))
        assert result.exit_code == 0, f"{command}\n{result.output}"
        Path(output).write_text(result.stdout, encoding="utf-8")
        stand_ins.shrink_new_packs()
    else:
        assert words[0] in ("cp", "echo"), f"Give this a stand-in, or add it to NOT_RUN: {command}"
        subprocess.run(command, shell=True, check=True)


def expanded(word):
    return (sorted(Path().glob(word)) if "*" in word else []) or [word]


def visit(*words, **how):
    """Streamlit runs the app's first page, and says how that went."""
    extra = {"PYTHONPATH": str(ROOT), "STREAMLIT_SERVER_SCRIPT_HEALTH_CHECK_ENABLED": "true"}
    with served(*words, env=os.environ | extra, **how) as address:
        # The check gives up after a minute, and compiling UMAP in a new environment takes longer.
        replies = (health_of(address) for _ in range(3))
        assert next((reply for reply in replies if reply != b"timeout"), None) == b"ok"


def health_of(address):
    try:
        return build_opener(ProxyHandler({})).open(f"{address}/_stcore/script-health-check").read()
    except HTTPError as error:
        return error.read()


@pytest.mark.parametrize("page", [page for page in PAGES if any(page.steps)], ids=str)
def test_a_page_works_from_top_to_bottom(follow, page):
    follow(page)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("harness eval --model my-org/model --fast", "No such option"),
        ("harness score runs/missing", "runs/missing"),
        ("harness eval --endpoint http://unknown.invalid", "a stand-in"),
        ("git push", "add it to NOT_RUN"),
        ('pip install ".[missing]"', "no extra missing"),
    ],
)
def test_a_wrong_or_unknown_command_fails(follow, tmp_path, command, complaint):
    page = Page(tmp_path / "wrong.md")
    page.path.write_text(f"```sh\n{command}\n```\n")

    with pytest.raises(AssertionError, match=complaint):
        follow(page)


def test_every_stand_in_and_exemption_is_still_needed():
    steps = [step for page in PAGES for _, step in page.steps]

    assert {address for page in PAGES for address in page.addresses} == set(stand_ins.SERVERS)
    assert [name for name in stand_ins.OWN_FILES if not any(name in step for step in steps)] == []
    assert [start for start in NOT_RUN if not any(re.match(start, step) for step in steps)] == []
