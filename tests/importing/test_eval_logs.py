"""Logs that the real lm-eval and Inspect wrote. `eval_tools.py` says how."""

import json
from pathlib import Path

import pytest

from harness import HarnessError, load_pack
from harness.importing.answers import import_run
from tests.importing.support import texts_in

LOGS = Path(__file__).with_name("logs")
PLAIN = {
    "lm_eval": "lm_eval_plain.jsonl",
    "inspect.eval": "inspect_plain.jsonl",
    "inspect.json.gz": "inspect_plain.jsonl",
}
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.parametrize("log", PLAIN)
def test_a_log_gives_the_run_that_its_plain_answers_give(log):
    pack = load_pack("climate")

    run = import_run(LOGS / log, pack)
    plain = import_run(LOGS / PLAIN[log], pack, model=MODEL, style="chat")

    assert len(run.answers) == 12
    assert run.answers == plain.answers
    assert run.record.identity() == plain.record.identity()


@pytest.mark.slow
@pytest.mark.parametrize("log", PLAIN)
def test_a_log_scores_as_its_plain_answers_do(cli, log):
    scores = cli("score", LOGS / log, "--json", "--out", "log").stdout
    plain = cli("score", LOGS / PLAIN[log], "--model", MODEL, "--json", "--out", "plain").stdout

    assert json.loads(scores) == json.loads(plain)


def test_a_log_that_is_cut_short_or_has_no_generations_is_refused():
    pack = load_pack("climate")
    Path("cut.eval").write_bytes((LOGS / "inspect.eval").read_bytes()[:9000])
    sample = json.loads(next(LOGS.glob("lm_eval/samples*")).read_text().splitlines()[0])
    sample["arguments"]["gen_args_0"]["arg_1"] = " a continuation"

    with pytest.raises(HarnessError, match="can't be read as a log of Inspect's"):
        import_run("cut.eval", pack)
    with pytest.raises(HarnessError, match="generate_until"):
        import_run([sample], pack)


def test_an_inspect_answer_with_no_parts_is_an_empty_answer():
    output = {"choices": [{"message": {"content": []}, "stop_reason": "stop"}]}
    sample = {"id": 1, "epoch": 1, "input": "Why?", "output": output}

    assert texts_in([{"eval": {"model": "m"}, "status": "success", "samples": [sample]}]) == [""]
