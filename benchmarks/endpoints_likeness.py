"""How often fresh answers show a change of weights, on a server whose replies never repeat."""

import argparse
import random
from pathlib import Path

from harness.runs.run import load_run
from harness.sampling.remote.likeness import could_be_alike
from harness.sampling.remote.probes import FRESH_TO_A_PROMPT, MOST_FRESH

_BASES, _ENTRIES = Path("domains/climate/baselines"), Path("submissions/climate")
_TUNED = _ENTRIES / "SmolLM2-360M-Instruct"
PAIRS = [
    (_TUNED, _TUNED),
    (_BASES / "SmolLM2-360M", _TUNED),
    (_TUNED, _ENTRIES / "SmolLM2-1.7B-Instruct"),
    (_TUNED, _ENTRIES / "SmolLM2-135M-Instruct"),
]
_USABLE_SAMPLES = 42


def texts_by_prompt(folder: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for answer in load_run(folder).answers:
        if answer.sample < _USABLE_SAMPLES:
            found.setdefault(answer.prompt_id, []).append(answer.text)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    trials, chance, fresh = parser.parse_args().trials, random.Random(0), FRESH_TO_A_PROMPT
    for before, after in PAIRS:
        stored, now, noticed = texts_by_prompt(before), texts_by_prompt(after), 0
        for _ in range(trials):
            prompts = chance.sample(sorted(stored), MOST_FRESH // fresh)
            noticed += not could_be_alike([(stored[p][fresh:], now[p][:fresh]) for p in prompts])
        print(f"{before.name}, then {after.name}: called changed in {noticed} of {trials}")


if __name__ == "__main__":
    main()
