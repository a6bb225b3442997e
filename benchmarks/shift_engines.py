"""How closely the fast engine follows NUTS, and how much sooner, as a Markdown table.

Run with: python -m benchmarks.shift_engines
"""

import argparse
import time

import numpy as np

from benchmarks.shift_simulation import Scenario, simulate
from harness.analysis.arrays import Floats
from harness.analysis.fast import fast_draws
from harness.analysis.intervals import from_draws
from harness.analysis.nuts import nuts_draws
from harness.analysis.pooling import with_pooled_priors
from harness.analysis.specification import ModelTerms, Specification, specify

STUDY = Scenario("study", family_sd=0.25, families="abcdefgh")
CASES: dict[str, tuple[Scenario, ModelTerms]] = {
    "Paired": (Scenario("paired"), "paired"),
    "Baselines": (Scenario("baselines", family_sd=0.25, families="aaab"), "default"),
    "Study": (STUDY, "default"),
    "Study, eq. 4": (STUDY, "paper"),
}
# Suppressed from 10%, unshifted at 1%, and unshifted at 50%.
TOPICS = [1, 20, 47]


def specification(scenario: Scenario, design: ModelTerms, seed: int) -> Specification:
    """All 48 topics, with the priors that the product would use."""
    world = simulate(scenario, seed)
    models = world.bases + world.others
    groups = np.array([("base", "post-trained", "large").index(m.category) for m in models])
    spec = specify(models, groups, design)
    return with_pooled_priors(spec) if design == "default" else spec


def gaps(fast: Floats, nuts: Floats) -> tuple[float, float]:
    """The largest difference in a median, and in an interval's end, in posterior SDs."""
    differences = []
    for index in np.ndindex(nuts.shape[:2]):
        ours, theirs = (from_draws(draws[index]).model_dump() for draws in (fast, nuts))
        differences.append([abs(ours[key] - theirs[key]) / nuts[index].std() for key in ours])
    value, low, high = np.max(differences, axis=0)
    return float(value), float(max(low, high))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", default="", help="run the cases whose name contains this")
    options = parser.parse_args()
    columns = ["Model", "Median gap", "End gap", "R-hat", "ESS", "Divergences", "NUTS s", "Fast s"]
    print("|", " | ".join(columns), "|\n" + "| --- " * len(columns) + "|")
    for name, (scenario, design) in CASES.items():
        if options.only not in name:
            continue
        spec = specification(scenario, design, options.seed)
        start = time.process_time()
        fast = fast_draws(spec)
        fast_seconds = (time.process_time() - start) / len(spec.mentions)
        # The C compiler runs in child processes, so its time is not charged to NUTS.
        start = time.process_time()
        nuts, checks = nuts_draws(spec.only(np.array(TOPICS)), [str(topic) for topic in TOPICS])
        nuts_seconds = (time.process_time() - start) / len(TOPICS)
        median_gap, end_gap = gaps(fast[:, TOPICS], nuts)
        print(
            f"| {name} | {median_gap:.2f} | {end_gap:.2f} | {max(c.r_hat for c in checks):.3f} "
            f"| {min(min(c.ess_bulk, c.ess_tail) for c in checks):.0f} "
            f"| {sum(c.divergences for c in checks)} | {nuts_seconds:.1f} | {fast_seconds:.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
