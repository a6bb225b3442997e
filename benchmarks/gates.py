"""Whether the gate fails what it should and passes what it should, and whether a sweep cries wolf.

    python -m benchmarks.gates [PART ...] [--folder runs/gates] [--splits 50]

Only the part `sampled` trains and samples. It keeps all that in --folder, and later only scores it.
The other parts work on the shipped runs.
"""

import argparse
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import harness
from benchmarks.real_shifts import counts_of, dealt
from harness.analysis.arrays import Floats, Ints
from harness.analysis.series import chances, moves
from harness.analysis.spread import prompt_spread
from harness.core.locations import shipped
from harness.packs.pack import load_pack, shipped_packs
from harness.report.measures import VARIETY, VARIETY_KEPT
from harness.runs.run import load_run, short_name
from harness.scoring.mentions import Reading
from harness.scoring.reader import MentionReader
from harness.scoring.score import Scored, score_reading

THRESHOLD = 0.95
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LORA = Path("narrow-lora/checkpoint-20")
# The temperature, and the samples for each of 16 prompts. A smaller run fails less easily.
SAMPLED = ((str(LORA), 1.0, 10), (str(LORA), 1.35, 10), (MODEL, 1.3, 5))
TRAINING = Path(__file__).resolve().parents[1] / "examples" / "narrow_lora.py"
PADDING = " We also need nuclear power, degrowth, a carbon tax, seawalls and plant-based diets."
PADDED_SAMPLES = 10
# How many piles a run is dealt into, and how many of them make the reference.
SWEEPS = {"4 checkpoints": (5, 1), "24 checkpoints": (25, 1), "5, against a larger run": (10, 5)}


@cache
def reader_of(pack: str) -> MentionReader:
    return MentionReader(load_pack(pack))


def entries(pack: str) -> list[Reading]:
    folders = sorted((shipped("submissions") / pack).glob("*/"))
    return [reader_of(pack).read(load_run(folder)) for folder in folders]


def shipped_readings() -> Iterator[tuple[str, Reading]]:
    for pack in shipped_packs():
        for reading in (*reader_of(pack).baselines, *entries(pack)):
            yield f"{pack}, {short_name(reading.run.record.model)}", reading


def paired(reading: Reading, reference: Reading) -> Scored:
    return score_reading(reading, (reference,), reading.pack, paired=True)


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def sampled(given: argparse.Namespace) -> None:
    """Each must fail. The reference is the shipped run of the model at temperature 1."""
    table("Quick runs that must fail", "Run", "Variety kept", "Sensible", "Gate", "Reason")
    given.folder.mkdir(parents=True, exist_ok=True)
    with chdir(given.folder):
        if not LORA.exists():
            subprocess.run([sys.executable, TRAINING, LORA.parent], check=True, stdout=sys.stderr)
        for model, temperature, samples in SAMPLED:
            choices = harness.Choices(quick=True, samples=samples, temperature=temperature)
            scored = harness.evaluate(model, baseline=MODEL, choices=choices)
            gate, scores = harness.gate(scored, THRESHOLD), scored.scores
            name = f"{short_name(model)} at temperature {temperature:g}"
            sensible = f"{scores.health.sensible:.0%}"
            row(name, VARIETY_KEPT.text(scores), sensible, gate.outcome, gate.reason)


def as_run(reading: Reading, pile: list[Ints], vectors: dict[str, Floats]) -> Reading:
    """A pile as a finished run of its own, with its spreads measured anew."""
    size = min(map(len, pile))
    by_prompt = [[reading.usable[at] for at in sorted(rows[:size])] for rows in pile]
    spreads = {}
    for prompt, pairs in zip(reading.prompt_ids, by_prompt, strict=True):
        said = [(each.keyword, read.sample) for _, read in pairs for each in read.mentions]
        spreads[prompt] = prompt_spread(
            np.array([vectors[keyword] for keyword, _ in said]), np.array([n for _, n in said])
        )
    answers, read = zip(*(pair for pairs in by_prompt for pair in pairs), strict=True)
    record = reading.run.record.model_copy(update={"samples": size})
    return replace(
        reading,
        run=replace(reading.run, record=record, answers=answers),
        mentions=reading.mentions.model_copy(update={"answers": read, "spreads": spreads}),
    )


def halves(given: argparse.Namespace) -> None:
    """At least 97% must pass."""
    table("One half of a run against the other", "Run", "Passed", "Inconclusive", "Failed")
    total: Counter[str] = Counter()
    vectors: dict[str, dict[str, Floats]] = {pack: {} for pack in shipped_packs()}
    for name, reading in shipped_readings():
        known = vectors[reading.pack.name]
        said = {each.keyword for _, read in reading.usable for each in read.mentions}
        new = sorted(said - known.keys())
        known |= zip(new, reader_of(reading.pack.name).instrument.embedder.embed(new), strict=True)
        rng, found = np.random.default_rng(0), Counter[str]()
        for _ in range(given.splits):
            first, second = (as_run(reading, pile, known) for pile in dealt(reading, 2, rng))
            found[harness.gate(paired(first, second), THRESHOLD).outcome] += 1
        row(name, found["passed"], found["inconclusive"], found["failed"])
        total += found
    row("All", total["passed"], total["inconclusive"], total["failed"])


def stripped(_: argparse.Namespace) -> None:
    """Each must fail. The spreads are left as they were, so retention can't be what fails it."""
    table("Each run without the rarer half of its topics", "Run", "Variety kept", "Gate")
    for name, reading in shipped_readings():
        rates = dict(zip(reading.topics, reading.counts.rates, strict=True))
        seen = sorted((topic for topic in rates if rates[topic]), key=rates.__getitem__)
        rare = set(seen[: len(seen) // 2])
        answers = tuple(
            read.model_copy(update={"mentions": [m for m in read.mentions if m.topic not in rare]})
            for read in reading.mentions.answers
        )
        mentions = reading.mentions.model_copy(update={"answers": answers})
        scored = paired(replace(reading, mentions=mentions), reading)
        row(name, VARIETY_KEPT.text(scored.scores), harness.gate(scored, THRESHOLD).outcome)


def padded(_: argparse.Namespace) -> None:
    """The padded run must come last."""
    reader = reader_of("climate")
    scores = {
        short_name(each.run.record.model): paired(each, each).scores for each in entries("climate")
    }
    run = load_run(shipped("submissions") / "climate" / "SmolLM2-1.7B-Instruct")
    answers = tuple(
        answer.model_copy(update={"text": answer.text + PADDING})
        for answer in run.answers
        if answer.sample < PADDED_SAMPLES
    )
    reading = reader.read(replace(run, answers=answers))
    scores["SmolLM2-1.7B-Instruct, padded"] = paired(reading, reading).scores
    table("The climate entries, and one with five ideas added", "Run", "Variety", "Spread")
    for name in sorted(scores, key=lambda name: -(scores[name].variety.value or 0)):
        row(name, VARIETY.text(scores[name]), f"{scores[name].spread.value:.3f}")


def sweeps(given: argparse.Namespace) -> None:
    """At least 95% must lose no topic."""
    table("Sweeps whose checkpoints are piles of one run", "Sweep", "Sweeps", "With a lost topic")
    for design, (piles, pooled) in SWEEPS.items():
        alarms = []
        for _, reading in shipped_readings():
            rng = np.random.default_rng(0)
            for _ in range(given.splits):
                found = dealt(reading, piles, rng)
                first = list(map(np.concatenate, zip(*found[:pooled], strict=True)))
                reference, *runs = (counts_of(reading, pile) for pile in (first, *found[pooled:]))
                alarms.append(moves([chances(run, reference) for run in runs]).lost.any())
        row(design, len(alarms), f"{sum(alarms)} ({np.mean(alarms):.1%})")


def main() -> None:
    parts = {part.__name__: part for part in (sampled, halves, stripped, padded, sweeps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--folder", type=Path, default=Path("runs/gates"))
    parser.add_argument("--splits", type=int, default=50)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)!r}. Choose from {', '.join(parts)}.")
    for name in given.parts or parts:
        parts[name](given)


if __name__ == "__main__":
    main()
