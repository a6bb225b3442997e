"""Ways in which a sampled evaluation gives a believable but wrong number, from end to end."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from harness import load_pack
from harness.scoring.health import measure_health
from harness.scoring.reader import MentionReader
from harness.scoring.standing import decide_standing
from harness.studies.common import on_prompts
from tests.endpoints.conftest import folder as folder
from tests.endpoints.conftest import sample as sample
from tests.endpoints.conftest import serve as serve
from tests.endpoints.fake import AFTER, BEFORE, completion, error, sentence
from tests.endpoints.judging import honest
from tests.report.made_up import USUAL, make_pack, make_run
from tests.sampling.support import sample as sample_locally
from tests.tiny import save_model


def test_a_checkpoints_top_k_does_not_narrow_a_flat_model(tmp_path):
    save_model(tmp_path, initializer_range=1e-4)
    (tmp_path / "generation_config.json").write_text('{"do_sample": true, "top_k": 5}')

    assert len({answer.text for answer in sample_locally(tmp_path, count=400, tokens=1)}) > 100


def test_tgi_is_sent_no_presence_penalty_as_it_takes_zero_for_two(serve, sample):
    server = serve("tgi")

    sample(server.url, style="chat")

    assert {path for path, _ in server.posts} == {"/v1/chat/completions"}
    assert not any("presence_penalty" in body for body in server.bodies)


def test_a_server_that_gives_one_answer_a_request_fills_50_samples_each_with_its_seed(
    serve, sample
):
    server = serve()

    run = sample(server.url, prompts=1, samples=50)

    assert [answer.sample for answer in run.answers] == list(range(50))
    assert len({body["seed"] for body in server.bodies[BEFORE:-AFTER]}) == 50


def test_an_error_inside_http_200_costs_one_retry_and_gives_one_answer(serve, sample):
    oops = error(200, "Oops", code=502)
    server = serve(reply=lambda _: oops if len(server.posts) == BEFORE + 1 else None)

    run = sample(server.url, concurrency=1)

    failed, *asked = server.bodies[BEFORE:-AFTER]
    assert failed == asked[0]
    assert [each.text for each in run.answers] == [sentence(body["seed"]) for body in asked]


def test_a_server_that_ignores_seeds_is_scored_again_without_a_request(
    serve, cli, tiny_pack, monkeypatch
):
    server = serve(reply=lambda _: completion(sentence(os.urandom(4).hex())))
    words = "--pack", tiny_pack, "--json"
    first = json.loads(cli("eval", "--endpoint", server.url, "--out", "run", *words).stdout)
    asked = len(server.posts)
    Path("answers").mkdir()
    for name in ("run.json", "answers.jsonl"):
        shutil.copy(Path("run", name), "answers")
    monkeypatch.setenv("HARNESS_CACHE", "empty")

    scored = cli("score", "answers", *words)
    assert len(server.posts) == asked
    resumed = cli("eval", "--endpoint", server.url, "--out", "run", *words)

    assert json.loads(scored.stdout) == json.loads(resumed.stdout) == first


def test_empty_filtered_and_cut_off_answers_are_counted_and_never_sent_on(serve, cli, tiny_pack):
    replies = [completion(""), completion(" ", "length", 12), completion(None, "content_filter")]
    model = serve("tgi")
    model.reply = lambda _: replies[len(model.posts) % 3] if len(model.posts) > 4 else None
    instrument = serve(reply=honest)
    words = ["--pack", tiny_pack, "--judge", "j", "--embedder", "e", "--json"]
    words += ["--judge-endpoint", instrument.url, "--endpoint", model.url, "--concurrency", 1]

    scores = json.loads(cli("eval", *words).stdout)

    assert (scores["spread"]["mean"], scores["standing"]) == (None, "unranked")
    shares = [scores["health"][name] for name in ("empty", "filtered", "cut_off")]
    assert shares == pytest.approx([2 / 3, 1 / 3, 0])
    assert len(model.posts) == 4 + 24
    embedded = [text for body in instrument.bodies for text in body.get("input", ())]
    assert embedded and all(text.strip() for text in embedded)


def test_a_run_of_60_of_the_64_prompts_says_so_and_is_unranked():
    pack = load_pack("climate")
    whole = MentionReader(pack).read(pack.baselines[0])
    chosen = on_prompts(whole, whole.prompt_ids[:60])
    stopped = replace(chosen, run=replace(chosen.run, record=whole.run.record))

    assert [decide_standing(each, measure_health(each), pack) for each in (chosen, stopped)] == [
        ("unranked", "It has 60 prompts x 50 samples, and a ranked run has 64 x 50."),
        ("unranked", "It is incomplete: 3,000 of 3,200 answers."),
    ]


def test_two_processes_give_identical_intervals_and_reports(cli):
    make_run(Path("run"), make_pack(Path("pack")), "org/tuned", USUAL | {"nuclear": 0.02})
    words = ["score", "run", "--pack", "pack", "--out", "out", "--json"]

    here = cli(*words).stdout
    report = Path("out/report.html").read_bytes()
    other_order = os.environ | {"PYTHONHASHSEED": "4711"}
    there = subprocess.check_output([sys.executable, "-m", "harness", *words], env=other_order)

    assert json.loads(there) == json.loads(here)
    assert json.loads(here)["effective_topics"]["low"] is not None
    assert Path("out/report.html").read_bytes() == report
