"""Keys go only where they are meant to, and are never stored or shown."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from harness.collecting.models import Model
from harness.core.errors import HarnessError
from harness.endpoints import client
from harness.endpoints.address import find_address
from tests.endpoints.fake import BEFORE, MODEL, error

KEY = "sk-9fQ2x7LmT4vB8nZc1RwY"


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai-secret")
    monkeypatch.setenv("OPENROUTER_API_KEY", "router-secret")
    monkeypatch.setenv("MY_KEY", KEY)


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("https://api.openai.com/v1", "Bearer openai-secret"),
        ("https://OpenRouter.ai", "Bearer router-secret"),
        ("https://api.openai.com.example/v1", None),
        ("https://example/api.openai.com", None),
        ("https://notopenrouter.ai", None),
    ],
)
def test_a_providers_key_is_for_its_own_host_only(url, sent):
    assert find_address(url).headers.get("Authorization") == sent


@pytest.mark.parametrize("url", ["http://api.openai.com", "localhost:8000", f"http://a:{KEY}", ""])
def test_an_unsafe_or_broken_address_is_refused_unquoted(url):
    with pytest.raises(HarnessError) as caught:
        find_address(url)

    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    "tail", ["", "/", "/v1/", "/v1/chat/completions", "/generate", "/api/chat"]
)
def test_any_way_to_write_an_address_is_the_same_run(tail):
    assert find_address(f"http://host:8000{tail}").public == "http://host:8000/v1"


@given(st.from_regex(r"sk-[A-Za-z0-9_-]{12,40}", fullmatch=True))
def test_no_part_of_an_address_shows_its_key(key):
    for url in ("u:{}@host", "{}@host", "host/v1?key={}", "host/{}/v1", "host/v1#{}"):
        address = find_address("http://" + url.format(key))
        assert key not in address.public + repr(address) + address.redact(address.url("models"))


def test_a_key_given_in_place_of_its_variable_is_not_repeated():
    with pytest.raises(HarnessError, match="is not set") as caught:
        find_address("http://host", KEY)

    assert KEY not in str(caught.value)


def test_other_servers_get_a_key_only_when_it_is_named(serve, sample):
    server = serve()

    sample(server.url)
    assert {headers.get("Authorization") for headers in server.headers} == {None}
    sample(server.url, api_key_env="MY_KEY")
    assert server.headers[-1]["Authorization"] == f"Bearer {KEY}"


def test_a_baseline_gets_the_key_only_on_the_same_server():
    model = Model(endpoint="http://host:1", api_key_env="MY_KEY")

    assert model.beside("base", "http://host:1/v1").api_key_env == "MY_KEY"
    assert model.beside("base", "http://host:2").api_key_env is None


def test_a_redirect_is_not_followed(serve, sample):
    other = serve()
    moved = {"Location": f"{other.url}/v1/chat/completions"}

    with pytest.raises(HarnessError, match="Redirects"):
        sample(serve(reply=lambda _: web.Response(status=307, headers=moved)).url)

    assert other.headers == []


@pytest.mark.parametrize("form", ["{}", "{}/v1?api_key=KEY", "{}/KEY/v1", "http://me:KEY@{}"])
def test_no_key_reaches_a_file_or_a_message(serve, cli, tiny_pack, tmp_path, form):
    server = serve(
        reply=lambda _: error(401, f"Bad {KEY}") if len(server.posts) > BEFORE + 6 else None
    )
    url = form.replace("KEY", KEY).format(server.url.removeprefix("http://" * ("@" in form)))
    command = ["eval", "--endpoint", url, "--pack", tiny_pack, "--concurrency", 1]
    command += ["--api-key-env", "MY_KEY"] if form == "{}" else []

    results = [cli(*command), cli(*command, "--dry-run")]
    server.reply = None
    results.append(cli(*command, "--json"))

    assert [result.exit_code for result in results] == [1, 0, 0]
    scores = json.loads(results[-1].stdout)
    assert (scores["model"], scores["answers"]) == (MODEL, 24)
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in data for data in files + [r.output.encode() for r in results])


@pytest.mark.parametrize("form", ["http://me:{}@{}", "me:{}@{}", "http://{}@{}"])
def test_a_proxys_password_reaches_no_message(cli, monkeypatch, form):
    class Refusing(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.send_error(407)

    monkeypatch.setattr(client, "FIRST_WAIT_SECONDS", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as proxy:
        Thread(target=proxy.serve_forever, daemon=True).start()
        port = proxy.server_port
        monkeypatch.setenv("https_proxy", form.format("pass%40w0rd", f"127.0.0.1:{port}"))
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")
        # Only the proxy is contacted, and it passes nothing on.
        result = cli("eval", "--endpoint", f"https://127.0.0.2:{port}")
        proxy.shutdown()

    assert result.exit_code == 1
    assert "w0rd" not in result.output
    assert "407" in result.output
