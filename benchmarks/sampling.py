"""Useful tokens a second on the real workload, for our sampler and its peers, side by side.

    python -m benchmarks.sampling MODEL [--pack NAME] [--avx2] [--repeats N] [--all-settings]
    python -m benchmarks.sampling random:linear-attention
    python -m benchmarks.sampling random:8b --device cuda --prompts 64

Each engine runs in a process of its own, on the same threads, and in float32 on a CPU. The engines
take turns, and each figure is the median of its turns. Loading is not timed. sampling_models.py
lists the random models. The peers need the `benchmarks` extra, and llama.cpp needs llama-server on
PATH. --avx2 doesn't reach llama.cpp, which picks the best kernels that its build has.
Our GGUF export knows only Llama and GPT-2. Convert another model to float32 with llama.cpp's own
script, and save it as NAME.gguf in the cache's benchmarks folder.
"""

import argparse
import math
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from statistics import median

import torch

from benchmarks import sampling_engines as engines
from benchmarks.sampling_engines import Workload
from benchmarks.sampling_models import saved

BEST_SETTINGS = {
    "harness": engines.command_line,
    "matrix products alone": engines.matrix_products,
    "CTranslate2": partial(engines.ctranslate2, mkl=False, replicas=True),
    "llama.cpp": engines.llama_cpp,
    "generate_batch": partial(engines.generate_batch, rows=50),
    "generate, batched": partial(engines.generate, batched=True),
    "generate, one at a time": partial(engines.generate, batched=False),
}
OTHER_SETTINGS = {
    "harness, from Python": engines.python_api,
    "CTranslate2, shared threads": partial(engines.ctranslate2, mkl=False, replicas=False),
    "CTranslate2, packed MKL": partial(engines.ctranslate2, mkl=True, replicas=True),
    "llama.cpp, BLAS": partial(engines.llama_cpp, flags="-kvu"),
    "llama.cpp, 100 slots": partial(engines.llama_cpp, prompts_at_once=2),
    "llama.cpp, no flash": partial(engines.llama_cpp, flags="-kvu -dev none -fa off"),
    "llama.cpp, separate caches": partial(engines.llama_cpp, flags="-no-kvu -dev none"),
    "generate_batch, 25 rows": partial(engines.generate_batch, rows=25),
}
ON_A_GPU = ("harness", "generate_batch")
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "CT2_FORCE_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def measure(name: str, work: Workload) -> tuple[int, float, float]:
    """Useful tokens, seconds, and the peak GB of this process or of one that it started."""
    torch.set_num_threads(work.threads)
    # These hold one prompt's answers at most, so more prompts only add to the wait.
    holds_one = name.startswith(("generate", "llama.cpp")) and "100 slots" not in name
    if holds_one and work.device == "cpu":
        work = replace(work, prompts=1, samples=2 if name.endswith("at a time") else work.samples)
    with (BEST_SETTINGS | OTHER_SETTINGS)[name](work) as draw:
        start = time.perf_counter()
        tokens = draw()
        seconds = time.perf_counter() - start
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return tokens, seconds, max(each.ru_maxrss for each in used) / 1e6


def in_own_process(name: str, work: Workload) -> tuple[float, float]:
    """Tokens a second, and peak GB."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        tokens, seconds, peak = process.submit(measure, name, work).result()
    print(f"{name}: {tokens} tokens in {seconds:.1f} s", file=sys.stderr)
    return tokens / seconds, peak


def print_medians(turns: dict[str, list[tuple[float, float]]]) -> None:
    rates = {name: [rate for rate, _ in each] for name, each in turns.items() if each}
    ours = median(rates.get("harness", [math.nan]))
    print("| Engine | Tokens/s | Range | The harness is, times | Peak GB |")
    for name, each in rates.items():
        peak = max(peak for _, peak in turns[name])
        spread = f"{min(each):.0f} to {max(each):.0f}"
        print(
            f"| {name} | {median(each):.0f} | {spread} | {ours / median(each):.2f} | {peak:.1f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--pack", default="climate")
    parser.add_argument("--prompts", type=int, default=4)
    parser.add_argument("--samples", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--avx2", action="store_true", help="hold the CPU to AVX2")
    parser.add_argument("--only", nargs="+", choices=BEST_SETTINGS | OTHER_SETTINGS)
    parser.add_argument("--all-settings", action="store_true", help="also the peers' slower ones")
    options = parser.parse_args()
    os.environ |= AVX2 if options.avx2 else {}
    size = options.prompts, options.samples, torch.get_num_threads()
    work = Workload(saved(options.model), *size, options.pack, options.device)
    usual = BEST_SETTINGS | (OTHER_SETTINGS if options.all_settings else {})
    names = options.only or (usual if work.device == "cpu" else ON_A_GPU)
    turns: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    print(work)
    for _ in range(options.repeats):
        for name in list(turns):
            try:
                turns[name].append(in_own_process(name, work))
            except Exception as error:  # A peer may be missing, or may not run this architecture.
                print(f"{name} failed: {error!r}", flush=True)
                del turns[name]
    print_medians(turns)


if __name__ == "__main__":
    main()
