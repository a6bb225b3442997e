"""OpenAI's Batch API: `prompts` writes the input, and `score` reads the output."""

import json
from pathlib import Path

import pytest

from harness.core.errors import HarnessError
from harness.importing.answers import import_run
from harness.packs.pack import load_pack
from tests.endpoints.fake import completion, sentence

FORMATS = Path(__file__).parents[3] / "shared/data/formats"
needs_samples = pytest.mark.skipif(not FORMATS.is_dir(), reason="the samples are not here")
FAILED = {"response": {"status_code": 500, "body": {"error": {"message": "Server broke"}}}}


@pytest.fixture
def requests(cli, tiny_pack):
    printed = cli("prompts", "--pack", tiny_pack, "--batch", "gpt-4o-mini").stdout
    return [json.loads(line) for line in printed.splitlines()]


def answered(request):
    body = completion(sentence(request["body"]["seed"])) | {"model": "gpt-4o-mini-2024-07-18"}
    return {"custom_id": request["custom_id"], "response": {"status_code": 200, "body": body}}


def saved(lines, name="output.jsonl"):
    Path(name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Path(name)


def test_the_input_follows_the_protocol_with_a_seed_for_each_answer(requests):
    assert len({line["custom_id"] for line in requests}) == 24
    assert len({line["body"].pop("seed") for line in requests}) == 24
    assert requests[1] == {
        "custom_id": "tiny-1:1",
        "method": "POST",
        "url": "/v1/chat/completions",
        "body": {
            "model": "gpt-4o-mini",
            "messages": [
                {"role": "user", "content": "Describe the best way to survive climate change."}
            ],
            "temperature": 1,
            "top_p": 0.9,
            "max_completion_tokens": 12,
        },
    }


def test_the_output_scores_the_same_in_any_order(requests, cli, tiny_pack):
    lines = [*map(answered, requests)]

    first, second = (
        json.loads(cli("score", path, "--pack", tiny_pack, "--on-protocol", "--json").stdout)
        for path in (saved(lines), saved(lines[::-1], "reversed.jsonl"))
    )

    assert first == second
    assert (first["model"], first["answers"]) == ("gpt-4o-mini-2024-07-18", 24)


def test_a_failed_request_is_reported_and_never_an_empty_answer(requests, tiny_pack):
    lines = [*map(answered, requests)]
    failing = [lines[0], lines[1] | FAILED, *lines[2:]]

    found = import_run(saved(failing), load_pack(tiny_pack))
    retried = import_run(saved([*failing, lines[1]]), load_pack(tiny_pack))

    assert (len(found.answers), len(retried.answers), retried.record.deviations) == (23, 24, ())
    assert "line 2: Server broke" in found.record.deviations[0]


def test_the_input_is_not_taken_for_the_output(requests, tiny_pack):
    with pytest.raises(HarnessError, match="line 1 is a batch's input"):
        import_run(saved(requests), load_pack(tiny_pack))


@needs_samples
def test_real_output_is_read_and_an_unknown_id_is_named(tiny_pack):
    path, pack = FORMATS / "openai_batch_output.jsonl", load_pack(tiny_pack)
    Path("real.jsonl").write_text(path.read_text().replace('"request-', '"tiny-1:'))

    assert [(each.text, each.finish) for each in import_run(Path("real.jsonl"), pack).answers] == [
        ("Hello! How can I assist you today?", "stop"),
        ("Hello! What can I do for you today?", "length"),
    ]
    with pytest.raises(HarnessError, match="line 1: 'request-1' is not a prompt"):
        import_run(path, pack)
