"""A made-up pack with entries and private runs whose right figures are known."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from harness.board.catalogue import BoardInputs, Catalogue
from harness.core.files import write_together
from harness.entries.entry import Entry, save_entry, score_files
from harness.entries.ledger import Ledger
from harness.packs.pack import load_pack
from harness.report.folders import report_folders
from harness.runs.run import load_run
from tests.jobs.entries import confirm
from tests.report.made_up import USUAL, make_pack, make_run, scored

IMAGE = "<img src=x onerror=alert(1)>"
MARKDOWN = "![i](x.png) [link](x.html) :red[a] $x$"
TOPIC = f"={IMAGE}\"'"
NAME = f"=1+1 {IMAGE} ![i](x)"
RATES = USUAL | {TOPIC: 0.3}
WIDE = dict.fromkeys(RATES, 0.2) | {"nuclear": 0}


@dataclass(frozen=True)
class World:
    root: Path
    pack_folder: str = "pack"

    @property
    def pack(self):
        return load_pack(self.root / self.pack_folder)

    @property
    def entries(self):
        return self.root / "submissions" / self.pack.name

    @property
    def sources(self):
        packs = tuple(str(path.parent) for path in sorted(self.root.glob("pack*/pack.toml")))
        return BoardInputs(
            packs, (self.root / "submissions",), (self.root / "runs",), self.ledger.path
        )

    @property
    def ledger(self):
        return Ledger(self.root / "ledger.json")

    def catalogue(self):
        return Catalogue(self.sources)

    def board(self):
        return self.catalogue().board(self.pack.name)

    def enter(self, name, model, changes, spread, details=None, proof="reproduced", **more):
        """With no `proof`, it is self-reported."""
        pack = self.pack
        run = make_run(
            self.root / "made" / pack.name / name, pack, model, RATES | changes, spread, **more
        )
        save_entry(scored(run, pack), Entry(**details or {}), self.entries / name)
        if proof:
            confirm(self.ledger, self.entries / name, proof)

    def run(self, name, model, spread, baseline=None, changes=None, **more):
        rates = RATES | (changes or {})
        run = make_run(self.root / "runs" / "a" / name, self.pack, model, rates, spread, **more)
        self.score(run.folder, baseline)

    def score(self, run, baseline=None):
        result = scored(load_run(run), self.pack, baseline and load_run(baseline))
        for folder in report_folders(result):
            write_together(folder, score_files(result).items())


def make_world(root):
    """Its two baselines have a spread of 0.8, and a variety of 5.4."""
    make_pack(root / "pack", RATES)
    world = World(root)
    world.enter("wide", "big/wide-70B", WIDE, 0.9, {"category": "large"})
    narrow = {"nuclear": 0, "dykes": 0, "solar": 0.9}
    world.enter("narrow", "org/narrow", narrow, 0.5, {"billions": 0.25, "base": "org/alpha-1B"})
    world.enter("canned", "org/canned", {}, 0.99, wording=lambda said: f"Do {', '.join(said)}.")
    said = dict.fromkeys(("organisation", "family", "category", "licence"), MARKDOWN)
    world.enter(
        "markup",
        NAME,
        {"nuclear": 0, TOPIC: 0},
        0.7,
        said,
        "run_by_maintainers",
        deviations=[IMAGE],
    )
    alpha = root / "pack" / "baselines" / "alpha-1B"
    world.run("paired", "/home/someone/checkpoint", 0.6, alpha, {"solar": 0.8})
    world.run("quick", "org/quick", 0.95, prompts=2)
    return world


def add_second_pack(world):
    """Only wide-70B and narrow have it, and their folders have other names there."""
    make_pack(world.root / "pack2", RATES, name="second")
    second = World(world.root, "pack2")
    second.enter("wide-2", "big/wide-70B", WIDE, 0.9, proof="run_by_maintainers", seed=2)
    second.enter("narrow-2", "org/narrow", {"nuclear": 0, "solar": 0.9}, 0.5, seed=2)
    return second


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def change_answers(run, change):
    """Rewrites the answers of a run or entry as `change(lines)` gives them."""
    path = run / "answers.jsonl.gz"
    lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
    path.write_bytes(gzip.compress(b"".join(change(lines))))


RUN_DAMAGE = {
    "cut": lambda run: change_answers(run, lambda lines: lines[:90]),
    "missing": lambda run: (run / "answers.jsonl.gz").unlink(),
    "replaced": lambda run: change_answers(
        run, lambda a: [x.replace(b"solar", b"coal") for x in a]
    ),
    "unrecorded": lambda run: (run / "run.json").unlink(),
}
