"""What the manual takes for granted: a clone, servers, and the reader's own files."""

import json
import shutil
from pathlib import Path

import harness
from harness.authoring.baselines import change_baselines
from harness.packs.pack import load_pack
from tests import tiny
from tests.docs.pages import ROOT
from tests.endpoints.fake import KEYWORDS, completion, sentence
from tests.endpoints.judging import honest

BASELINES = ["HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M"]
_ROUTED = {
    "pricing": {"prompt": "1e-7", "completion": "4e-7"},
    "supported_parameters": ["temperature", "top_p", "max_tokens", "seed"],
}


def _as_openai(body):
    return honest(body) if "input" in body or "response_format" in body else None


SERVERS = {
    "http://localhost:8000": {"kind": "vllm"},
    "https://api.openai.com": {"models": ("gpt-5.4-mini",), "reply": _as_openai},
    "https://openrouter.ai": {
        "kind": "openrouter",
        "models": ("meta-llama/llama-3.1-70b-instruct", "qwen/qwen-2.5-72b-instruct"),
        "listing": _ROUTED,
    },
}
"""Each address in the manual, and the settings of its fake."""


def save_clone(names):
    """Makes the working folder a clone whose packs are tiny, each with one entry."""
    for folder in ("examples", "leaderboard", "suites"):
        shutil.copytree(ROOT / folder, folder)
    for name in names:
        folder = tiny.save_pack(Path("domains", name).resolve())
        (folder / "pack.toml").write_text(tiny.PACK_TOML.replace('"tiny"', f'"{name}"'))
        change_baselines(folder, BASELINES, [run.folder.name for run in load_pack(name).baselines])
        harness.freeze_pack(name)
        scored = harness.evaluate("HuggingFaceTB/SmolLM2-360M-Instruct", pack=name)
        harness.submit(scored.reading.run.folder)
    shutil.rmtree("runs")


def _checkpoint(path, page):
    from huggingface_hub import try_to_load_from_cache

    shutil.copytree(Path(try_to_load_from_cache("my-org/model", "config.json")).parent, path)


def _adapter(path, page):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    base = AutoModelForCausalLM.from_pretrained("my-org/model")
    get_peft_model(base, LoraConfig(task_type="CAUSAL_LM")).save_pretrained(
        path, save_embedding_layers=False
    )


def _run(path, page):
    harness.evaluate("my-org/model", out=path)


def _answers(path, page):
    printed = map(json.loads, Path("prompts.jsonl").read_text().splitlines())
    rows = [f'{each["prompt_id"]},"{sentence(seed)}"' for seed, each in enumerate(printed)]
    path.write_text("\n".join(["prompt_id,text", *rows]))


def _batch_output(path, page):
    with path.open("w") as file:
        for request in map(json.loads, Path("input.jsonl").read_text().splitlines()):
            reply = {"status_code": 200, "body": completion(sentence(request["body"]["seed"]))}
            print(json.dumps({"custom_id": request["custom_id"], "response": reply}), file=file)


OWN_FILES = {
    "./checkpoint": _checkpoint,
    "./checkpoint-500": _checkpoint,
    "./checkpoint-4000": _checkpoint,
    "./checkpoints": lambda path, page: _adapter(path / "checkpoint-20", page),
    "./my-lora": _adapter,
    "narrow-lora": lambda path, page: _adapter(path / "checkpoint-20", page),
    "runs/climate/my-run": _run,
    "runs": lambda path, page: _run(path / "my-run", page),
    "answers.csv": _answers,
    "output.jsonl": _batch_output,
    "train.jsonl": lambda path, page: path.write_text(json.dumps({"text": sentence(0)})),
    "texts.txt": lambda path, page: path.write_text(sentence(0)),
    "keywords.txt": lambda path, page: path.write_text("\n".join(KEYWORDS)),
    "counts.csv": lambda path, page: path.write_text(page.block("csv")),
    "my-suite.toml": lambda path, page: path.write_text(page.block("toml")),
}
"""What makes each file, when a command first names it."""


def shrink_new_packs():
    """As a reader in a hurry would."""
    for settings in Path().glob("*/pack.toml"):
        if "\nsamples = 50" in (text := settings.read_text()):
            settings.write_text(text.replace("\nsamples = 50", "\nsamples = 2"))
