"""Where the baseline of a served model runs."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Model, evaluate, load_pack
from harness.collecting import store
from harness.collecting.models import find_source
from harness.collecting.plan import PROTOCOL, make_plan
from harness.core.files import write_record
from harness.runs.folder import locked
from harness.runs.records import BLENDED
from tests.endpoints.fake import MODEL
from tests.tiny import written_run


def test_no_weights_are_fetched_unasked(serve, cli, tiny_pack):
    server = serve()

    result = cli("eval", "--endpoint", server.url, "--pack", tiny_pack, "--baseline", "org/big")

    assert (result.exit_code, server.posts) == (1, [])
    assert "--baseline-endpoint local" in result.stderr


def test_a_served_baseline_is_sampled_once_and_then_found_by_name(serve, cli, tiny_pack, caplog):
    tuned, base = serve("vllm"), serve("tgi", models=("org/model",), template=False)
    command = ["eval", "--endpoint", tuned.url, "--pack", tiny_pack, "--json"]

    first = json.loads(cli(*command, "--baseline-endpoint", base.url).stdout)
    again = json.loads(cli(*command, "--baseline", "org/model").stdout)

    assert (first["model"], first["baseline"]["models"]) == (MODEL, ["org/model"])
    assert first == again
    assert "The baseline is the run in runs/tiny/model-" in caplog.text
    assert [path for path, _ in base.posts] == ["/generate"] * (4 + 24)


def test_a_name_that_several_stored_runs_share_is_never_guessed_at(serve, cli, tiny_pack):
    for revision, style in (("aaa1", "base"), ("bbb2", "base"), ("bbb2", "chat")):
        folder, pack = Path(f"runs/tiny/{revision}-{style}"), load_pack(tiny_pack)
        written_run(folder, pack, "org/old", lambda *_: "", revision=revision, style=style)
    command = ["eval", "--endpoint", serve().url, "--pack", tiny_pack, "--baseline", "org/old"]

    def planned(*words):
        return cli(*command, "--dry-run", *words).output

    assert "could be any of runs/tiny/aaa1-base, runs/tiny/bbb2-base" in planned()
    assert "reused from runs/tiny/bbb2-chat" in planned("--baseline-style", "chat")
    assert "reused from runs/tiny/aaa1-base" in planned("--baseline-revision", "aaa")
    assert "no finished run" in planned("--baseline-revision", "ccc")


def test_the_second_of_two_evaluations_waits_for_their_baseline(
    serve, tiny_pack, monkeypatch, caplog
):
    monkeypatch.setattr(store, "WAIT_SECONDS", 0.02)

    def held_up(_):
        deadline = time.monotonic() + 30
        while "Waiting for" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)

    models, base = serve("vllm", models=("a", "b")), serve("ollama", reply=held_up)

    def evaluated(name):
        model, baseline = Model(model=name, endpoint=models.url), Model(endpoint=base.url)
        return evaluate(model, pack=tiny_pack, baseline=baseline).baselines[0].run

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(evaluated, "ab")

    assert (first, len(base.posts)) == (second, 4 + 24)
    assert "Waiting for the process that is sampling runs/tiny/" in caplog.text


def test_a_finished_baseline_is_not_waited_for(serve, tiny_pack):
    base = Model(endpoint=serve("vllm").url)
    folder = evaluate(base, pack=tiny_pack).reading.run.folder

    with locked(folder):
        scored = evaluate(Model(endpoint=serve().url), pack=tiny_pack, baseline=base)

    assert scored.baselines[0].run.folder == folder


@pytest.mark.parametrize("fault", [{"deviations": (BLENDED,)}, {"backend": "tgi"}])
def test_a_spoilt_run_is_never_picked_as_a_baseline(tiny_pack, fault):
    pack, served = load_pack(tiny_pack), {"endpoint": "http://localhost:1/v1"}
    tuned = written_run(Path("runs/tiny/new"), pack, "new", lambda *_: "", base="org/old", **served)
    written_run(Path("runs/tiny/spoilt"), pack, "org/old", lambda *_: "", **served, **fault)
    sound = written_run(Path("runs/tiny/sound"), pack, "org/old", lambda *_: "", **served)

    assert store.base_run(tuned, pack) == sound
    assert store.find_baseline("org/old", pack, tuned.record, None) == sound


def test_a_baseline_taken_on_trust_is_the_servers_latest_run(serve, tiny_pack):
    pack, source = load_pack(tiny_pack), find_source(Model(endpoint=serve().url, same_model=True))
    plan = make_plan(source.origin, pack, PROTOCOL)
    for age, name in enumerate(("run", "run-2")):
        run = written_run(Path("runs/tiny", name), pack, MODEL, lambda *_: "")
        write_record(run.folder / "run.json", run.record.model_copy(update=dict(plan.setup)))
        os.utime(run.folder / "run.json", (age, age))

    assert store.run_of(source, plan, pack).folder.name == "run-2"
