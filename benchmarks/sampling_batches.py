"""How many of a stored run's answers change when they are drawn again in other batches.

python -m benchmarks.sampling_batches RUN [--prompts N] [--batch-size N]
"""

import argparse
from pathlib import Path

from benchmarks.sampling_setup import planned_again
from harness.collecting.collect import draw_answers
from harness.runs.run import load_run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--prompts", type=int, default=8)
    parser.add_argument("--batch-size", type=int, default=64)
    options = parser.parse_args()
    run = load_run(options.run)
    source, plan = planned_again(run.record, options.prompts, batch_size=options.batch_size)
    with source.open(plan.sampling) as session:
        drawn = set(draw_answers(session.sampler, plan, plan.keys))
    print(f"{len(drawn - set(run.answers))} of {len(drawn)} answers differ")


if __name__ == "__main__":
    main()
