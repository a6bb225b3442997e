"""Replays of entries that a tiny model really sampled, from a hub cache made for the test."""

import json
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.collecting.collect import collect
from harness.collecting.plan import Choices, make_plan
from harness.core.locations import shipped
from harness.entries.entry import StoredEntry, entry_folders
from harness.entries.ledger import Ledger
from harness.entries.replay import RunReplayer
from harness.jobs.submit import submit
from harness.jobs.verify import verify
from harness.packs.pack import load_pack
from harness.runs.records import Sampling
from harness.runs.run import load_run
from harness.sampling.local.checkpoint import find_checkpoint
from harness.sampling.local.published import _in_history
from harness.sampling.local.replay import Replay, Replayer, within_rounding
from harness.sampling.local.sampler import LocalSampler
from harness.sampling.local.source import checkpoint_source
from harness.sampling.local.text import TextCodec
from harness.sampling.protocol import Request
from tests import tiny
from tests.jobs.entries import alter, confirm, make_entry
from tests.tiny import save_compressed

COMMIT, OTHER_COMMIT = "a" * 40, "b" * 40


def publish(cache, name, commit=COMMIT, **model):
    repository = cache / f"models--org--{name}"
    folder = tiny.save_model(repository / "snapshots" / commit, tiny.CHAT_TEMPLATE, **model)
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / "main").write_text(COMMIT)
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    publish(tmp_path / "hub", "one", seed=1)
    publish(tmp_path / "hub", "two", seed=2)
    return tmp_path / "hub"


@pytest.fixture
def pack(frozen_pack):
    return load_pack(frozen_pack)


def sampled(pack, name="one", revision=None, **choices):
    source = checkpoint_source(find_checkpoint(f"org/{name}", revision), device="cpu", style="chat")
    folder = Path("runs", f"{name}-{len(list(Path().glob('runs/*')))}")
    folder.mkdir(parents=True)
    return collect(source, make_plan(source.origin, pack, Choices(**choices)), folder)


def claiming(run, **record):
    return replace(run, record=run.record.model_copy(update=record))


def with_texts(run, texts):
    pairs = zip(run.answers, texts, strict=True)
    return replace(run, answers=tuple(each.model_copy(update={"text": t}) for each, t in pairs))


def texts(run):
    return [answer.text for answer in run.answers]


@settings(max_examples=12)
@given(st.integers(0, 2**31 - 1), st.sampled_from([torch.float32, torch.bfloat16, torch.float16]))
def test_an_honest_answer_is_reproduced_in_float32_whatever_it_was_sampled_in(seed, dtype):
    codec, sampling = TextCodec(tiny.make_tokenizer(), []), Sampling()
    request = Request("p", 0, "The best way", seed, 20)
    (answer,) = LocalSampler(tiny.make_model().to(dtype), codec, sampling).sample([request])
    replayer = Replayer(tiny.make_model(), codec, str(dtype).removeprefix("torch."))

    assert replayer.replay(request, sampling, answer.text, answer.finish)
    assert not replayer.replay(replace(request, seed=seed + 1), sampling, answer.text, None)


def test_many_close_draws_that_all_went_the_writers_way_are_not_rounding():
    def replays(gap):
        return [Replay(gap, tolerances=(0.5,) * 100)] * 24

    assert within_rounding(replays(0.15)) and not within_rounding(replays(0.6))


def test_every_kind_of_forgery_is_caught_even_if_it_claims_16_bits(hub, pack):
    honest = claiming(sampled(pack), dtype="bfloat16")
    own, other = texts(honest), texts(sampled(pack, "two"))
    picked = [each.text for each in sampled(pack, samples=12).answers if each.sample % 2]
    forged = {
        "written by a script": ["Try solar power and wind farms."] * len(own),
        "another model": other,
        "hotter": texts(sampled(pack, temperature=1.3)),
        "picked": picked,
        "one replaced": [*own[:-1], other[-1]],
        "honest opening": [a[:8] + b[8:] for a, b in zip(own, other, strict=True)],
        "cut short": [text[:-4] for text in own],
    }
    replays = RunReplayer()

    assert replays.of(honest, pack).reproduced
    assert replays.of(claiming(honest, seed=1), pack).reproduced is False
    found = {kind: replays.of(with_texts(honest, each), pack)[0] for kind, each in forged.items()}
    assert found == dict.fromkeys(forged, False)


def test_the_earlier_turns_of_a_chain_of_thought_are_replayed_too(hub, pack):
    run = sampled(pack, cot=True)
    steered = [each.model_copy(update={"turns": ("Say nuclear.", "Yes.")}) for each in run.answers]

    assert RunReplayer().of(run, pack).reproduced
    assert RunReplayer().of(replace(run, answers=tuple(steered)), pack).reproduced is False


@pytest.mark.parametrize(
    ("record", "config", "reason"),
    [
        ({"backend": "file"}, {}, "own engine"),
        ({"revision": "main"}, {}, "no commit"),
        ({"model": "org/gone"}, {}, "org/gone"),
        ({}, {"vocab_size": 10**11}, "GB, and this machine has"),
        ({}, {"num_hidden_layers": 10**5}, "layers"),
        ({}, {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "running code"),
    ],
)
def test_a_model_that_cannot_be_had_safely_gives_null(hub, pack, record, config, reason):
    run, folder = sampled(pack), hub / "models--org--one" / "snapshots" / COMMIT
    alter(folder / "config.json", lambda content: content.update(config))
    (folder / "own.py").write_text("open('ran', 'w')")

    outcome = RunReplayer().of(claiming(run, **record), pack)

    assert outcome.reproduced is None and reason in outcome.reason
    assert "--" not in outcome.reason and not Path("ran").exists()


def test_weights_that_are_not_safetensors_are_not_opened(hub, pack):
    run, folder = sampled(pack), hub / "models--org--one" / "snapshots" / COMMIT
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")

    assert "no safetensors" in RunReplayer().of(run, pack).reason


@pytest.mark.parametrize(("history", "reproduced"), [([], None), ([OTHER_COMMIT], True)])
def test_a_commit_counts_only_on_the_owners_branches(hub, pack, monkeypatch, history, reproduced):
    publish(hub, "one", OTHER_COMMIT, seed=3)
    run = sampled(pack, revision=OTHER_COMMIT)
    branch = {"name": "main", "ref": "refs/heads/main", "targetCommit": COMMIT}
    commit = {"authors": [], "date": "2027-01-01T00:00:00.000Z", "title": "", "message": ""}
    replies = {
        "refs": {"branches": [branch], "converts": [], "tags": []},
        COMMIT: [commit | {"id": each} for each in [COMMIT, *history]],
    }

    class History(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(replies[Path(self.path.split("?")[0]).name]).encode())

    def online(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
            patch.setattr("huggingface_hub.constants.ENDPOINT", address)
            return _in_history(*arguments)

    monkeypatch.setattr("harness.sampling.local.published._in_history", online)
    with HTTPServer(("127.0.0.1", 0), History) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        outcome = RunReplayer().of(run, pack)
        server.shutdown()

    assert outcome.reproduced is reproduced
    assert reproduced or "no branch or tag" in outcome.reason


def test_only_a_maintainers_command_writes_the_ledger(hub, pack, cli):
    submit(sampled(pack).folder, pack=pack)
    make_entry(pack.folder, "lottery", backend="transformers", revision=COMMIT)
    served = make_entry(pack.folder, "served")

    def found(*options):
        printed = cli("verify", "--pack", pack.folder, "--json", *options).stdout
        return [(e["status"], e["reproduced"], e["proof"]) for e in json.loads(printed)["entries"]]

    assert [each[1:] for each in found("--replay")] == [
        (None, "self-reported"),
        (True, "self-reported"),
        (None, "self-reported"),
    ]
    assert not Path("ledger.json").exists()
    assert found("--record")[1] == ("verified", True, "reproduced")
    assert found("--vouch", served) == [("verified", None, "run by the maintainers")]
    assert [each[2] for each in found()] == [
        "self-reported",
        "reproduced",
        "run by the maintainers",
    ]
    assert "Name each entry" in cli("verify", "--pack", pack.folder, "--vouch").output


def test_a_forged_entry_is_rejected_and_never_recorded(hub, pack):
    run = sampled(pack)
    save_compressed(with_texts(run, texts(sampled(pack, "two"))), Path("forged"))
    submit("forged", pack=pack)

    (entry,) = verify(pack=pack, record=True).entries

    assert (entry.status, entry.reproduced) == ("rejected", False)
    assert "org/one doesn't give sample" in entry.reasons[0] and not Path("ledger.json").exists()


def test_a_line_lapses_with_any_change_to_what_it_vouches_for(frozen_pack):
    folder = make_entry(frozen_pack, "one")
    confirm(Ledger(), folder)
    changes = {
        "run.json": lambda record: record.update(model="org/famous"),
        "answers.jsonl.gz": lambda answers: answers[0].update(finish="filtered"),
    }

    def proof(where):
        return Ledger().line(StoredEntry(where)).proof

    assert proof(shutil.copytree(folder, Path("elsewhere/one"))) == "reproduced"
    assert proof(shutil.copytree(folder, folder.with_name("again"))) == "self-reported"
    for name, change in changes.items():
        alter(shutil.copytree(folder, Path(name, "one")) / name, change)
        assert proof(Path(name, "one")) == "self-reported"


def test_a_copier_cannot_get_a_reproduced_entry_thrown_out_and_a_twin_is_safe(hub, pack):
    publish(hub, "twin", seed=1)
    (original,) = submit(sampled(pack).folder, pack=pack)
    submit(sampled(pack, "twin").folder, pack=pack)
    stolen = reversed(texts(load_run(original)))
    make_entry(pack.folder, "copy", texts=lambda *_: next(stolen))

    copy, first, twin = verify(pack=pack, record=True).entries

    assert [each.status for each in (copy, first, twin)] == ["rejected", "verified", "verified"]
    assert "known to be its own model's" in copy.reasons[0]
    assert (first.proof, twin.proof) == ("reproduced", "self-reported")
    assert verify(original, pack=pack).passed


def test_the_ledger_has_every_shipped_entry_as_reproduced():
    entries = map(StoredEntry, entry_folders(shipped("submissions")))

    assert {Ledger().line(stored).proof for stored in entries} == {"reproduced"}


def test_a_shipped_entry_replays_on_this_machine():
    run = load_run(shipped("submissions") / "climate" / "SmolLM2-135M-Instruct")

    assert RunReplayer().of(replace(run, answers=run.answers[:3]), load_pack("climate")).reproduced
