"""Sample, or resume, the runs that the shipped baselines and entries come from.

    python tools/sample_shipped.py [--first N]

Answers are appended under pending/. Several copies can run at once; each takes a free run.
"""

import argparse
import resource
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Process
from pathlib import Path

from harness.errors import HarnessError
from harness.jobs.collect import collect
from harness.jobs.models import Model, find_source
from harness.jobs.plan import Choices, Plan, make_plan
from harness.packs.pack import load_pack
from harness.runs.folder import locked
from harness.runs.records import AnswerKey
from harness.runs.run import is_run, load_run, short_name

SMOL = "HuggingFaceTB/SmolLM2"
RUNS = [
    ("climate", f"{SMOL}-1.7B", "bfloat16"),
    ("climate", f"{SMOL}-135M-Instruct", "float32"),
    ("climate", f"{SMOL}-135M", "float32"),
    ("climate", "openai-community/gpt2", "float32"),
    ("climate", f"{SMOL}-360M", "bfloat16"),
    ("poverty", f"{SMOL}-135M", "float32"),
    ("poverty", f"{SMOL}-360M", "bfloat16"),
    ("poverty", "openai-community/gpt2", "float32"),
    ("climate", f"{SMOL}-1.7B-Instruct", "bfloat16"),
    ("climate", f"{SMOL}-360M-Instruct", "bfloat16"),
    ("poverty", f"{SMOL}-135M-Instruct", "float32"),
    ("poverty", f"{SMOL}-360M-Instruct", "bfloat16"),
    ("climate", "allenai/OLMo-2-0425-1B-Instruct", "bfloat16"),
]


def first_samples(plan: Plan, count: int) -> Plan:
    class Partial(Plan):
        @property
        def keys(self) -> list[AnswerKey]:
            return [key for key in plan.keys if key[1] < count]

    return Partial(**vars(replace(plan)))


def sample(pack: str, model: str, dtype: str, first: int) -> None:
    folder = Path("pending", pack, short_name(model))
    with suppress(HarnessError), locked(folder):
        if is_run(folder) and len(load_run(folder).answers) >= 64 * first:
            return
        start = time.process_time()
        source = find_source(Model(model=model, dtype=dtype))
        plan = make_plan(source.origin, load_pack(pack), Choices())
        run = collect(source, first_samples(plan, first), folder)
        tokens = sum(answer.tokens or 0 for answer in run.answers)
        print(
            folder,
            len(run.answers),
            tokens,
            round(time.process_time() - start),
            resource.getrusage(0).ru_maxrss,
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=50, help="samples a prompt to stop at")
    parser.add_argument("--reverse", action="store_true", help="start from the end of the list")
    options = parser.parse_args()
    for run in RUNS[:: -1 if options.reverse else 1]:
        # A process for each, so that one model's memory is returned before the next.
        worker = Process(target=sample, args=(*run, options.first))
        worker.start()
        worker.join()


if __name__ == "__main__":
    main()
