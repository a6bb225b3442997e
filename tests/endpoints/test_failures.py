"""Failed requests are retried or stop the run, and are never stored."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from aiohttp import web

from harness.collecting.plan import Choices, make_plan
from harness.core.errors import HarnessError
from harness.endpoints import client
from harness.endpoints.failures import retry_after
from harness.packs.pack import load_pack
from harness.runs.records import Origin
from harness.runs.run import load_run
from tests.endpoints.fake import AFTER, BEFORE, FAULTS, MODEL, completion, error, sentence


def test_a_run_ends_with_exactly_3200_answers_when_30_percent_of_requests_fail(
    serve, sample, impatient
):
    server = serve("vllm", failing=0.3)

    run = sample(server.url, pack="climate")

    plan = make_plan(Origin(model=MODEL, backend=""), load_pack("climate"), Choices())
    assert len(plan.keys) == 3200
    assert {answer.key: answer.text for answer in run.answers} == {
        key: sentence(plan.request(key).seed) for key in plan.keys
    }
    assert (run.record.backend, set(server.faults)) == ("vllm", set(FAULTS))
    assert len(server.faults) > 1200


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (lambda: error(401, "Incorrect API key"), "HTTP 401: Incorrect API key"),
        (lambda: error(429, "No credit", type="insufficient_quota"), "quota or credit is spent"),
        (lambda: error(200, "Pay up", code=402), "quota or credit is spent"),
        (lambda: error(429, "Daily limit", {"Retry-After": "7200"}), "a wait of 7200 s"),
        (lambda: web.json_response({}, headers={"X-OpenRouter-Cache-Status": "HIT"}), "cache"),
    ],
)
def test_what_cannot_succeed_stops_at_once_and_resumes(serve, sample, folder, failure, message):
    server = serve(reply=lambda _: failure() if len(server.posts) > BEFORE + 10 else None)

    with pytest.raises(HarnessError, match=message):
        sample(server.url, concurrency=1)

    assert (len(server.posts), len(load_run(folder).answers)) == (BEFORE + 11, 10)
    server.reply = None
    assert len({answer.text for answer in sample(server.url).answers}) == 24
    assert len(server.posts) == BEFORE + 11 + (BEFORE - 3) + 14 + AFTER


@pytest.mark.parametrize(
    "broken",
    [
        lambda: error(500, "Broken"),
        lambda: {"choices": []},
        lambda: completion("", None),
        lambda: completion("Half an ans", "error"),
    ],
)
def test_retries_are_bounded_and_store_nothing(serve, sample, folder, broken):
    server = serve(reply=lambda _: broken() if len(server.posts) > BEFORE else None)

    with pytest.raises(HarnessError, match="same command resumes"):
        sample(server.url, concurrency=1)

    assert (len(server.posts), list(folder.iterdir())) == (BEFORE + client.ATTEMPTS, [])


def test_empty_and_filtered_answers_are_kept_and_not_asked_again(serve, sample):
    replies = {BEFORE + 1: completion(""), BEFORE + 2: completion(None, "content_filter")}
    server = serve(reply=lambda _: replies.get(len(server.posts)))

    run = sample(server.url, concurrency=1)

    assert [(each.text, each.finish) for each in run.answers[:2]] == [
        ("", "stop"),
        ("", "filtered"),
    ]
    assert len(server.posts) == BEFORE + 24 + AFTER


def test_retry_after_is_waited_for(serve, sample, monkeypatch):
    waits, sleep = [], client.asyncio.sleep
    monkeypatch.setattr(client.asyncio, "sleep", lambda wait: waits.append(wait) or sleep(0))
    slow_down = {"Retry-After": "40"}
    server = serve(reply=lambda _: error(429, "", slow_down) if len(server.posts) == 1 else None)

    assert sample(server.url).finished
    assert 40 < max(waits) < 41


def test_retry_after_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)

    assert retry_after({"Retry-After": date}) == pytest.approx(86_400, rel=0.01)
    assert retry_after({"Retry-After": "soon"}) is None


def test_concurrency_backs_off_to_what_the_server_takes(serve, sample):
    server = serve(slots=4, latency=0.02)

    run = sample(server.url, samples=100, concurrency=64)

    assert run.finished
    assert server.turned_away < len(run.answers)


def test_an_address_where_nothing_listens_is_named(serve, sample):
    server = serve()
    server.close()
    server.close = lambda: None

    with pytest.raises(HarnessError, match=f"{server.url}.*Check that the server is up"):
        sample(server.url)
