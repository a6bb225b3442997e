"""TGI restarts its generators whenever a request joins a batch. No run may show it."""

import numpy as np
import pytest

from benchmarks.tgi_restarts import PROMPT, sampled, staggered
from benchmarks.tgi_stand_in import Generation, stand_in, undisturbed
from harness import HarnessError
from harness.core.files import write_record
from harness.endpoints.servers.tgi import Tgi
from tests.endpoints.fake import completion, sentence

REQUESTS = staggered(8, 10)


def flat(*_):
    return np.full(1000, 0.001)


OWN = [undisturbed(flat, PROMPT, each.seed, each.max_new_tokens) for each in REQUESTS]


def test_every_answer_is_the_models_own_whatever_concurrency_is_asked(monkeypatch):
    with stand_in(flat) as server:
        assert (sampled(server.url, REQUESTS, 8), server.joins) == (OWN, 0)
        monkeypatch.setattr(Tgi, "joins_metric", None)
        assert sampled(server.url, REQUESTS, 8) != OWN


def test_an_answer_that_someone_elses_request_disturbed_is_asked_again():
    strangers = [Generation("Another client's", 0, 1) for _ in range(3)]

    def busy(prompt, tokens):
        if prompt == PROMPT and len(tokens) == 2 + len(strangers) and strangers:
            server.waiting.put(strangers.pop())
        return flat()

    with stand_in(busy) as server:
        assert (sampled(server.url, REQUESTS, 8), server.joins) == (OWN, 3)


def test_a_server_that_is_never_left_alone_is_refused():
    strangers = []

    def busy(prompt, tokens):
        """Each attempt is joined one token later than the last."""
        if prompt != "Another client's":
            if not tokens:
                strangers.append(Generation("Another client's", 0, 1))
            if len(tokens) == len(strangers):
                server.waiting.put(strangers[-1])
        return flat()

    with stand_in(busy) as server, pytest.raises(HarnessError, match="keep joining ours"):
        sampled(server.url, REQUESTS, 8)


def test_tgi_is_noticed_behind_a_gateway(serve, sample):
    def passed_on(body):
        others.append(server.in_flight)
        return completion(sentence(body["seed"])) | {"system_fingerprint": "3.3.7-sha-db931fc"}

    others, server = [], serve(reply=passed_on, latency=0.002)

    assert (sample(server.url).record.sent["one_at_a_time"], max(others)) == (True, 0)


def test_answers_that_were_sampled_many_at_once_are_not_reused(serve, sample, folder):
    server = serve("tgi")
    record = sample(server.url).record
    del record.sent["one_at_a_time"]
    write_record(folder / "run.json", record)

    with pytest.raises(HarnessError, match="many at once"):
        sample(server.url)
