"""Hosted APIs and gateways, each with the habits that have been reported of it."""

import pytest
from aiohttp import web

from harness import HarnessError
from harness.core.records import content_hash
from harness.endpoints.address import find_address
from tests.endpoints.fake import MODEL, completion, error

KEY = "made-up-key"


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)


def wanting(header):
    return lambda request: None if request.headers.get(header) == KEY else error(401, "Denied")


@pytest.mark.parametrize(
    ("url", "variable", "route", "header"),
    [
        ("https://api.anthropic.com", "ANTHROPIC_API_KEY", "/v1/models", "x-api-key"),
        (
            "https://generativelanguage.googleapis.com",
            "GEMINI_API_KEY",
            "/v1beta/openai/models",
            "Authorization",
        ),
        ("https://router.huggingface.co", "HF_TOKEN", "/v1/models", "Authorization"),
    ],
)
def test_a_hosted_api_needs_only_its_host(monkeypatch, url, variable, route, header):
    monkeypatch.setenv(variable, KEY)

    address = find_address(url)

    assert (address.url("models"), KEY in address.headers[header]) == (url + route, True)


def test_both_forms_of_an_azure_address_work():
    host = "https://acme.openai.azure.com"
    dated = f"{host}/openai/deployments/tuned/chat/completions?api-version=2024-10-21"

    assert find_address(dated, "MY_KEY").url("chat/completions") == dated
    assert find_address(host, "MY_KEY").url("models") == f"{host}/openai/v1/models"
    assert find_address(host, "MY_KEY").headers == {"api-key": KEY}
    assert find_address(host).headers == {}


def test_mistral_on_vllm(serve, sample):
    refusal = "chat_template is not supported for Mistral tokenizers."
    server = serve(
        "vllm", reply=lambda b: error(400, refusal) if "chat_template_kwargs" in b else None
    )

    run = sample(server.url)

    assert (run.finished, run.record.deviations, run.record.sent["top_k"]) == (True, (), -1)
    assert "reasoning_effort" not in server.bodies[-1]


def test_anthropic(serve, sample):
    def both(body):
        refusal = "`temperature` and `top_p` cannot both be specified for this model."
        return error(400, refusal) if {"temperature", "top_p"} <= set(body) else None

    listing = {"type": "model", "display_name": "Claude", "created_at": "2025-10-01"}
    server = serve(
        models=("claude-haiku-20251001",), listing=listing, reply=both, gate=wanting("x-api-key")
    )

    run = sample(server.url, model="claude-haiku", api_key_env="MY_KEY")

    assert (run.finished, run.record.backend, run.record.sent["top_p"]) == (True, "anthropic", 0.9)


@pytest.mark.parametrize("has_total", [True, False])
def test_geminis_hidden_thinking_leaves_no_stubs(serve, sample, has_total):
    def thinker(body):
        """It thinks for 96 tokens, or for all but two, and answers in ten."""
        if unknown := {"top_k", "seed"} & set(body):
            message = f'Invalid JSON payload received. Unknown name "{min(unknown)}"'
            return web.json_response([{"error": {"code": 400, "message": message}}], status=400)
        thought = min(96, body["max_tokens"] - 2)
        words = [content_hash(body["messages"]), *["wind"] * 9]
        said = words[: body["max_tokens"] - thought]
        reply = completion(" ".join(said), "stop" if said == words else "length", len(said))
        reply["usage"] |= {"total_tokens": 20 + thought + len(said)} if has_total else {}
        return reply

    server = serve(models=("models/gemini",), listing={"owned_by": "google"}, reply=thinker)

    run = sample(server.url, model="gemini")

    assert {(len(each.text.split()), each.finish) for each in run.answers} == {(10, "stop")}
    assert run.record.backend == "gemini"
    assert "Reasoning could not be switched off" in run.record.deviations[0]


def test_an_azure_deployment(serve, sample):
    server = serve(gate=wanting("api-key"))
    server.routes = {"/openai/deployments/tuned/models": {"data": [{"id": "gpt"}]}}
    url = f"{server.url}/openai/deployments/tuned/chat/completions?api-version=2024-10-21"

    run = sample(url, api_key_env="MY_KEY")

    assert (run.finished, run.record.backend, run.record.model) == (True, "azure", "tuned")
    assert {path for path, _ in server.posts} == {"/openai/deployments/tuned/chat/completions"}


def test_hugging_faces_router_takes_a_provider_after_the_name(serve, sample):
    offers = [{"provider": "acme", "pricing": {"input": 1, "output": 2}}]
    server = serve(listing={"providers": [*offers, {"provider": "unpriced"}]})
    for name in (MODEL, f"{MODEL}:unpriced"):
        with pytest.raises(HarnessError, match="publishes no price"):
            sample(server.url, model=name, max_cost=1)

    run = sample(server.url, model=f"{MODEL}:acme", max_cost=1)

    assert (run.finished, run.record.backend) == (True, "hugging face")
    assert server.bodies[-1]["model"] == f"{MODEL}:acme"


@pytest.mark.parametrize(("message", "refusals"), [("Service Unavailable", 16), ("Scaling up", 25)])
def test_an_endpoint_that_wakes_from_zero_is_waited_for(serve, sample, caplog, message, refusals):
    server = serve("tgi")
    server.gate = lambda _: error(503, message) if len(server.headers) <= refusals else None

    run = sample(server.url)

    assert (run.finished, run.record.backend) == (True, "tgi")
    assert "may be starting up" in caplog.text


def test_lm_studio(serve, sample):
    def unknown_routes(request):
        unknown = web.json_response({"error": f"Unexpected endpoint or method. ({request.path})"})
        return None if request.path.startswith(("/v1/", "/api/v0/")) else unknown

    routes = {"/api/v0/models": {"data": [{"id": MODEL, "quantization": "Q4_K_M"}]}}
    server = serve(gate=unknown_routes, routes=routes)

    run = sample(server.url)

    assert (run.record.backend, run.record.dtype) == ("lm studio", "Q4_K_M")
    assert (server.bodies[-1]["repeat_penalty"], server.bodies[-1]["top_k"]) == (1, 0)
    assert ["min-p" in mark for mark in run.record.deviations] == [True]


def test_a_gateway_that_breaks_without_a_key_is_not_said_to_serve_nothing(serve, sample):
    with pytest.raises(HarnessError, match=r"HTTP 500.*--api-key-env"):
        sample(serve(gate=lambda _: error(500, "Internal server error")).url)


def test_a_gateway_that_wants_its_own_header(serve, sample):
    server = serve(gate=wanting("X-Gateway-Token"))

    with pytest.raises(HarnessError, match="header Authorization; name another with --api-key-h"):
        sample(server.url, api_key_env="MY_KEY")

    assert sample(server.url, api_key_env="MY_KEY", api_key_header="X-Gateway-Token").finished
