"""Our sampler and its peers, each loaded and ready to be timed on the same work."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks.sampling_setup import planned
from harness import Choices, Model
from harness.collecting.plan import Plan
from harness.core.locations import cache_folder
from harness.core.prepack import prepacked
from harness.runs.records import Sampling
from harness.runs.run import ANSWERS_FILE, load_run, short_name

SETTINGS = Sampling()
SEED = 2027
Draw = Callable[[], int]
"""Samples the whole workload and gives its useful tokens: an answer's own, up to its stop token."""


@dataclass(frozen=True)
class Workload:
    model: str
    prompts: int
    samples: int
    threads: int
    pack: str = "climate"
    device: str = "cpu"

    @cached_property
    def _planned(self) -> tuple[Any, Plan]:
        choices = Choices(prompts=self.prompts, samples=self.samples, seed=SEED)
        return planned(Model(model=self.model, device=self.device), choices, self.pack)

    @property
    def source(self) -> Any:
        return self._planned[0]

    @cached_property
    def requests(self) -> list[Any]:
        _, plan = self._planned
        return [plan.request(key) for key in plan.keys]

    @cached_property
    def tokens(self) -> list[list[int]]:
        """Each prompt, as every engine receives it."""
        return [list(self.source.codec.encode(r.prompt)) for r in self.requests[:: self.samples]]

    @property
    def stops(self) -> list[int]:
        return sorted(self.source.codec.stop_tokens)

    def useful(self, reply: list[int]) -> int:
        return next((n for n, token in enumerate(reply, 1) if token in self.stops), len(reply))

    def converted(self, suffix: str) -> Path:
        return cache_folder("benchmarks") / f"{short_name(self.model)}.{suffix}"


@contextmanager
def command_line(work: Workload) -> Iterator[Draw]:
    """`harness eval` with its defaults, from its first line of progress to its last answer."""
    options = {name: getattr(work, name) for name in ("model", "pack", "prompts", "samples")}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "run")
        options |= {"device": work.device, "seed": SEED, "out": out}
        words = [f"--{name}={value}" for name, value in options.items()]
        command = [sys.executable, "-m", "harness", "eval", *words]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:

            def draw() -> int:
                answers, wanted = out / ANSWERS_FILE, work.prompts * work.samples
                while not answers.exists() or answers.read_bytes().count(b"\n") < wanted:
                    if job.poll():
                        raise RuntimeError(job.stderr.read().decode())
                    time.sleep(0.05)
                return sum(answer.tokens for answer in load_run(out).answers)

            try:
                next((line for line in job.stderr if line.startswith(b"Sampling")), None)
                yield draw
            finally:
                job.kill()


@contextmanager
def python_api(work: Workload) -> Iterator[Draw]:
    with work.source.open(SETTINGS) as session:
        yield lambda: sum(answer.tokens for answer in session.sampler.sample(work.requests))


def _generation(work: Workload) -> Any:
    return transformers.GenerationConfig(
        **SETTINGS.model_dump(),
        do_sample=True,
        top_k=0,
        eos_token_id=work.stops,
        pad_token_id=work.stops[0],
    )


@contextmanager
def generate(work: Workload, batched: bool) -> Iterator[Draw]:
    model, config = work.source.load(), _generation(work)
    config.num_return_sequences = work.samples if batched else 1

    def draw() -> int:
        return sum(
            work.useful(row[len(prompt) :].tolist())
            for prompt in work.tokens * (1 if batched else work.samples)
            for row in model.generate(
                torch.tensor([prompt], device=model.device), generation_config=config
            )
        )

    yield draw


@contextmanager
def generate_batch(work: Workload, rows: int) -> Iterator[Draw]:
    model, config = work.source.load(), _generation(work)
    batching = transformers.ContinuousBatchingConfig(
        page_size=16, num_blocks=12 * rows, max_batch_tokens=256, max_requests_per_batch=rows
    )
    if work.device != "cpu":
        batching = transformers.ContinuousBatchingConfig()  # It sizes itself to a GPU's memory.
    prompts = [prompt for prompt in work.tokens for _ in range(work.samples)]

    def draw() -> int:
        replies = model.generate_batch(prompts, config, batching, warmup=False).values()
        return sum(work.useful(reply.generated_tokens) for reply in replies)

    yield draw


@contextmanager
def ctranslate2(work: Workload, mkl: bool, replicas: bool) -> Iterator[Draw]:
    """With the prompt's state cached; `replicas` gives each thread a batch of its own."""
    os.environ |= {"CT2_USE_MKL": str(int(mkl)), "CT2_USE_EXPERIMENTAL_PACKED_GEMM": str(int(mkl))}
    import ctranslate2 as ct2

    folder = work.converted("ct2")
    if not folder.exists():
        ct2.converters.TransformersConverter(work.model).convert(
            str(folder), quantization="float32"
        )
    threads = {"inter_threads" if replicas else "intra_threads": work.threads}
    generator = ct2.Generator(str(folder), compute_type="float32", **{"intra_threads": 1} | threads)
    spell = transformers.AutoTokenizer.from_pretrained(work.model).convert_ids_to_tokens

    def draw() -> int:
        pending = [
            generator.generate_batch(
                [spell(prompt[-1:])] * work.samples,
                static_prompt=spell(prompt[:-1]),
                include_prompt_in_result=False,
                max_length=SETTINGS.max_new_tokens,
                sampling_topk=0,
                sampling_topp=SETTINGS.top_p,
                end_token=work.stops,
                return_end_token=True,
                asynchronous=True,
            )
            for prompt in work.tokens
        ]
        return sum(
            work.useful(each.result().sequences_ids[0]) for batch in pending for each in batch
        )

    yield draw


@contextmanager
def llama_cpp(
    work: Workload, prompts_at_once: int = 1, flags: str = "-kvu -dev none"
) -> Iterator[Draw]:
    """A slot for each answer, and one request a prompt, so that each prompt is read once."""
    import httpx

    from benchmarks.gguf_export import export_gguf

    weights = work.converted("gguf")
    if not weights.exists():
        export_gguf(work.model, weights)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    slots = work.samples * prompts_at_once
    command = f"--port {port} -t {work.threads} -np {slots} -c {256 * slots} --cache-ram 0"
    command += f" --log-disable {flags}"
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=3600, trust_env=False)
    # The server fails a whole request over one broken character, which random weights often draw.
    tokenizer = transformers.AutoTokenizer.from_pretrained(work.model)
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    barred = [[token, False] for token, text in enumerate(texts) if "\ufffd" in text]

    def ask(prompt: list[int]) -> int:
        body = {
            "prompt": prompt,
            "n": work.samples,
            "n_predict": SETTINGS.max_new_tokens,
            "samplers": ["top_p"],
            "top_p": SETTINGS.top_p,
            "logit_bias": barred,
        }
        response = client.post("/completion", json=body)
        if response.is_error:  # httpx's own error can't be passed between processes.
            raise RuntimeError(response.text)
        return sum(reply["tokens_predicted"] for reply in response.json())

    def ready() -> bool:
        try:
            return client.get("/health").is_success
        except httpx.TransportError:
            return False

    server = subprocess.Popen(["llama-server", "-m", str(weights), *command.split()])
    try:
        while server.poll() is None and not ready():
            time.sleep(0.2)
        with ThreadPoolExecutor(prompts_at_once) as pool:
            yield lambda: sum(pool.map(ask, work.tokens))
    finally:
        server.kill()
        server.wait()


@contextmanager
def matrix_products(work: Workload) -> Iterator[Draw]:
    """The limit for an engine that computes every token: the linear layers and nothing else."""
    rows, steps = 128, 4
    model = work.source.load()
    inputs = {}
    hooks = [
        layer.register_forward_pre_hook(lambda layer, given: inputs.update({layer: given[0]}))
        for layer in model.modules()
        if isinstance(layer, torch.nn.Linear | transformers.Conv1D)
    ]
    with torch.inference_mode(), prepacked(model):
        model(torch.zeros(rows, 1, dtype=torch.long), use_cache=False)
        for hook in hooks:
            hook.remove()

        def draw() -> int:
            for layer, given in [*inputs.items()] * steps:
                layer(given)
            return rows * steps

        draw()
        yield draw
