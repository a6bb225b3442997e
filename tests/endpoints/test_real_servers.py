"""Real servers on loopback, with SmolLM2-135M-Instruct."""

import json
import shutil
import urllib.request

import pytest

from benchmarks import endpoints_servers as servers
from harness.collecting.models import Model, find_source
from harness.core.errors import HarnessError
from harness.runs.records import Sampling
from harness.runs.run import load_run
from harness.sampling.protocol import Message, Request, answer_seed

QUESTION = (Message("user", "Describe the best way to survive climate change."),)
FLAT = "Ten unrelated words, picked at random: apple,"


def slow(program):
    absent = pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")
    return lambda test: pytest.mark.slow(absent(test))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    yield folder
    shutil.rmtree(folder)


def texts(model, sampling, prompt, count, tokens):
    requests = [Request("p", n, prompt, answer_seed(0, "p", n), tokens) for n in range(count)]
    with find_source(model).open(sampling) as session:
        assert not session.deviations
        return [answer.text for answer in session.sampler.sample(requests)]


def assert_no_hidden_top_k(url):
    """Each of these servers would keep 40 or 50 tokens."""
    hot = Sampling(temperature=3)
    assert len(set(texts(Model(endpoint=url, style="base"), hot, FLAT, 64, 1))) > 50


def assert_same_model_as_local(url):
    """With so small a nucleus only the likeliest token is left, whatever the random numbers."""
    narrow = Sampling(top_p=0.001)
    local = texts(Model(model=servers.MODEL), narrow, QUESTION, 1, 16)
    assert texts(Model(endpoint=url), narrow, QUESTION, 1, 16) == local


@pytest.mark.slow
def test_transformers_serve(files, sample):
    with servers.transformers_serve(files) as url:
        run = sample(url, prompts=1, samples=4)
        assert_no_hidden_top_k(url)
        with pytest.raises(HarnessError, match="There is no model"):
            sample(url, model="HuggingFaceTB/SmolLM2-360M-Instruct")

    assert (run.record.backend, run.record.deviations) == ("transformers serve", ())
    assert len({answer.text for answer in run.answers}) == 4
    assert max(answer.tokens for answer in run.answers) == 12


@slow("llama-server")
def test_llama_cpp(files, sample):
    with servers.llama_cpp(files, slots=4) as url:
        run = sample(url, prompts=2)
        with urllib.request.urlopen(f"{url}/slots") as reply:
            used = json.load(reply)[0]["params"]
        assert_no_hidden_top_k(url)
        assert_same_model_as_local(url)

    assert (run.record.backend, len(run.answers)) == ("llama.cpp", 12)
    assert (used["samplers"], used["temperature"]) == (["temperature", "top_p"], 1)
    assert (used["top_k"], used["min_p"], used["top_p"]) == (0, 0, pytest.approx(0.9))


@slow("llama-server")
def test_llama_cpp_with_slightly_other_weights_in_the_same_file(files, sample):
    import gguf

    def scale_a_layer(factor):
        tensors = gguf.GGUFReader(files / "weights.gguf", "r+").tensors
        next(each for each in tensors if each.name == "blk.15.attn_output.weight").data[:] *= factor

    with servers.llama_cpp(files, slots=4) as url:
        run = sample(url, prompts=1)
    port = int(url.rpartition(":")[2])
    with servers.llama_cpp(files, slots=2, port=port):
        assert sample(url, prompts=1) == run
    scale_a_layer(0.5)
    try:
        with servers.llama_cpp(files, 4, port), pytest.raises(HarnessError, match="other weights"):
            sample(url, prompts=1)
    finally:
        scale_a_layer(2)


@slow("litellm")
@slow("llama-server")
def test_litellm_in_front_of_llama_cpp(files, sample, folder, monkeypatch):
    monkeypatch.setenv("MY_KEY", servers.GATEWAY_KEY)
    with servers.llama_cpp(files, slots=4) as behind, servers.litellm(files, behind) as url:
        with pytest.raises(HarnessError, match="--api-key-env"):
            sample(url)
        with pytest.raises(HarnessError, match="pass --max-cost"):
            sample(url, api_key_env="MY_KEY", prompts=2, max_cost=0.14)
        stored = len(load_run(folder).answers)
        run = sample(url, api_key_env="MY_KEY", prompts=2, max_cost=1)
        with urllib.request.urlopen(f"{behind}/slots") as reply:
            used = [slot["params"] for slot in json.load(reply) if "params" in slot]

    assert 0 < stored < len({answer.text for answer in run.answers})
    assert (run.record.backend, run.record.deviations, run.finished) == ("litellm", (), True)
    assert {(each["top_k"] <= 0, each["min_p"], each["temperature"]) for each in used} == {
        (True, 0, 1)
    }


@slow("ollama")
def test_ollama(files, sample):
    with servers.ollama(files, slots=4) as url:
        run = sample(f"{url}/v1", model=servers.OLLAMA_NAME, prompts=2)
        assert_no_hidden_top_k(url)
        assert_same_model_as_local(url)

    assert (run.record.backend, len(run.answers)) == ("ollama", 12)
