import shutil

import pytest
from huggingface_hub import constants

from harness.collecting.collect import collect
from harness.collecting.models import Model, find_source
from harness.collecting.plan import PROTOCOL, make_plan
from harness.packs.pack import load_pack
from harness.runs.folder import default_folder, locked
from harness.sampling.container import engine as sdk
from tests.containers.engine import COMMIT, TOKEN, Engine


@pytest.fixture(autouse=True)
def engine(monkeypatch, tmp_path):
    """Every test has the stand-in, so that none can reach this machine's own engine."""
    stand_in = Engine()
    for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_HOST", stand_in.host)
    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setattr(sdk, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(sdk, "HEALTH_SECONDS", 0.5)
    yield stand_in
    stand_in.close()


@pytest.fixture
def hub_model(tiny_chat_model, tmp_path, monkeypatch):
    """The id of a model in a cache of its own, with a token set and the hub never asked."""
    repository = tmp_path / "hub/models--org--tiny-instruct"
    shutil.copytree(tiny_chat_model, repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs/v2").write_text(COMMIT)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    return {"model": "org/tiny-instruct", "revision": "v2"}


@pytest.fixture
def sample(tiny_pack, tiny_chat_model):
    """Fills a run's default folder through a container. Keywords are fields of Model."""

    def run(**given):
        source = find_source(Model(**{"model": str(tiny_chat_model), "serve": "tgi"} | given))
        plan = make_plan(source.origin, load_pack(tiny_pack), PROTOCOL)
        with locked(folder := default_folder(plan.setup)):
            return collect(source, plan, folder)

    return run
