"""Entries of the tiny pack, and ways to alter them."""

import gzip
import json
import random
from pathlib import Path

from harness.entries.entry import load_entry
from harness.jobs.submit import submit
from harness.packs.pack import load_pack
from tests.tiny import varied_sentences, written_run

_WHO = ["Cities", "Farmers", "Voters", "Banks", "Schools", "Engineers", "Ministers", "Villages"]
_DO = ["welcome", "expect", "discuss", "demand", "remember", "notice", "praise", "doubt"]
_HOW = ["quick", "steady", "honest", "local", "modest", "bold", "patient", "visible"]
_WHAT = ["results", "answers", "progress", "change", "leaders", "promises", "examples", "work"]


def own_words(seed):
    """A `texts` for `written_run` whose answers another seed doesn't repeat."""
    first, choose = varied_sentences(seed), random.Random(seed).choice

    def remark():
        return f"{choose(_WHO)} {choose(_DO)} {choose(_HOW)} {choose(_WHAT)}"

    return lambda *key: f"{first(*key)} {remark()}, and {remark().lower()}."


def make_entry(pack, name, root=Path(), texts=None, **record):
    folder = root / "runs" / name
    written_run(folder, load_pack(pack), f"org/{name}", texts or own_words(name), **record)
    return submit(folder, pack=pack, to=root / "submissions")[0]


def alter(path, change):
    """Apply `change` to a file's JSON, or to the list of its JSON lines."""
    packed, lines = path.suffix == ".gz", ".jsonl" in path.suffixes
    data = gzip.decompress(path.read_bytes()) if packed else path.read_bytes()
    content = [json.loads(line) for line in data.splitlines()] if lines else json.loads(data)
    change(content)
    data = "\n".join(map(json.dumps, content if lines else [content])).encode()
    path.write_bytes(gzip.compress(data) if packed else data)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def confirm(ledger, folder, proof="reproduced"):
    """Put an entry in the ledger, unchecked."""
    stored = load_entry(folder)
    ledger.record(stored.run.answers_hash, ledger.line(stored).model_copy(update={proof: True}))
