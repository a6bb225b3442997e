"""Every server ends up sampling by the protocol, and by nothing else."""

import json
from pathlib import Path

import jsonschema
import pytest

from harness.core.errors import HarnessError
from harness.endpoints.failures import FailedAttempt
from harness.endpoints.fields import wished_fields
from harness.endpoints.servers.ollama import Ollama
from harness.endpoints.servers.openai import OpenAi
from harness.endpoints.servers.server import ServedModel
from harness.endpoints.servers.tgi import Tgi
from harness.sampling.protocol import Message
from tests.endpoints.fake import MODEL, NEUTRAL, error

TGI_DATA = Path(__file__).parents[3] / "shared/data/tgi"
needs_tgi_data = pytest.mark.skipif(not TGI_DATA.is_dir(), reason="TGI's files are not here")
KINDS = ["tgi", "vllm", "sglang", "llama.cpp", "ollama", "transformers serve", "openai-compatible"]
ROUTED = {
    "pricing": {"prompt": "0.000001", "completion": "0.000002"},
    "supported_parameters": ["temperature", "top_p", "max_tokens", "seed", "top_k"],
}


@pytest.mark.parametrize("style", ["base", "chat"])
@pytest.mark.parametrize("kind", KINDS)
def test_hidden_defaults_are_switched_off(serve, sample, kind, style):
    server = serve(kind)

    run = sample(f"{server.url}/v1", style=style)

    assert (run.record.backend, run.record.model, run.record.deviations) == (kind, MODEL, ())
    assert all(used == NEUTRAL for used in server.used if used["top_k"] != 1)
    assert len({answer.text for answer in run.answers}) == 24


def test_ollama_continues_text_without_its_template(serve, sample):
    server = serve("ollama", models=("plain:latest",), template=False)

    run = sample(server.url, model="plain")

    assert run.record.style == "base"
    assert {(path, body["raw"]) for path, body in server.posts} == {("/api/generate", True)}


def test_tgi_names_the_model_its_revision_and_its_style(serve, sample):
    run = sample(serve("tgi", models=("gpt2",), template=False).url)

    assert (run.record.model, run.record.revision, run.record.style) == ("gpt2", "abc1", "base")


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_model_name_is_caught_before_anything_is_generated(serve, sample, kind):
    server = serve(kind)

    with pytest.raises(HarnessError, match=f"Did you mean '{MODEL}'"):
        sample(server.url, model="org/model-instruc")

    assert server.posts == []


def test_a_server_with_several_models_needs_a_name(serve, sample):
    with pytest.raises(HarnessError, match=r"serves a, b\. Name the model"):
        sample(serve(models=("a", "b")).url)


@needs_tgi_data
@pytest.mark.parametrize(
    "given",
    [{"style": "base"}, {"style": "base", "top_p": 1}, {"cot": True, "system_prompt": "Hi"}],
)
def test_every_request_to_tgi_fits_its_schema(serve, sample, given):
    server = serve("tgi")
    spec = json.loads((TGI_DATA / "openapi.json").read_text())
    for name in ("GenerateRequest", "GenerateParameters", "ChatRequest"):
        spec["components"]["schemas"][name]["additionalProperties"] = False

    sample(server.url, **given)

    assert len(server.posts) > 24
    for path, body in server.posts:
        schema = spec["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]
        jsonschema.Draft7Validator(schema | {"components": spec["components"]}).validate(body)
        assert body.get("parameters", body).get("top_p", 0.5) < 1


@needs_tgi_data
@pytest.mark.parametrize(
    ("name", "start", "finish", "tokens"),
    [
        ("flash_llama__test_flash_llama_simple", " for /api/v1/projects/1", "length", 10),
        ("flash_llama__test_flash_llama_all_params", "Test request failed", "stop", 5),
        ("chat_llama__test_flash_llama_simple", "As of your last question", "length", 100),
        ("completion_prompts__test_flash_llama_completion_single_prompt", " A Beg", "length", 10),
        ("completion_prompts__test_flash_llama_completion_many_prompts", " A Beg", "length", 40),
    ],
)
def test_real_tgi_replies_are_read(name, start, finish, tokens):
    reply = Tgi.dialect.read(json.loads((TGI_DATA / f"test_{name}.json").read_text()))

    assert (reply.text[: len(start)], reply.finish, reply.tokens) == (start, finish, tokens)


def test_openai_is_sent_only_what_it_takes():
    fields = wished_fields(
        ServedModel(OpenAi(), "gpt"), {"temperature": 1, "top_p": 0.9}, chat=True
    )

    _, body = fields.write((Message("user", "Hi"),), 100, {"seed": 7})

    assert body == {
        "model": "gpt",
        "messages": [{"role": "user", "content": "Hi"}],
        "temperature": 1,
        "top_p": 0.9,
        "seed": 7,
        "reasoning_effort": "none",
        "max_completion_tokens": 100,
    }
    assert fields.without("reasoning_effort").values["reasoning_effort"] == "minimal"


def test_a_pinned_provider_gets_only_the_fields_that_it_supports(serve, sample):
    offer = {"tag": "acme/fp8", "supported_parameters": ["temperature", "max_tokens", "min_p"]}
    server = serve("openrouter", listing=ROUTED, offers=[offer])

    run = sample(server.url, provider="acme")

    body = server.bodies[-1]
    assert set(body) == {"model", "messages", "temperature", "max_tokens", "min_p", "provider"}
    assert body["provider"] == {
        "only": ["acme"],
        "allow_fallbacks": False,
        "require_parameters": True,
    }
    assert server.headers[-1]["X-OpenRouter-Cache"] == "false"
    assert "refused top_p 0.9" in run.record.deviations[0]
    assert len({body["messages"][0]["content"] for body in server.bodies[-26:]}) == 25
    with pytest.raises(HarnessError, match="Name one of acme/fp8"):
        sample(server.url, provider="other")


def test_a_strict_server_that_names_no_field_is_sent_the_standard_ones(serve, sample):
    standard = {"model", "messages", "temperature", "top_p", "seed", "max_tokens"}
    server = serve(reply=lambda body: error(400, "Bad request") if set(body) - standard else None)

    run = sample(server.url)

    assert set(server.bodies[-1]) == standard
    assert "refused min_p, repetition_penalty, top_k" in run.record.deviations[0]


def test_ollama_breaking_off_is_a_failure_unless_the_model_looped():
    read = Ollama.dialect.read

    assert read({"response": "So" + " la" * 31, "done": False}).finish == "length"
    with pytest.raises(FailedAttempt):
        read({"response": "So", "done": False})
