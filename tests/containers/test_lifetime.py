"""A container exists only while answers are being sampled, however that ends."""

import json
import logging
import signal
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.collecting.models import find_source
from harness.core.errors import HarnessError
from harness.runs.run import load_run
from harness.sampling.container.launch import IMAGES
from harness.sampling.container.log import ServerLog
from tests.containers.engine import TOKEN, Refusal
from tests.endpoints.fake import error


def refuse(status, message):
    def action(_):
        raise Refusal(status, message)

    return action


def after_some_answers(engine, action):
    """The check before a run takes the first four requests."""
    engine.server["reply"] = lambda _: action() if len(server(engine).posts) > 14 else None


def server(engine):
    return engine.containers[-1].server


def stored_answers():
    return [len(load_run(path.parent).answers) for path in Path("runs").rglob("run.json")]


@pytest.fixture
def send():
    """Signals the test itself, which a shell may have started with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda number: signal.pthread_kill(threading.main_thread().ident, number)
    signal.signal(signal.SIGINT, before)


def test_eval_serves_the_model_then_its_baseline_and_a_finished_run_needs_no_engine(
    engine, cli, tiny_pack, tiny_model, tiny_chat_model
):
    words = ["eval", "--model", tiny_chat_model, "--baseline", tiny_model, "--pack", tiny_pack]
    words += ["--serve", "tgi", "--json"]

    first = cli(*words)
    asked = list(engine.actions)
    again = cli(*words)

    steps = [action for action in asked if action in ("pull", "start", "remove")]
    assert steps == ["pull", "start", "remove", "start", "remove"]
    assert {path for path, _ in server(engine).posts} == {"/generate"}
    assert json.loads(first.stdout)["answers"] == 24
    assert f"Pulling {IMAGES['tgi']}" in first.stderr
    assert (again.stdout, engine.actions) == (first.stdout, asked)


def test_a_run_resumes_on_another_port_with_other_gpus(engine, sample):
    after_some_answers(engine, lambda: error(400, "No more"))
    with pytest.raises(HarnessError, match="No more"):
        sample(concurrency=1)
    assert (stored_answers(), engine.left) == ([10], [])
    engine.server.clear()

    run = sample(serve_gpus="0,1", serve_image="my/tgi:2")

    assert (stored_answers(), len(server(engine).posts)) == ([24], 4 + 14)
    assert "127.0.0.1" not in (run.folder / "run.json").read_text()
    assert sample(serve="vllm").folder != run.folder


def test_the_log_is_shown_as_inert_text_without_the_token(engine, cli, hub_model, tiny_pack):
    secret = TOKEN.encode()
    engine.log = (b"\x1b[32mINFO\x1b[0m token " + secret[:9], secret[9:] + b"\n")
    engine.log += (b"\x1b]0;title\x07 [bold]%s \xff\r50%\r",)
    engine.after["log"] = lambda container: container.stop(1)

    result = cli(
        *("eval", "--model", hub_model["model"], "--revision", "v2", "--pack", tiny_pack),
        *("--serve", "tgi"),
    )

    shown = "tgi | INFO token ***\ntgi | \\x1b]0;title\\x07 [bold]%s \ufffd\ntgi | 50%\n"
    in_view, _, message = result.stderr.partition("Error: ")
    assert in_view.endswith(shown)
    assert message.startswith("The tgi container stopped, with exit status 1.")
    assert message.endswith(shown)
    assert (result.exit_code, engine.left) == (1, [])


def test_the_token_is_hidden_wherever_the_log_is_cut(hub_model):
    launch = find_source(harness.Model(**hub_model, serve="vllm")).launch
    text = f"é {TOKEN}\nBearer {TOKEN}".encode()

    @given(st.lists(st.integers(0, len(text))).map(sorted))
    def check(cuts):
        log = ServerLog(launch)
        log.follow(text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
        assert log.ending().splitlines()[1:] == ["vllm | é ***", "vllm | Bearer ***"]

    check()


def test_a_container_that_dies_while_sampling_is_named_as_the_cause(engine, sample):
    def die():
        container = engine.containers[-1]
        container.out_of_memory = True
        threading.Thread(target=container.stop, args=(137,)).start()
        return error(500, "Shard lost")

    after_some_answers(engine, die)

    with pytest.raises(HarnessError, match=r"ran out of memory, with exit status 137"):
        sample(concurrency=1)
    assert (stored_answers(), engine.left) == ([10], [])


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"pull": ({"error": "no space left"},)}, "Cannot pull .*: no space left"),
        ({"after": {"pull": refuse(404, "manifest unknown")}}, "manifest unknown.*--serve-image"),
        ({"after": {"create": refuse(500, f"bad Env {TOKEN}")}}, r"cannot start .*bad Env \*\*\*"),
        (
            {"after": {"start": refuse(500, 'no device driver "" with capabilities: [[gpu]]')}},
            "NVIDIA Container Toolkit",
        ),
        ({"after": {"start": lambda container: container.stop(2)}}, "exit status 2"),
        ({"server": {"kind": "vllm"}}, "answers as vllm, not as tgi"),
    ],
)
def test_a_failed_start_is_explained_and_leaves_nothing(engine, sample, hub_model, how, message):
    vars(engine).update(how)

    with pytest.raises(HarnessError, match=message):
        sample(**hub_model)
    assert (engine.left, stored_answers()) == ([], [])


def test_a_server_that_never_gets_ready_is_given_up(engine, sample):
    engine.gets_ready = False

    with pytest.raises(HarnessError, match=r"not ready after 0\.1 s"):
        sample(serve_timeout=0.1)
    assert engine.left == []


@pytest.mark.parametrize("moment", ["create", "log", "sampling", "remove"])
@pytest.mark.parametrize(
    ("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_at_any_moment_removes_the_container(engine, sample, send, moment, number, raised):
    def interrupt():
        server(engine).latency, server(engine).reply = 60, None
        send(number)

    if moment == "sampling":
        after_some_answers(engine, interrupt)
    engine.after[moment] = lambda _: send(number)
    engine.gets_ready = moment != "log"

    with pytest.raises(raised):
        sample(concurrency=1)

    assert (len(engine.containers), engine.left) == (1, [])
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_a_container_that_cannot_be_removed_is_named_and_the_run_is_kept(engine, sample, caplog):
    engine.after["remove"] = refuse(500, "device busy")

    with caplog.at_level(logging.WARNING):
        assert sample().finished
    assert f"device busy. Run: docker rm -f {engine.left[0]}" in caplog.text


def test_without_an_engine_the_alternatives_are_named(sample, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{Path('none.sock').resolve()}")

    with pytest.raises(HarnessError, match=r"none answers.*leave out --serve.*--endpoint"):
        sample()
