import pytest

from harness.collecting.collect import collect
from harness.collecting.models import Model, find_source
from harness.collecting.plan import Choices, make_plan
from harness.endpoints import client, throttle
from harness.packs.pack import load_pack
from tests.endpoints.fake import Fake


@pytest.fixture
def serve(monkeypatch):
    """Starts fake servers, and shortens the waits between attempts."""
    monkeypatch.setattr(client, "FIRST_WAIT_SECONDS", 0.002)
    monkeypatch.setattr(client, "LONGEST_WAIT_SECONDS", 0.05)
    started = []
    yield lambda *kind, **how: started.append(Fake(*kind, **how)) or started[-1]
    for fake in started:
        fake.close()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(client, "LOOK_UP_SECONDS", 0.5)
    monkeypatch.setattr(throttle, "FIRST_REPLY_SECONDS", 0.5)
    monkeypatch.setattr(throttle, "LEAST_PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(throttle, "TIMES_THE_SLOWEST", 2)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


@pytest.fixture
def sample(tiny_pack, folder):
    """Fills `folder` from an endpoint. Keywords are fields of Model or of Choices."""

    def run(url, pack=tiny_pack, **given):
        choices = Choices(**{name: given.pop(name) for name in Choices.model_fields & given.keys()})
        source = find_source(Model(endpoint=url, **given))
        return collect(source, make_plan(source.origin, load_pack(pack), choices), folder)

    return run
