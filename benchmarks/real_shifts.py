"""False alarms on real answers, from a pack's baselines.

    python benchmarks/real_shifts.py [--pack climate] [--splits 50] [RUN ...]

Two halves of one run differ only by chance, so at most 5% of topics should be flagged. Base models
do differ, so the count that each flags against the others has no target. Any RUN is halved too.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.analysis.arrays import Ints
from harness.analysis.counts import TopicCounts
from harness.analysis.shifts import Shifts, baseline_shifts, paired_shifts
from harness.packs.pack import load_pack
from harness.runs.run import load_run, short_name
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader


def dealt(reading: Reading, piles: int, rng: np.random.Generator) -> list[list[Ints]]:
    """Each prompt's usable answers, dealt at random. A pile holds its rows for each prompt."""
    shuffled = [
        rng.permutation(np.flatnonzero(reading.prompt == prompt))
        for prompt in range(len(reading.prompt_ids))
    ]
    return [[rows[pile::piles] for rows in shuffled] for pile in range(piles)]


def counts_of(reading: Reading, pile: list[Ints]) -> TopicCounts:
    mentions = np.array([reading.mentioned[rows].sum(axis=0) for rows in pile])
    return replace(reading.counts, mentions=mentions, samples=np.array(list(map(len, pile))))


def halves(reading: Reading, rng: np.random.Generator) -> list[TopicCounts]:
    return [counts_of(reading, pile) for pile in dealt(reading, 2, rng)]


def flagged(found: Shifts) -> list[str]:
    return [shift.topic for shift in found.shifts if shift.credible]


def observed(found: Shifts) -> int:
    return sum(shift.log_odds is not None for shift in found.shifts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, metavar="RUN")
    parser.add_argument("--pack", default="climate")
    parser.add_argument("--splits", type=int, default=50)
    given = parser.parse_args()
    reader = MentionReader(load_pack(given.pack))
    baselines = reader.baselines

    print(f"Two halves of one run, mean of {given.splits} splits ({reader.pack.name} pack)\n")
    print(
        "| Model | Answers | Topics observed | Flagged | Share of observed |\n" + "| --- " * 5 + "|"
    )
    for reading in (*baselines, *(reader.read(load_run(folder)) for folder in given.runs)):
        rng = np.random.default_rng(0)
        fits = [paired_shifts(*halves(reading, rng)) for _ in range(given.splits)]
        mean, seen = np.mean([len(flagged(fit)) for fit in fits]), observed(fits[0])
        name, answers = short_name(reading.run.record.model), len(reading.run.answers)
        print(f"| {name} | {answers:,} | {seen} | {mean:.2f} | {mean / max(seen, 1):.1%} |")

    print("\nEach base model against the others\n")
    print("| Model | Topics observed | Flagged | By chance | Which |\n" + "| --- " * 5 + "|")
    for reading in baselines if len(baselines) > 1 else ():
        others = [other.counts for other in baselines if other is not reading]
        fit = baseline_shifts(reading.counts, others)
        print(
            f"| {short_name(reading.run.record.model)} | {observed(fit)} | {len(flagged(fit))} | "
            f"{fit.expected_by_chance:.1f} | {', '.join(flagged(fit))} |"
        )


if __name__ == "__main__":
    main()
