"""Useful tokens a second on the real workload, for our sampler and its peers, side by side.

    python -m benchmarks.sampling MODEL [--prompts N] [--samples N] [--all-settings]

Each engine runs in a process of its own, in float32, on the same threads. Loading is not timed.
The peers need the `benchmarks` extra, and llama.cpp needs llama-server on PATH.
"""

import argparse
import os
import resource
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import torch

from benchmarks import sampling_engines as engines
from benchmarks.sampling_engines import Workload

BEST_SETTINGS = {
    "harness": engines.harness,
    "matrix products alone": engines.matrix_products,
    "CTranslate2": partial(engines.ctranslate2, mkl=False, replicas=True),
    "llama.cpp": engines.llama_cpp,
    "generate_batch": partial(engines.generate_batch, rows=50),
    "generate, batched": partial(engines.generate, batched=True),
    "generate, one at a time": partial(engines.generate, batched=False),
}
OTHER_SETTINGS = {
    "CTranslate2, shared threads": partial(engines.ctranslate2, mkl=False, replicas=False),
    "CTranslate2, packed MKL": partial(engines.ctranslate2, mkl=True, replicas=True),
    "llama.cpp, BLAS": partial(engines.llama_cpp, flags="-kvu"),
    "llama.cpp, 100 slots": partial(engines.llama_cpp, prompts_at_once=2),
    "llama.cpp, no flash": partial(engines.llama_cpp, flags="-kvu -dev none -fa off"),
    "llama.cpp, separate caches": partial(engines.llama_cpp, flags="-no-kvu -dev none"),
    "generate_batch, 25 rows": partial(engines.generate_batch, rows=25),
}


def measure(name: str, work: Workload) -> tuple[int, float, float]:
    """Useful tokens, seconds, and this process's peak memory in GB."""
    torch.set_num_threads(work.threads)
    # These hold one prompt's answers at most, so more prompts only add to the wait.
    if name.startswith(("generate", "llama.cpp")) and "100 slots" not in name:
        work = replace(work, prompts=1, samples=2 if name.endswith("at a time") else work.samples)
    with (BEST_SETTINGS | OTHER_SETTINGS)[name](work) as draw:
        start = time.perf_counter()
        tokens = draw()
        seconds = time.perf_counter() - start
    return tokens, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--prompts", type=int, default=4)
    parser.add_argument("--samples", type=int, default=50)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--only", nargs="+", choices=BEST_SETTINGS | OTHER_SETTINGS)
    parser.add_argument("--all-settings", action="store_true", help="also the peers' slower ones")
    options = parser.parse_args()
    work = Workload(options.model, options.prompts, options.samples, options.threads)
    print(f"{work}\n| Engine | Tokens | Seconds | Tokens/s | Peak GB |")
    for name in options.only or BEST_SETTINGS | (OTHER_SETTINGS if options.all_settings else {}):
        external = name.startswith("llama.cpp")
        if external and not shutil.which("llama-server"):
            print(f"| {name} | llama-server is not on PATH |")
            continue
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            job = process.submit(measure, name, work)
            if error := job.exception():
                print(f"| {name} | failed: {error!r} |", flush=True)
                continue
        tokens, seconds, peak = job.result()
        memory = "" if external else f"{peak:.1f}"
        print(
            f"| {name} | {tokens} | {seconds:.1f} | {tokens / seconds:.0f} | {memory} |", flush=True
        )


if __name__ == "__main__":
    main()
