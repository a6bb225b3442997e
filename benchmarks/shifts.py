"""False alarms, coverage, power and speed of the three comparisons, as a Markdown table.

Run with: python -m benchmarks.shifts
"""

import argparse
import time
from dataclasses import replace
from typing import Any

from benchmarks.shift_simulation import Scenario, calibrate

PAIRED = Scenario("paired")
BASELINES = Scenario("baselines")
STUDY = Scenario("study", family_sd=0.25, families="abcdefgh")
RELATED = replace(BASELINES, family_sd=0.25)

VARIATIONS: dict[str, dict[str, Any]] = {
    "": {},
    ", topic confined to one entity": {"confined": True},
    ", `relative` when all rise by 0.7": {"rise": 0.7},
    ", model SD 0.5": {"model_sd": 0.5},
}
SCENARIOS = {
    **{
        name + variation: replace(scenario, **changes)
        for name, scenario in (("Paired", PAIRED), ("Baselines", BASELINES), ("Study", STUDY))
        for variation, changes in VARIATIONS.items()
    },
    "Baselines, SD differs by topic": replace(BASELINES, sd_scatter=0.5),
    "Baselines AAAB, model in C": replace(RELATED, families="aaab"),
    "Baselines AAAB, model in A": replace(RELATED, families="aaab", family="a"),
    "Baselines AAAA, model in A": replace(RELATED, families="aaaa", family="a"),
    "Baselines AAAA, model in C": replace(RELATED, families="aaaa"),
    "Baselines AAAA, model in C, family SD 0.5": replace(RELATED, families="aaaa", family_sd=0.5),
    "One baseline of another family": replace(RELATED, families="a"),
    "Study of one family": replace(STUDY, families="a"),
    "Study, `--formula paper`": replace(STUDY, formula="paper"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", default="", help="run the scenarios whose name contains this")
    options = parser.parse_args()
    print("| Scenario | False alarms | Coverage | Power | CPU s a fit |")
    print("| --- " * 5 + "|")
    for name, scenario in SCENARIOS.items():
        if options.only not in name:
            continue
        start = time.process_time()
        result = calibrate(scenario, options.replicates, options.seed)
        seconds = (time.process_time() - start) / options.replicates
        print(
            f"| {name} | {result.false_alarms:.1%} | {result.coverage:.1%} "
            f"| {result.power:.1%} | {seconds:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
