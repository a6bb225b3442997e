"""The check before a run, and what a run records of it."""

import json

import pytest

from harness.core.errors import HarnessError
from harness.packs.pack import load_pack
from harness.scoring.standing import off_protocol_reason
from tests.endpoints.fake import AFTER, BEFORE, completion, error, sentence


def by_prompt(body):
    return completion(sentence(json.dumps(body["messages"])))


def refusing_top_p(body):
    if "max_tokens" in body:
        return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    return error(400, "Unsupported parameter", param="top_p") if "top_p" in body else None


def test_a_server_that_ignores_sampling_is_stopped_with_the_likely_causes(serve, sample, folder):
    server = serve(reply=lambda _: completion("Solar."))

    with pytest.raises(HarnessError, match=r"greedily.*watermark.*cached"):
        sample(server.url)

    assert list(folder.iterdir()) == []
    run = sample(server.url, check=False)
    assert [answer.text for answer in run.answers] == ["Solar."] * 24
    assert "identical answers" in run.record.deviations[0]


def test_a_request_id_does_not_disguise_a_greedy_engine(serve, sample):
    with pytest.raises(HarnessError, match="same answer to every seed"):
        sample(serve("vllm", reply=by_prompt).url)


def test_a_cache_that_ignores_seeds_is_beaten_with_the_request_id(serve, sample):
    server = serve(reply=by_prompt)

    run = sample(server.url, system_prompt="Be bold.")

    assert len({answer.text for answer in run.answers}) == 24
    header, prompt = server.bodies[-1]["messages"][0]["content"].split("\n\n")
    assert (header[:12], prompt) == ("request_id: ", "Be bold.")
    assert "request id" in run.record.deviations[0]


def test_a_refused_setting_is_recorded_and_the_run_can_still_be_ranked(serve, sample, tiny_pack):
    run = sample(serve(reply=refusing_top_p).url)

    assert "top_p" not in run.record.sent
    assert run.record.sent["max_completion_tokens"] == 12
    assert run.record.deviations == (
        "The provider refused top_p 0.9, so its own default was used.",
    )
    assert off_protocol_reason(run, load_pack(tiny_pack)) is None


def test_a_resume_on_other_terms_is_refused(serve, sample):
    server = serve(
        reply=lambda _: error(401, "Expired") if len(server.posts) > BEFORE + 6 else None
    )
    with pytest.raises(HarnessError, match="Expired"):
        sample(server.url, concurrency=1)
    server.reply = refusing_top_p

    with pytest.raises(HarnessError, match=r"top_p was 0\.9 and is now unset"):
        sample(server.url)


@pytest.mark.parametrize("form", ["counted", "field", "tags", "opened by the template"])
def test_reasoning_gets_its_own_budget_and_the_limit_applies_to_the_answer(serve, sample, form):
    def reasoner(body):
        """300 tokens of thought, then 24 of answer, all of five characters."""
        words = [*["hmmm"] * 300, f"{body['seed'] % 10_000:04}", *["wind"] * 23]
        words = words[: body["max_tokens"]]
        trace, text = " ".join(words[:300]), " ".join(words[300:])
        done = {"finish": "stop" if text else "length", "tokens": len(words)}
        closed = f"{trace}</think>{text}" if text else trace
        return {
            "counted": completion(text or None, reasoning_tokens=len(words[:300]), **done),
            "field": completion(text or None, reasoning_content=trace, **done),
            "tags": completion(f"<think>{closed}", **done),
            "opened by the template": completion(closed, **done),
        }[form]

    run = sample(serve(reply=reasoner).url)

    assert {tuple(answer.text.split()[1:]) for answer in run.answers} == {("wind",) * 11}
    assert {(answer.finish, answer.tokens) for answer in run.answers} == {("length", 12)}
    assert "Reasoning could not be switched off" in run.record.deviations[0]


def test_reasoning_that_eats_its_budget_gets_a_diagnosis_and_no_retries(serve, sample):
    server = serve(reply=lambda body: completion(None, "length", body["max_tokens"]))

    with pytest.raises(HarnessError, match="--reasoning-tokens 8192"):
        sample(server.url)

    assert len(server.posts) == 2


def test_a_model_that_never_ends_its_turn_needs_a_style(serve, sample):
    def rambler(body):
        return completion("and so on", "length", body["max_tokens"])

    with pytest.raises(HarnessError, match="--style base or --style chat"):
        sample(serve("vllm", models=("org/Qwen-7B",), reply=rambler).url)


def test_a_chain_of_thought_carries_its_turns_to_the_server(serve, sample):
    server = serve("vllm")

    last = sample(server.url, cot=True, concurrency=1).answers[-1]

    turns = server.bodies[-AFTER - 72 : -AFTER]
    said = [message["content"] for message in turns[-1]["messages"]]
    assert said[1:4] == [last.turns[0], "Make them bolder.", last.turns[1]]
    assert [body["max_tokens"] for body in turns] == [16, 16, 12] * 24


def test_a_server_that_ignores_the_length_limit_gives_a_marked_run(serve, sample):
    def late(body):
        text = f"{body['seed']} {'wind ' * 39}"
        return completion(text, tokens=40) if len(server.posts) == 20 else None

    server = serve("vllm", reply=late)

    run = sample(server.url, concurrency=1)

    assert max(len(answer.text.split()) for answer in run.answers) <= 12
    assert run.record.deviations == (
        "The server ignored the length limit, so its answers were cut to about that length.",
    )
    assert sample(server.url).record == run.record


def test_a_server_with_a_lower_limit_of_its_own_gives_a_marked_run(serve, sample):
    server = serve("vllm", reply=lambda body: completion(f"Try {body['seed']}", "length", 4))

    assert "cut answers off" in sample(server.url).record.deviations[0]


def test_a_server_that_drops_top_k_silently_gives_a_marked_run(serve, sample):
    server = serve(reply=lambda body: completion(sentence(body["seed"])))

    assert sample(server.url).record.deviations == (
        "The server could not be shown to have its top-k off, so rare words may be missing.",
    )
