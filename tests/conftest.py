import os
import shutil

import pytest
from click.testing import CliRunner
from hypothesis import settings

from harness.authoring.freeze import freeze_pack
from tests import tiny

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["HARNESS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _own_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def tiny_pack(tmp_path_factory):
    """The folder of a pack of 4 prompts x 6 samples, with 4 topics and 2 baselines."""
    return tiny.save_pack(tmp_path_factory.mktemp("packs") / "tiny")


@pytest.fixture(scope="session")
def frozen_pack(tiny_pack, tmp_path_factory):
    folder = shutil.copytree(tiny_pack, tmp_path_factory.mktemp("frozen") / "tiny")
    freeze_pack(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a base model with random weights."""
    return tiny.save_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def tiny_chat_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "tiny-instruct"
    return tiny.save_model(folder, tiny.CHAT_TEMPLATE, seed=1)


@pytest.fixture
def cli():
    """Runs `harness` with these arguments. An uncaught exception fails the test."""
    from harness.cli import main

    return lambda *words: CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)
