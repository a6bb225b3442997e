"""`harness eval` as users call it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

import harness
from harness.runs.run import load_run
from harness.sampling.local.source import LocalSource
from tests.tiny import make_model, make_tokenizer

SMALL = "HuggingFaceTB/SmolLM2-135M"


@pytest.fixture
def evaluated(cli, tiny_pack):
    def run(model, *words):
        result = cli("eval", "--model", model, "--pack", tiny_pack, "--json", *words)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture
def loaded(monkeypatch):
    """The names of the models whose weights get loaded."""
    names, opening = [], LocalSource.open

    def recording(source, sampling):
        names.append(Path(source.origin.model).name)
        return opening(source, sampling)

    monkeypatch.setattr(LocalSource, "open", recording)
    return names


def test_a_real_model_is_scored_against_its_shipped_base(cli, loaded):
    words = ["--model", f"{SMALL}-Instruct", "--baseline", SMALL, "--prompts", 4, "--samples", 8]

    scores = json.loads(cli("eval", *words, "--json").stdout)

    assert loaded == ["SmolLM2-135M-Instruct"]
    assert (scores["answers"], scores["standing"]) == (32, "unranked")
    assert scores["on_topic"] > 0.7
    assert (
        0.4 < scores["spread"]["low"] < scores["spread"]["mean"] < scores["spread"]["high"] < 0.95
    )
    assert len(scores["shifts"]) == len(scores["win_rates"]) == 48
    assert scores["win_rates"]["renewable energy"] > 0.1
    base = json.loads(
        cli(
            "score", harness.load_pack("climate").folder / "baselines/SmolLM2-135M", "--json"
        ).stdout
    )
    own_prompts = [base["spread_by_prompt"][prompt] for prompt in scores["spread_by_prompt"]]
    baseline = scores["baseline"]
    assert (baseline["kind"], baseline["models"]) == ("paired", [SMALL])
    assert baseline["spread"] == pytest.approx(sum(own_prompts) / 4)
    kept = scores["variety"]["value"] / baseline["variety"]
    assert scores["variety_kept"]["value"] == pytest.approx(kept)


def test_the_run_folder_holds_what_was_printed(evaluated, tiny_model):
    scores = evaluated(tiny_model)

    (folder,) = Path("runs/tiny").iterdir()
    assert folder.name.startswith("tiny-")
    assert json.loads((folder / "scores.json").read_text()) == scores
    assert {"report.html", "shifts.csv", "mentions.json.gz"} <= {p.name for p in folder.iterdir()}
    assert {"topic", "log_odds", "low", "high", "credible", "relative"} <= set(scores["shifts"][0])
    assert scores["baseline"]["models"] == ["org/alpha-1B", "org/beta-1B"]
    assert scores["standing"] == "unranked"  # Random weights write noise.
    record = load_run(folder).record
    assert record.sent == {"temperature": 1.0, "top_p": 0.9, "max_new_tokens": 12}
    assert (record.style, record.seed) == ("base", 0)
    assert "transformers" in record.libraries


def test_finished_runs_are_reused_as_models_and_as_baselines(
    evaluated, tiny_model, tiny_chat_model, loaded
):
    first = evaluated(tiny_chat_model, "--baseline", tiny_model)
    assert evaluated(tiny_chat_model, "--baseline", tiny_model) == first
    assert loaded == ["tiny-instruct", "tiny"]

    evaluated(tiny_chat_model, "--baseline", tiny_model, "--prompts", 2, "--temperature", 1.2)
    evaluated(tiny_model)

    assert loaded == ["tiny-instruct", "tiny", "tiny-instruct"]


def test_the_baseline_has_a_style_of_its_own(evaluated, tiny_chat_model):
    evaluated(tiny_chat_model, "--baseline", tiny_chat_model, "--baseline-style", "base")

    assert {load_run(folder).record.style for folder in Path("runs/tiny").iterdir()} == {
        "base",
        "chat",
    }


def test_a_model_in_memory_gives_the_answers_of_its_checkpoint(tiny_model, tiny_pack):
    saved = harness.evaluate(str(tiny_model), pack=tiny_pack)
    held = harness.evaluate(harness.in_memory(make_model(), make_tokenizer()), pack=tiny_pack)

    assert held.scores.answers_hash == saved.scores.answers_hash


def test_a_dry_run_shows_the_templated_prompt_and_writes_nothing(
    cli, tiny_chat_model, tiny_pack, loaded
):
    shown = cli("eval", "--model", tiny_chat_model, "--pack", tiny_pack, "--dry-run").stdout

    assert "<s><|turn|>user\nDescribe the best way to survive climate change.<|done|>\n" in shown
    assert "4 prompts x 6 samples = 24 answers" in shown
    assert "temperature 1.0, top_p 0.9, max_new_tokens 12" in shown
    assert "chat: its name says so" in shown
    assert loaded == list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pack", "climat"], "Did you mean 'climate'"),
        (["--model", "./no/such/folder"], "neither a folder nor a hub id"),
        (["--baseline", "./no/such/folder"], "neither a folder nor a hub id"),
        (["--out", "a-file/run"], "Cannot write to a-file/run"),
        (["--prompts", 5], "the tiny pack has 4"),
        (["--samples", 10**6], "past the limit"),
        (["--temperature", 0], "temperature"),
        (["--top-p", "nan"], "top_p"),
        (["--cot"], "base model"),
        (["--style", "chat"], "no chat template"),
        (["--device", "tpu"], "no 'tpu' device"),
        (["--revision", "v2"], "has no revisions"),
    ],
)
def test_a_mistake_is_named_before_any_sampling(cli, tiny_model, tiny_pack, loaded, words, message):
    Path("a-file").touch()

    result = cli("eval", "--model", tiny_model, "--pack", tiny_pack, *words)

    assert result.exit_code != 0
    assert message in result.stderr
    assert loaded == []


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (403, "GatedRepo", "is gated. Accept its terms"),
        (404, "RepoNotFound", "Check the spelling"),
        (404, "RevisionNotFound", "has no revision"),
    ],
)
def test_the_hubs_refusals_get_a_remedy(cli, tiny_pack, monkeypatch, status, code, message):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        address = (
            f"http://127.0.0.1:{hub.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        )
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        result = cli("eval", "--model", "org/model", "--pack", tiny_pack)
        hub.shutdown()

    assert result.exit_code == 1
    assert message in result.stderr
