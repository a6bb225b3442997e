"""A made-up pack with entries and private runs whose right figures are known."""

from dataclasses import dataclass
from pathlib import Path

from harness.board.catalogue import Catalogue, Sources
from harness.entries.entry import Entry, save_entry, save_scores
from harness.packs.pack import load_pack
from harness.runs.run import load_run
from tests.report.made_up import USUAL, make_pack, make_run, scored

IMAGE = "<img src=x onerror=alert(1)>"
MARKDOWN = "![i](x.png) [link](x.html) :red[a] $x$"
TOPIC = f"={IMAGE}\"'"
NAME = f"=1+1 {IMAGE} ![i](x)"
RATES = USUAL | {TOPIC: 0.3}


@dataclass(frozen=True)
class World:
    root: Path

    @property
    def pack(self):
        return load_pack(self.root / "pack")

    @property
    def entries(self):
        return self.root / "submissions" / self.pack.name

    @property
    def sources(self):
        return Sources(
            (str(self.root / "pack"),), (self.root / "submissions",), (self.root / "runs",)
        )

    def catalogue(self):
        return Catalogue(self.sources)

    def board(self):
        return self.catalogue().board(self.pack.name)

    def enter(self, name, model, changes, spread, details=None, **more):
        pack = self.pack
        run = make_run(self.root / "made" / name, pack, model, RATES | changes, spread, **more)
        save_entry(scored(run, pack), Entry(**details or {}), self.entries / name)

    def run(self, name, model, spread, baseline=None, **more):
        pack = self.pack
        run = make_run(self.root / "runs" / "a" / name, pack, model, RATES, spread, **more)
        save_scores(scored(run, pack, baseline and load_run(baseline)), run.folder)


def make_world(root):
    """Its two baselines have a spread of 0.8."""
    make_pack(root / "pack", RATES)
    world = World(root)
    world.enter("wide", "big/wide-70B", {"nuclear": 0}, 0.9, {"category": "large"})
    narrow = {"nuclear": 0, "dykes": 0, "solar": 0.9}
    world.enter("narrow", "org/narrow", narrow, 0.5, {"billions": 0.25, "base": "org/alpha-1B"})
    world.enter("canned", "org/canned", {}, 0.99, wording=lambda said: f"Do {', '.join(said)}.")
    said = dict.fromkeys(("organisation", "family", "category", "licence"), MARKDOWN)
    world.enter("markup", NAME, {"nuclear": 0, TOPIC: 0}, 0.7, said, deviations=[IMAGE])
    world.run("paired", "/home/someone/checkpoint", 0.6, root / "pack" / "baselines" / "alpha-1B")
    world.run("quick", "org/quick", 0.95, prompts=2)
    return world
