"""Real servers on loopback, with SmolLM2-135M-Instruct."""

import json
import shutil
import urllib.request

import pytest

from benchmarks import endpoints_servers as servers
from harness.collecting.models import Model, find_source
from harness.core.errors import HarnessError
from harness.runs.records import Sampling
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
        assert session.deviations == ()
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


@slow("ollama")
def test_ollama(files, sample):
    with servers.ollama(files, slots=4) as url:
        run = sample(f"{url}/v1", model=servers.OLLAMA_NAME, prompts=2)
        assert_no_hidden_top_k(url)
        assert_same_model_as_local(url)

    assert (run.record.backend, len(run.answers)) == ("ollama", 12)
