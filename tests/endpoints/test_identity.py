"""Two models under one served name are two runs, wherever the server gives that away."""

from dataclasses import replace

import pytest

from harness import HarnessError, Model
from harness.collecting.models import find_source
from harness.endpoints.address import find_address
from harness.endpoints.throttle import Throttle


def test_another_checkpoint_behind_the_same_name_is_not_resumed(serve, sample, folder, caplog):
    server = serve("vllm", listing={"root": "/weights/step-1000"})
    sample(server.url)
    sample(server.url)
    server.listing = {"root": "/weights/step-2000"}

    with pytest.raises(HarnessError, match="weights"):
        sample(server.url)
    assert "Reusing 24 answers" in caplog.text
    assert "step-1000" not in (folder / "run.json").read_text()


def test_paths_that_are_hidden_alike_are_still_told_apart(serve):
    server = serve()
    source = find_source(Model(endpoint=server.url))

    first, second = (
        replace(source, address=find_address(f"{server.url}/llama-3-8b-checkpoint-{step}")).origin
        for step in (1000, 2000)
    )

    assert first.endpoint == second.endpoint
    assert first != second


def test_patience_grows_with_the_length_asked_for():
    throttle = Throttle(4)
    throttle.expect(100)
    throttle.succeeded(2.0)

    throttle.expect(500)

    assert throttle.patience == 100
