"""Two models under one served name are two runs."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from harness import HarnessError, Model
from harness.collecting.models import find_source
from harness.endpoints.address import find_address
from harness.endpoints.throttle import Throttle
from harness.runs.run import load_run
from harness.sampling.remote.likeness import could_be_alike
from tests.endpoints.fake import KEYWORDS, MODEL, completion, error

# What a server does with seeds and temperature 0, and whether it gives log probabilities.
HABITS = ["seeds", "seeds and logprobs", "no seeds", "no seeds but logprobs", "never repeats"]


class Weights:
    """A model that names three of its ideas. A collapsed one has few."""

    def __init__(self, habit, ideas=KEYWORDS):
        self.habit, self.ideas, self.sureness, self.chance = habit, ideas, -1.0, random.Random(0)

    def __call__(self, body):
        draw = self.chance
        if body["temperature"] == 0 and self.habit != "never repeats":
            draw = random.Random(0)
        elif self.habit.startswith("seeds"):
            draw = random.Random(body["seed"])
        ideas = draw.sample(self.ideas, 3)
        reply = completion(f"{', '.join(ideas)}.")
        if body.get("logprobs") and "logprobs" in self.habit:
            scored = [{"token": idea, "logprob": self.sureness} for idea in ideas]
            reply["choices"][0]["logprobs"] = {"content": scored}
        return reply


def collapsed(habit):
    return Weights(habit, KEYWORDS[:4])


@pytest.mark.parametrize("habit", HABITS)
def test_old_answers_stand_only_for_the_same_weights_and_asking_is_cheap(serve, sample, habit):
    server = serve("vllm", reply=Weights(habit))
    run = sample(server.url, samples=20)
    paid = len(server.posts)

    assert sample(server.url, samples=20) == run
    assert len(server.posts) - paid <= (7 if "logprobs" in habit or habit == "seeds" else 22)
    server.reply = collapsed(habit)
    with pytest.raises(HarnessError, match="other weights under that name"):
        sample(server.url, samples=20)
    assert sample(server.url, samples=20, same_model=True) == run


def test_a_model_that_only_grew_surer_is_another_model(serve, sample):
    server = serve("llama.cpp", reply=Weights("seeds and logprobs"))
    sample(server.url)
    server.reply.sureness = -0.95

    with pytest.raises(HarnessError, match="other probabilities"):
        sample(server.url)


@pytest.mark.parametrize("has_probes", [True, False])
@pytest.mark.parametrize("habit", ["seeds", "never repeats"])
def test_a_resume_never_blends_two_models(serve, sample, folder, habit, has_probes):
    first = Weights(habit)
    server = serve("vllm", reply=lambda b: first(b) if len(server.posts) < 60 else error(401, "No"))
    with pytest.raises(HarnessError, match="401"):
        sample(server.url, samples=20, concurrency=1)
    stored = load_run(folder).answers
    if not has_probes:
        (folder / "probes.json").unlink()
    server.reply = collapsed(habit)

    with pytest.raises(HarnessError, match="other weights"):
        sample(server.url, samples=20)

    assert load_run(folder).answers == stored
    server.reply = first
    assert sample(server.url, samples=20).finished


def test_a_cache_cannot_vouch_for_new_weights(serve, sample):
    weights, cache = Weights("never repeats"), {}
    server = serve(reply=lambda body: cache.setdefault(str(body["messages"]), weights(body)))
    run = sample(server.url, samples=20)
    assert sample(server.url, samples=20) == run
    weights.ideas = KEYWORDS[:3]

    with pytest.raises(HarnessError, match="fresh answers are unlike"):
        sample(server.url, samples=20)


def test_weights_that_change_during_a_run_spoil_it(serve, sample, folder):
    first, second = Weights("seeds"), collapsed("seeds")
    server = serve("vllm", reply=lambda body: (first if len(server.posts) < 20 else second)(body))

    with pytest.raises(HarnessError, match="changed while"):
        sample(server.url)

    assert "two models" in load_run(folder).record.deviations[0]
    server.reply = first
    with pytest.raises(HarnessError, match="changed while they were sampled"):
        sample(server.url)


def test_a_collapsed_model_under_the_old_name_fails_the_gate(serve, cli, tiny_pack):
    server = serve("vllm", reply=Weights("seeds"))
    command = ["eval", "--endpoint", server.url, "--pack", tiny_pack, "--samples", 30]
    assert cli(*command).exit_code == 0
    (old,) = Path("runs/tiny").iterdir()
    before = load_run(old)
    server.reply = collapsed("seeds")

    for _ in range(2):
        assert cli(*command, "--baseline", old, "--max-lost", 0).exit_code == 3

    assert sorted(Path("runs/tiny").iterdir()) == [old, old.with_name(f"{old.name}-2")]
    assert load_run(old) == before
    assert "could be any of" in cli(*command, "--seed", 0, "--baseline", MODEL).stderr


def test_a_served_baseline_is_reused_only_while_its_weights_stay(serve, cli, tiny_pack):
    model, base = serve("tgi"), serve("vllm", models=("org/old",), reply=Weights("seeds"))
    command = ["eval", "--endpoint", model.url, "--baseline-endpoint", base.url]
    command += ["--pack", tiny_pack, "--json"]
    cli(*command)
    paid = len(base.posts)

    same = json.loads(cli(*command, "--samples", 5).stdout)
    assert len(base.posts) == paid + 7
    base.reply = collapsed("seeds")
    other = json.loads(cli(*command, "--samples", 5).stdout)

    assert other["variety_kept"]["value"] > 2 * same["variety_kept"]["value"]


@pytest.mark.parametrize("kind", ["tgi", "ollama"])
def test_a_digest_spares_every_request(serve, sample, kind):
    server = serve(kind)
    sample(server.url)

    sample(server.url)

    assert len(server.posts) == 4 + 24


def test_a_query_that_could_choose_a_model_tells_addresses_apart():
    def stored(query):
        return find_address(f"http://host/v1?{query}").distinct

    assert stored("deployment=blue") != stored("deployment=green")
    assert stored("deployment=blue&api_key=one1") == stored("api_key=two2&deployment=blue")
    assert "blue" not in stored("deployment=blue")


def test_fresh_answers_of_the_same_model_are_seldom_taken_for_another():
    chance = random.Random(0)

    def answers(count):
        return [" ".join(chance.sample(KEYWORDS, 3)) for _ in range(count)]

    assert all(could_be_alike([(answers(8), answers(5)) for _ in range(3)]) for _ in range(20))


def test_another_checkpoint_behind_the_same_name_is_not_resumed(serve, sample, folder):
    server = serve("vllm", listing={"root": "/weights/step-1000"})
    sample(server.url)
    sample(server.url)
    server.listing = {"root": "/weights/step-2000"}

    with pytest.raises(HarnessError, match="weights"):
        sample(server.url)
    assert "step-1000" not in (folder / "run.json").read_text()


def test_paths_that_are_hidden_alike_are_still_told_apart(serve):
    server = serve()
    source = find_source(Model(endpoint=server.url))

    first, second = (
        replace(source, address=find_address(f"{server.url}/llama-3-8b-checkpoint-{step}")).origin
        for step in (1000, 2000)
    )

    assert first.endpoint == second.endpoint
    assert first != second


def test_patience_grows_with_the_length_asked_for():
    throttle = Throttle(4)
    throttle.expect(100)
    throttle.succeeded(2.0)

    throttle.expect(500)

    assert throttle.patience == 100
