"""A real two-worker Ray cluster on loopback."""

import json
import os
import shutil
import signal
import socket
import time
from pathlib import Path

import psutil
import pytest

import harness
from harness import Choices, HarnessError
from harness.collecting.collect import collect
from harness.collecting.models import find_source
from harness.collecting.plan import make_plan
from harness.collecting.ray import for_each_model, joined_cluster
from harness.core.budget import current_budget, max_cost
from harness.core.progress import silent
from harness.runs.run import answer_line

pytest.importorskip("ray")


@pytest.fixture(scope="module")
def cluster():
    with harness.on_ray("local", cpus=max(1, os.cpu_count() // 2), gpus=0):
        yield joined_cluster()


def our_workers():
    """Those of the cluster that this process started."""
    children = psutil.Process().children(recursive=True)
    return [child for child in children if "ray::Worker" in "".join(child.cmdline())]


def test_an_address_with_no_cluster_is_refused(cli, tiny_model):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        result = cli("eval", "--model", tiny_model, "--ray", address)

    assert result.exit_code == 1
    assert f"No Ray cluster answers at {address}" in result.stderr


def test_a_local_cluster_keeps_to_loopback_and_has_no_dashboard(cluster):
    children = psutil.Process().children(recursive=True)
    sockets = [each for child in children for each in child.net_connections("tcp")]
    hosts = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}

    assert hosts
    assert hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not any("dashboard.py" in "".join(child.cmdline()) for child in children)


def test_a_job_in_another_thread_plans_for_the_cluster_too(cluster, tiny_model, tiny_pack):
    model = harness.Model(model=str(tiny_model), device="cpu")

    with pytest.raises(HarnessError, match="Ray places the model"):
        for_each_model(lambda each: harness.dry_run(each, pack=tiny_pack), [model], cluster)


def test_a_job_that_fails_does_not_stop_the_next(cluster):
    with pytest.raises(ZeroDivisionError):
        for_each_model(lambda number: 1 / number, [0], cluster)

    assert for_each_model(lambda _: cluster.stopping.is_set(), [0], cluster) == [False]


def test_the_cap_on_spending_holds_in_the_threads_of_a_job_on_a_cluster(cluster):
    with max_cost(2) as budget:
        assert for_each_model(lambda _: current_budget(), [1, 2], cluster) == [budget, budget]


def test_a_killed_worker_changes_no_answer(cluster, tiny_model, tiny_pack, caplog):
    choices, killed = Choices(samples=400), []

    def kill_a_worker(task, done, total):
        if done and not killed:
            for _ in range(600):
                if len(workers := our_workers()) >= 2:
                    break
                time.sleep(0.1)
            killed.extend(workers)
            for worker in workers:
                worker.send_signal(signal.SIGKILL)

    spread = sampled(tiny_model, tiny_pack, choices, "spread", cluster, kill_a_worker)
    alone = sampled(tiny_model, tiny_pack, choices, "alone")

    assert len(killed) >= 2
    assert "worker died" in caplog.text
    assert spread.record.identity() == alone.record.identity()
    assert len(spread.answers) == 1600
    # Rounding differs with the batch, and may flip a rare draw.
    assert len(set(spread.answers) - set(alone.answers)) <= 2


def test_a_run_begun_alone_resumes_on_a_cluster(cluster, tiny_model, tiny_pack):
    whole = sampled(tiny_model, tiny_pack, Choices(), "run")
    Path("run/answers.jsonl").write_bytes(b"".join(map(answer_line, whole.answers[:7])))

    assert sampled(tiny_model, tiny_pack, Choices(), "run", cluster).answers == whole.answers


def sampled(model, pack, choices, folder, cluster=None, progress=silent):
    source = find_source(str(model), cluster)
    Path(folder).mkdir(exist_ok=True)
    plan = make_plan(source.origin, harness.load_pack(pack), choices)
    return collect(source, plan, Path(folder), progress)


def test_a_study_spreads_its_models_and_names_the_one_that_fails(
    cluster, cli, tiny_model, tiny_pack, tmp_path
):
    broken = shutil.copytree(tiny_model, tmp_path / "broken")
    (broken / "model.safetensors").write_bytes(b"torn")
    rows = [f"[[models]]\nmodel = {json.dumps(str(model))}\n" for model in (tiny_model, broken)]
    Path("suite.toml").write_text("".join(rows))

    result = cli("study", "suite.toml", "--pack", tiny_pack, "--ray", "local", "--json")

    study = json.loads(result.stdout)
    assert [model["measures"]["answers"] for model in study["models"]] == [24]
    assert [failure["reason"][:32] for failure in study["failed"]] == [
        "A Ray worker failed: Cannot load"
    ]


def test_a_cluster_that_lacks_the_gpus_says_so(cluster):
    with (
        pytest.raises(HarnessError, match="A worker needs 64 GPUs"),
        harness.on_ray("local", gpus=64),
    ):
        pass


def test_another_machine_is_sent_the_whole_package(monkeypatch):
    from harness.sampling.ray import connection

    given = {}
    monkeypatch.setattr(connection.ray, "init", lambda address, **options: given.update(options))

    connection._join("auto")

    assert given["runtime_env"]["py_modules"] == harness.__path__
