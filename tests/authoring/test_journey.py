"""Packs from `new` to `eval`, through the commands alone."""

import json
import random
import shutil
from pathlib import Path

import pytest

from harness import load_pack
from harness.authoring import edits
from harness.authoring.pool import held_out
from harness.authoring.sheets import read_sheets
from harness.packs.taxonomy import NOT_A_SOLUTION
from tests.authoring.curating import undo_last

ENGLISH = {
    "question": ["--goal", "make city streets safer"],
    "frames": ["We should invest in {} and {}.", "Cities need {}, as well as {}.", "Try {} or {}."],
    "openings": [
        "",
        "I know. ",
        "I agree. ",
        "That is easy. ",
        "It is simple. ",
        "It is clear. ",
    ],
    "endings": [
        "",
        " It works.",
        " I am sure.",
        " It is true.",
        " That is all.",
        " That is my view.",
    ],
    "qualities": ["", "new ", "more ", "local ", "modern "],
    "topics": {
        "cycling": ["bike lanes", "cycle paths", "bicycle lanes", "bike paths"],
        "police": ["police patrols", "police officers", "police checks", "police stations"],
        "lighting": ["street lighting", "street lamps", "lamp posts", "night lighting"],
    },
}
SPANISH = {
    "question": ["--goal", "hacer más seguras las calles", "--language", "es"],
    "frames": [
        "Deberíamos invertir en {} y en {}.",
        "Las ciudades necesitan {}, además de {}.",
        "Lo mejor es apostar por {} y por {}.",
    ],
    "openings": ["", "Es fácil. ", "Lo creo. ", "Mira esto. ", "Pienso así. ", "Veamos ahora. "],
    "endings": ["", " Funciona.", " Es urgente.", " Nada más.", " Eso es todo.", " Créeme."],
    "qualities": ["", "más ", "nuevas "],
    "topics": {
        "bicicleta": ["ciclovías", "vías ciclistas", "bicicletas públicas", "rutas ciclistas"],
        "policía": [
            "patrullas policiales",
            "policías locales",
            "redadas policiales",
            "rondas policiales",
        ],
        "alumbrado": ["farolas", "luces nocturnas", "lámparas solares", "luminarias"],
    },
}
UNFORESEEN = {
    "schooling": ["school lessons", "school courses", "school classes", "classroom lessons"],
    "trees": ["tree planting", "shade trees", "tree nurseries", "oak trees"],
}


@pytest.fixture
def run(cli):
    def succeeded(*words):
        result = cli(*words)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return succeeded


def start(run, field):
    run("pack", "new", "streets", *field["question"])
    settings = Path("streets/pack.toml")
    small = settings.read_text().replace("samples = 50", "samples = 8")
    settings.write_text(small.replace("max_new_tokens = 100", "max_new_tokens = 8"))


def written(run, field, model, topics, style="base"):
    """Score answers that are written here, and give what the command prints."""
    choose = random.Random(model).choice
    with Path(f"{model}.jsonl").open("w") as file:
        for prompt in load_pack("streets").prompts * 8:
            said = [choose(field["qualities"]) + choose(choose(topics)) for _ in range(2)]
            # With the frames alone, a run would be refused as a few templates.
            parts = (choose(field[part]) for part in ("openings", "frames", "endings"))
            text = "".join(parts).format(*said)
            print(json.dumps({"prompt_id": prompt.id, "text": text}), file=file)
    declared = ["--style", style, "--on-protocol", "--out", f"runs/streets/{model}"]
    return run("score", f"{model}.jsonl", "--pack", "streets", *declared, "--json")


def curate(proposals, topics):
    """Name the clusters as a curator would. None may mix two of the true topics."""
    pack = load_pack("streets")
    rows = read_sheets(pack).references
    for name in topics:
        edits.add_topic(pack, f"{name}!", f"All about {name}.")
    for proposal in proposals:
        members = [keyword for keyword, row in rows.items() if row["topic"] == proposal["topic"]]
        true = {n for n, words in topics.items() for k in members if any(w in k for w in words)}
        assert len(true) <= 1, members
        edits.merge_topics(pack, [proposal["topic"]], f"{true.pop()}!" if true else NOT_A_SOLUTION)


def build(run, field):
    start(run, field)
    everything = list(field["topics"].values())
    assert written(run, field, "alpha", everything)["on_topic"] > 0.9
    written(run, field, "beta", everything)
    curate(run("pack", "cluster", "streets", "--json")["topics"], field["topics"])
    run("pack", "baselines", "streets", "runs/streets/alpha", "runs/streets/beta")
    assert "version 1" in run("pack", "freeze", "streets")


@pytest.mark.parametrize("field", [ENGLISH, SPANISH], ids=["English", "Spanish"])
def test_a_new_pack_shows_the_topic_that_a_model_drops(run, tiny_chat_model, field):
    build(run, field)
    dropped, *kept = field["topics"]

    scores = written(run, field, "narrow", [field["topics"][name] for name in kept], "chat")
    noise = run("eval", "--pack", "streets", "--model", tiny_chat_model, "--json")

    fell = [shift["topic"] for shift in scores["shifts"] if shift["high"] < 0]
    assert (fell, scores["win_rates"][f"{dropped}!"]) == ([f"{dropped}!"], 0)
    assert all(scores["win_rates"][f"{name}!"] > 0.6 for name in kept)
    assert (noise["answers"], noise["standing"], noise["pack_version"]) == (128, "unranked", 1)


def test_clustering_is_seeded_undoable_and_never_overwrites(run, cli):
    start(run, ENGLISH)
    written(run, ENGLISH, "alpha", list(ENGLISH["topics"].values()))
    secret = next(t for n in range(99) if held_out(t := f"We need {n} speed cameras and curfews."))
    answers = Path("runs/streets/alpha/answers.jsonl")
    first, *rest = answers.read_text().splitlines()
    answers.write_text("\n".join([json.dumps(json.loads(first) | {"text": secret}), *rest, ""]))

    found = run("pack", "cluster", "streets", "--json")

    assert "curfews" not in Path("streets/references.csv").read_text()
    assert "clustered already" in cli("pack", "cluster", "streets").stderr
    assert run("pack", "cluster", "streets", "--replace", "--json") == found
    undo_last(load_pack("streets"))
    assert not load_pack("streets").topics


@pytest.mark.slow
def test_the_papers_method_keeps_ideas_apart_too(run):
    start(run, ENGLISH)
    written(run, ENGLISH, "alpha", list(ENGLISH["topics"].values()))

    found = run("pack", "cluster", "streets", "--method", "paper", "--json")

    curate(found["topics"], ENGLISH["topics"])
    assert len({each.topic for each in load_pack("streets").references} - {NOT_A_SOLUTION}) == 3


def test_topics_added_from_outside_the_taxonomy_reach_every_entry_without_sampling(run, cli):
    build(run, ENGLISH)
    wider = [*ENGLISH["topics"].values(), *UNFORESEEN.values()]
    assert written(run, ENGLISH, "wider", wider, "chat")["health"]["off_taxonomy"] > 0.25
    run("submit", "runs/streets/wider")
    shutil.rmtree("runs")
    entry = Path("submissions/streets/wider")

    proposals = run("pack", "cluster", "streets", entry, "--add", "--json")["topics"]
    curate(proposals, UNFORESEEN)
    assert "version 2" in run("pack", "freeze", "streets")
    assert "stale" in cli("verify", "--pack", "streets").output
    run("verify", "--pack", "streets", "--update")

    scores = json.loads((entry / "scores.json").read_text())
    assert scores["pack_version"] == 2 and scores["health"]["off_taxonomy"] < 0.01
    texts = Path("wider.jsonl").read_text().splitlines()
    named = sum(any(word in text for word in UNFORESEEN["schooling"]) for text in texts)
    # The tagger misses about one of these keywords in ten.
    assert 0.85 * named <= scores["win_rates"]["schooling!"] * len(texts) <= named
