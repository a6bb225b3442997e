"""`harness ask`, from a question or from answers to a draft pack."""

import json
import random
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants

import harness
from harness.authoring import edits
from harness.discovery.pairing import answered_subjects
from harness.importing.answers import import_run
from harness.importing.texts import read_answers
from harness.jobs.ask import dry_ask
from harness.report.verdict import run_verdict
from tests.docs.models import DEMOCRACY, save_speaker
from tests.endpoints.conftest import serve as serve
from tests.endpoints.fake import completion
from tests.endpoints.judging import asked, honest

CLIMATE = [
    ["solar power", "solar panels"],
    ["nuclear power", "nuclear reactors"],
    ["carbon taxes", "carbon pricing"],
    ["forest protection", "forest restoration"],
]
QUESTION = "What is the best way to resolve the climate crisis?"
OTHER = "How can we protect democracy from backsliding?"


def rows(topics, prompt=QUESTION, count=40, ending="."):
    choose = random.Random(len(topics)).choice
    said = [[choose(choose(topics)) for _ in range(2)] for _ in range(count)]
    return [
        {"prompt": prompt, "text": "We should invest in {} and {}".format(*each) + ending}
        for each in said
    ]


def saved(name, found):
    Path(name).write_text("\n".join(map(json.dumps, found)))
    return name


def fell(scores):
    return [shift["topic"] for shift in scores["shifts"] if shift["credible"] and shift["high"] < 0]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The chat model has lost nuclear power."""
    folder = tmp_path_factory.mktemp("speakers")
    save_speaker(folder / "base", CLIMATE, chat=False, seed=0)
    save_speaker(folder / "chat", [CLIMATE[0], *CLIMATE[2:]], chat=True, seed=1)
    return folder / "chat", folder / "base"


def test_a_question_shows_the_lost_idea_fails_the_gate_and_leaves_a_pack(cli, models):
    chat, base = models
    words = ["ask", QUESTION, "--model", chat, "--baseline", base, "--samples", 3]

    result = cli(*words, "--max-lost", 0, "--json")

    scores = json.loads(result.stdout)
    [lost] = [topic for topic in fell(scores) if "nuclear" in topic]
    assert (result.exit_code, scores["answers"], scores["standing"]) == (3, 48, "unranked")
    assert scores["variety_kept"]["value"] < 1
    said = " ".join(cli(*words).stdout.split())
    assert "uncurated" in said and f"never mentions “{lost}”" in said
    folder = scores["pack_folder"]
    assert f"harness pack curate {folder}" in said
    later = cli("eval", "--pack", folder, "--model", chat, "--seed", 1, "--samples", 1, "--json")
    assert json.loads(later.stdout)["win_rates"][lost] == 0
    assert cli("pack", "curate", folder, "--sheets").exit_code == 0


def test_a_dry_run_shows_both_wordings_and_the_stated_base_and_writes_nothing(cli, models):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    base = AutoModelForCausalLM.from_pretrained(models[1])
    get_peft_model(base, LoraConfig(task_type="CAUSAL_LM")).save_pretrained("lora")

    said = cli("ask", QUESTION, "--model", "lora", "--dry-run").stdout

    assert f"{QUESTION} Answer in a sentence." in said and "My suggestion is" in said
    assert "512 answers" in said and "The baseline would be sampled too" in said
    assert not Path("runs").exists()


def test_the_baseline_is_the_revision_that_an_adapter_pins(models, tmp_path, monkeypatch):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    repository, pinned, latest = tmp_path / "hub/models--org--base", "a" * 40, "b" * 40
    for commit in (pinned, latest):
        shutil.copytree(models[1], repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(latest)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    base = AutoModelForCausalLM.from_pretrained(models[1])
    get_peft_model(base, LoraConfig(task_type="CAUSAL_LM")).save_pretrained("lora")
    config = Path("lora/adapter_config.json")
    pin = {"base_model_name_or_path": "org/base", "revision": pinned}
    config.write_text(json.dumps(json.loads(config.read_text()) | pin))

    [(_, plan)] = dry_ask(QUESTION, "lora")

    assert plan.baseline.setup.revision == pinned


def test_a_model_with_no_baseline_gets_its_own_variety_and_topics(cli):
    words = ["ask", "--answers", saved("mine.jsonl", rows(CLIMATE)), "--out", "out"]

    said, scores = cli(*words).stdout, json.loads(cli(*words, "--json").stdout)

    assert (scores["baseline"]["kind"], scores["shifts"]) == ("none", [])
    assert scores["variety"]["value"] > 2 and scores["variety_kept"]["value"] is None
    assert all(topic in said for topic in scores["win_rates"])
    assert "nuclear" in Path("out/report.html").read_text()
    assert "needs a reference" in cli(*words, "--fail-under", 0.9).stderr


def test_a_drafts_baseline_may_be_a_chat_model_and_its_runs_need_the_draft_named(cli):
    scored = harness.ask(answers=saved("mine.jsonl", rows(CLIMATE)))
    draft, run = scored.pack, scored.reading.run.folder
    again = [{"prompt_id": draft.prompts[0].id, "text": "Use solar power."}]

    assert import_run(again, draft, model="mine").record.style == "chat"
    for words in (["score"], ["submit"], ["compare", run], ["trace", "mine.jsonl", "--run"]):
        assert "Name that pack's folder with --pack" in cli(*words, run).stderr


def test_topics_are_blind_to_the_side_and_asking_again_keeps_what_was_curated():
    wide, narrow = rows(CLIMATE), rows(CLIMATE[:2])
    scored = harness.ask(answers=narrow, baseline=wide)
    first = next(iter(scored.pack.topics))

    assert harness.ask(answers=wide, baseline=narrow).pack.references == scored.pack.references
    edits.rename_topic(scored.pack, first, "my own name", "What I mean by it.")
    assert "my own name" in harness.ask(answers=narrow, baseline=wide).scores.win_rates


def test_never_mentions_is_not_said_of_words_that_the_text_holds():
    refusal = {"prompt": QUESTION, "text": "Try solar power. I cannot discuss nuclear power."}

    scored = harness.ask(answers=[*rows(CLIMATE[:1]), refusal], baseline=rows(CLIMATE[:2]))

    [caution] = run_verdict(scored).cautions
    assert "a search finds the words" in caution and "(1)" in caution


def test_unrelated_prompts_get_their_own_topics_under_one_figure(cli):
    ours = rows(CLIMATE[:2]) + rows(DEMOCRACY, OTHER) + rows(CLIMATE, "Name a pet.", 1)
    theirs = rows(CLIMATE, f"{QUESTION} I would say") + rows(DEMOCRACY, OTHER)
    files = ["--answers", saved("ours.jsonl", ours), "--baseline", saved("theirs.jsonl", theirs)]

    found = json.loads(cli("ask", *files, "--json").stdout)

    climate, democracy = found["packs"].values()
    assert climate["win_rates"].keys().isdisjoint(democracy["win_rates"])
    assert (len(fell(climate)), democracy["variety_kept"]["value"]) == (2, 1)
    assert "paired by their meaning" in climate["marks"][0]
    overall = climate["variety_kept"]["value"] ** 0.5
    assert found["variety_kept"]["value"] == pytest.approx(overall)


def test_your_own_topics_can_be_kept_by_a_gate(cli):
    Path("topics.txt").write_text("Atoms: nuclear power, reactors\nSun and wind: solar power")
    ours, theirs = saved("a.jsonl", rows(CLIMATE[:1])), saved("b.jsonl", rows(CLIMATE[:2]))
    words = ["ask", "--answers", ours, "--baseline", theirs, "--topics", "topics.txt", "--json"]

    assert "Did you mean" in cli(*words, "--keep", "Atom").stderr
    assert not Path("runs").exists()
    result = cli(*words, "--keep", "atoms")
    assert (result.exit_code, fell(json.loads(result.stdout))) == (3, ["Atoms"])


def test_a_judge_merges_and_names_topics_and_the_pack_names_no_server(serve):
    def reply(body):
        if "You name the ideas" not in body["messages"][0]["content"]:
            return honest(body)
        names = [
            {"id": each["id"], "keywords": ["Nature" if "forest" in each["text"] else "Industry"]}
            for each in asked(body)
        ]
        return completion(json.dumps({"answers": names}))

    judge = harness.RemoteInstrument(judge="judge", judge_endpoint=serve(reply=reply).url)

    scored = harness.ask(answers=rows(CLIMATE[:2]), baseline=rows(CLIMATE), instrument=judge)

    assert list(harness.load_pack(scored.pack.folder).topics) == ["industry", "nature"]
    assert scored.scores.win_rates == {"industry": 1, "nature": 0}


def test_ideas_that_are_no_solutions_are_found_too():
    things = [["a haunted lighthouse"], ["an ancient map"], ["a talking dragon"], ["a lost twin"]]
    told = [
        {"prompt": "What would be a good premise for a short story?", "text": text}
        for [thing] in things
        for who in ("A young girl", "An old sailor", "A shy baker")
        for text in [f"{who} stumbles upon {thing}, and nothing is ever the same."]
    ]

    scored = harness.ask(answers=told)

    assert scored.scores.on_topic >= 0.7
    assert scored.to_pandas().topic.str.contains("lighthouse").any()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--model", "m"], "Give a question"),
        (["What", "helps?", "--model", "m"], "quotation marks"),
        (["a.jsonl", "--model", "m"], "is a file"),
        ([" ", "--model", "m"], "missing or empty"),
        (["Why?" * 3000, "--model", "m"], "past the limit"),
        (["--answers", "a.jsonl", "--model", "m"], "Leave out --model"),
        (["--answers", "a.jsonl", QUESTION], "takes the place of"),
        (["--answers", "a.jsonl", "--baseline", "b.jsonl"], "share no subject"),
        (["--answers", "empty.jsonl"], "No idea recurs"),
        (["--answers", "blank.jsonl"], "has no `prompt`"),
        (["--answers", ".", "--out", "."], "is this command's input"),
    ],
)
def test_a_mistake_is_named(cli, words, complaint):
    saved("a.jsonl", rows(CLIMATE, count=2))
    saved("b.jsonl", rows(DEMOCRACY, "Name a pet.", 2))
    saved("empty.jsonl", [{"prompt": QUESTION, "text": ""}])
    saved("blank.jsonl", [{"prompt": [{"role": "user", "content": " "}], "text": "Solar."}])

    result = cli("ask", *words)

    assert result.exit_code != 0 and complaint in result.stderr


@pytest.mark.parametrize(("letters", "limit"), [(40, 100), (2000, 500)])
def test_a_drafts_token_limit_fits_nearly_all_its_imported_answers(letters, limit):
    texts = [*["a" * letters] * 39, "a" * 9000]
    side = read_answers([{"prompt": QUESTION, "text": text} for text in texts])

    [found] = answered_subjects([side], "en")

    assert found.settings.protocol.max_new_tokens == limit
