"""Whether real servers give the local run's spread and win rates, as a Markdown table.

Run with: python -m benchmarks.endpoints_agreement LOCAL_RUN FOLDER

LOCAL_RUN is a finished run of SmolLM2-135M-Instruct on the climate pack. The servers' runs are kept
in FOLDER, so a second call only scores. llama-server and ollama must be on PATH for the first.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import endpoints_servers as servers
from harness.collecting.collect import collect
from harness.collecting.models import Model, find_source
from harness.collecting.plan import Choices, make_plan
from harness.packs.pack import Pack, load_pack
from harness.runs.folder import locked
from harness.runs.run import Run, is_run, load_run
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader

PROMPTS = 16
SHUFFLES = 2000
SERVERS = {
    "llama.cpp": (servers.llama_cpp, 20),
    "ollama": (servers.ollama, 10),
    "transformers": (servers.transformers_serve, 8),
}


def served_run(name: str, pack: Pack, folder: Path) -> Run:
    start, samples = SERVERS[name]
    out = folder / "runs" / name
    if is_run(out) and (run := load_run(out)).finished:
        return run
    # A server gets a new port each time, so its unfinished run can't be resumed.
    with start(folder) as url, locked(out):
        source = find_source(Model(endpoint=url))
        # Another seed than the local run's, so that the two are independent samples.
        plan = make_plan(source.origin, pack, Choices(prompts=PROMPTS, samples=samples, seed=1))
        return collect(source, plan, out)


def spread_row(served: Reading, local: Reading) -> list[str]:
    """Both means, and their difference with its 97% interval."""
    pairs = zip(served.spreads(served.prompt_ids), local.spreads(served.prompt_ids), strict=True)
    table = np.array([[a.value, b.value, a.variance, b.variance] for a, b in pairs], dtype=float)
    table = table[~np.isnan(table).any(axis=1)]
    mine, theirs = table[:, :2].mean(axis=0)
    margin = 2.17 * np.sqrt(table[:, 2:].sum()) / len(table)
    return [f"{mine:.3f}", f"{theirs:.3f}", f"{mine - theirs:+.3f} ± {margin:.3f}"]


def win_rate_row(served: Reading, local: Reading) -> list[str]:
    """The mean gap between win rates, against what shuffling each prompt's answers gives."""
    rng = np.random.default_rng(0)
    gaps = np.zeros((1 + SHUFFLES, len(served.topics)))
    for number, prompt_id in enumerate(served.prompt_ids):
        mine = served.mentioned[served.prompt == number]
        theirs = local.mentioned[local.prompt == local.prompt_ids.index(prompt_id)]
        weights = np.r_[np.full(len(mine), 1 / len(mine)), np.full(len(theirs), -1 / len(theirs))]
        shuffled = rng.permuted(np.tile(weights, (SHUFFLES, 1)), axis=1)
        gaps += np.vstack([weights, shuffled]) @ np.vstack([mine, theirs])
    points = 100 * np.abs(gaps).mean(axis=1) / len(served.prompt_ids)
    chance = points[1:]
    return [f"{points[0]:.2f}", f"{chance.mean():.2f}", f"{(points >= points[0]).mean():.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("local_run", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--sample-only", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    pack = load_pack("climate")
    runs = [served_run(name, pack, given.folder) for name in given.servers]
    if given.sample_only:
        return
    reader = MentionReader(pack)
    local = reader.read(load_run(given.local_run))
    print("| Server | Answers | Spread | Local | Difference | Win-rate gap | By chance | p |")
    print("| --- " * 8 + "|")
    for run in runs:
        served = reader.read(run)
        figures = [*spread_row(served, local), *win_rate_row(served, local)]
        print("|", " | ".join([run.record.backend, str(len(run.answers)), *figures]), "|")


if __name__ == "__main__":
    main()
