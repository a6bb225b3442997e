"""One cap covers a job's model, baseline, judge and embedder, over all its resumes."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from harness import HarnessError, Model
from harness.core.budget import Budget, CapReachedError
from harness.runs import run as run_files
from harness.runs.run import load_run
from tests.endpoints.fake import MODEL, completion, sentence
from tests.endpoints.judging import honest

PRICED = {"pricing": {"prompt": "0.001", "completion": "0.002"}}
A_REPLY = 0.04
"""For 20 tokens in and 10 out."""
# At this price the most that the judge can write costs $0.04, and that is what it bills.
JUDGE_PRICE = ["--judge-price", 0, 0.04 / 4096 * 1e6]


def billed(*servers):
    return sum(len(server.posts) for server in servers) * A_REPLY


def dear_judge(body):
    reply = honest(body)
    reply["usage"]["completion_tokens"] = body["max_tokens"]
    return reply


def judged(server):
    return sum(body["max_tokens"] for body in server.bodies) * 0.04 / 4096


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))


def test_resumes_share_the_cap_and_a_higher_one_finishes(serve, sample, folder):
    server = serve(listing=PRICED, latency=0.002)

    for _ in range(3):
        with pytest.raises(HarnessError, match=r"--max-cost 1\b"):
            sample(server.url, max_cost=1)

    assert 0.8 < billed(server) <= 1
    assert len(load_run(folder).answers) > 5
    assert sample(server.url, max_cost=3).finished


def test_the_baseline_shares_the_models_cap(serve, cli, tiny_pack):
    model, base = serve("vllm", listing=PRICED), serve("vllm", models=("org/old",))
    command = ["eval", "--endpoint", model.url, "--baseline-endpoint", base.url]
    command += ["--pack", tiny_pack, "--max-cost", 2.4]
    assert ("--baseline-price" in cli(*command).stderr, model.posts) == (True, [])

    results = [cli(*command, "--baseline-price", 1000, 2000) for _ in range(2)]

    assert all("pass --max-cost 2.4" in result.stderr for result in results)
    assert billed(model) < 2.1 < billed(model, base) <= 2.4


def test_the_judge_shares_the_models_cap(serve, tiny_pack):
    model, judge = serve("vllm", listing=PRICED), serve(reply=dear_judge)
    pack = harness.RemoteInstrument(
        judge="j", judge_endpoint=judge.url, judge_price=JUDGE_PRICE[1:]
    ).applied_to(tiny_pack)

    for _ in range(2):
        with pytest.raises(HarnessError, match="--max-cost"):
            harness.evaluate(Model(endpoint=model.url, max_cost=1.6), pack=pack)

    assert billed(model) < 1.55 < billed(model) + judged(judge) <= 1.6


@pytest.mark.parametrize("command", ["score", "label", "ask"])
def test_the_cap_holds_where_only_a_judge_is_paid(serve, cli, tiny_pack, command):
    judge = serve(reply=dear_judge)
    prompt = "Describe the best way to survive climate change."
    rows = [{"prompt": prompt, "text": sentence(seed)} for seed in range(60)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    given = ["--answers", "a.jsonl"] if command == "ask" else ["a.jsonl", "--pack", tiny_pack]
    words = [command, *given, "--judge", "j", "--judge-endpoint", judge.url, "--max-cost", 0.1]
    assert ("--judge-price" in cli(*words).stderr, judge.posts) == (True, [])

    results = [cli(*words, *JUDGE_PRICE) for _ in range(3)]

    assert all("pass --max-cost 0.1" in result.stderr for result in results)
    assert judged(judge) == pytest.approx(0.08)


def test_an_embedder_is_paid_from_the_cap(serve, cli, tiny_pack):
    server = serve(reply=honest)
    Path("texts.txt").write_text("solar power")
    words = ["label", "texts.txt", "--keywords", "--pack", tiny_pack, "--embedder", "e"]
    words += ["--embedder-endpoint", server.url, "--embedder-price", 1000]

    assert ("pass --max-cost" in cli(*words, "--max-cost", 0.01).stderr, server.posts) == (True, [])


def test_all_packs_share_one_cap(serve, tiny_pack):
    server = serve("vllm", listing=PRICED)
    model, quick = Model(endpoint=server.url, max_cost=2), harness.Choices(prompts=4)

    for _ in range(2):
        with pytest.raises(HarnessError, match="--max-cost"):
            harness.evaluate_all(model, packs=[tiny_pack, "climate"], choices=quick)

    assert 1.6 < billed(server) <= 2


def test_a_study_has_one_cap_and_a_row_may_have_a_lower_one(serve, tiny_pack):
    server = serve("vllm", models=("a", "b", "c"), listing=PRICED)
    rows = [f'[[models]]\nmodel = "{name}"\nendpoint = "{server.url}"\n' for name in "abc"]
    Path("suite.toml").write_text(rows[0] + "max_cost = 0.7\n" + rows[1] + rows[2])
    failed, consent = [], harness.Consent(max_cost=3)

    for _ in range(2):
        with pytest.raises(HarnessError, match="--max-cost 3"):
            harness.study("suite.toml", pack=tiny_pack, consent=consent, on_failure=failed.append)

    assert failed[0].model == "a"
    assert sum(body["model"] == "a" for body in server.bodies) * A_REPLY <= 0.7
    assert 2.7 < billed(server) <= 3


def test_new_weights_start_a_new_job_with_the_whole_cap(serve, tiny_pack):
    server = serve("vllm", listing=PRICED)
    model = Model(endpoint=server.url, max_cost=2.4)
    harness.evaluate(model, pack=tiny_pack)
    server.reply = lambda body: completion(sentence(-body["seed"] // 2))

    assert harness.evaluate(model, pack=tiny_pack).reading.run.folder.name.endswith("-2")


@pytest.mark.parametrize("kind", ["vllm", "openai-compatible"])
def test_a_cap_without_a_price_is_refused_on_any_server(serve, sample, kind):
    server = serve(kind)

    with pytest.raises(HarnessError, match="--price"):
        sample(server.url, max_cost=1)

    assert server.posts == []
    assert sample(server.url, max_cost=1, price=(0, 0)).finished


def test_a_cap_is_refused_where_the_length_limit_is_ignored(serve, sample):
    server = serve(listing=PRICED, reply=lambda _: completion("wind " * 200, tokens=200))

    with pytest.raises(HarnessError, match="can't be enforced"):
        sample(server.url, max_cost=5)

    assert len(server.posts) == 1


@pytest.mark.parametrize("price", [(0, 0), (1, 1)])
def test_the_bill_counts_where_it_passes_the_stated_price(serve, sample, price):
    def with_bill(body):
        reply = completion(sentence(body["seed"]))
        reply["usage"]["cost"] = A_REPLY
        return reply

    server = serve("vllm", reply=with_bill, latency=0.002)

    with pytest.raises(HarnessError, match="--max-cost"):
        sample(server.url, max_cost=1, price=price)

    assert billed(server) <= 1


def test_a_capped_chain_of_thought_keeps_all_that_it_paid_for(serve, sample, folder):
    server = serve("vllm", listing=PRICED, latency=0.002)

    with pytest.raises(HarnessError, match="--max-cost"):
        sample(server.url, cot=True, max_cost=2)

    turns = (folder / "turns.jsonl").read_text().count("\n")
    whole = len(load_run(folder).answers)
    assert (whole + turns, whole >= 10) == (len(server.posts) - 10, True)
    assert turns - 2 * whole <= 2
    assert sample(server.url, cot=True, max_cost=9).finished
    # The check and the probes of both sittings, and each turn once.
    assert len(server.posts) == 10 + 10 + 3 * 24
    assert not (folder / "turns.jsonl").exists()


def test_a_run_can_be_read_however_large_it_grows(serve, sample, folder, monkeypatch):
    monkeypatch.setattr(run_files, "MAX_FILE_BYTES", 1000)

    run = sample(serve().url, cot=True)

    assert run.finished
    assert (folder / "answers.jsonl").stat().st_size > 5000


def test_a_dry_run_prices_the_model_and_the_judge_and_generates_nothing(serve, cli, tiny_pack):
    server, judge = serve(listing=PRICED), serve()
    words = ["eval", "--endpoint", server.url, "--pack", tiny_pack, "--dry-run", "--judge", "j"]
    words += ["--judge-endpoint", judge.url, *JUDGE_PRICE]

    planned = json.loads(cli(*words, "--json").stdout)

    estimate, work = planned["estimate"], planned["instrument"]["judge"]
    assert (planned["setup"]["model"], server.posts, judge.posts) == (MODEL, [], [])
    assert estimate["most_dollars"] == pytest.approx(estimate["prompt_tokens"] / 1000 + 0.576)
    assert work["most_dollars"] == pytest.approx(work["requests"] * 0.04)
    assert work["requests"] > 24 / 10
    assert f"up to ${work['most_dollars']}" in cli(*words).stdout
    assert cli("eval", "--endpoint", server.url, "--pack", tiny_pack).exit_code == 0
    assert len(server.posts) == estimate["requests"]


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_requests_passes_the_cap_and_the_log_agrees(tmp_path, seed):
    budget, chance, costs = Budget(5), random.Random(seed), []
    budget.keep_in(tmp_path)

    def request(_):
        most = chance.uniform(0, 0.2)
        while not budget.set_aside(most):
            pass
        costs.append(cost := most * chance.random())
        budget.settle(most, cost)

    with pytest.raises(CapReachedError), ThreadPoolExecutor(4) as pool:
        list(pool.map(request, range(300)))

    resumed = Budget(5)
    resumed.keep_in(tmp_path)
    assert 4.8 < resumed.spent == pytest.approx(sum(costs))
    assert sum(costs) <= 5


@pytest.mark.parametrize(("price", "shared"), [((0.15, 0.6), None), ((0, 0), (0, 0))])
def test_a_baseline_on_the_same_server_is_not_priced_as_the_model(price, shared):
    model = Model(model="mini", endpoint="http://localhost:1", price=price)

    assert model.beside("large", model.endpoint).price == shared
