"""Real servers on loopback, on one thread each, all with the same float32 weights."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OLLAMA_NAME = "smollm2-135m-instruct"
GATEWAY_KEY = "sk-made-up-for-the-gateway"
_START_SECONDS = 300
# Ollama would pick a generic ChatML template, which lacks the checkpoint's default system prompt.
_MODELFILE = """FROM {weights}
SYSTEM You are a helpful AI assistant named SmolLM, trained by Hugging Face
PARAMETER num_thread 1
PARAMETER num_ctx 512
"""


@contextmanager
def transformers_serve(folder: Path) -> Iterator[str]:
    port = _free_port()
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", MODEL, "--device", "cpu", "--dtype", "float32"]
    with _serving(
        [*command, "--host", "127.0.0.1", "--port", port], port, "/health", folder
    ) as url:
        yield url


@contextmanager
def llama_cpp(folder: Path, slots: int = 16, port: int | None = None) -> Iterator[str]:
    port = port or _free_port()
    command = ["llama-server", "-m", _weights(folder), "--alias", MODEL, "--port", port]
    sizes = ["--threads", 1, "--parallel", slots, "--ctx-size", 512 * slots]
    with _serving([*command, *sizes], port, "/health", folder) as url:
        yield url


@contextmanager
def ollama(folder: Path, slots: int = 8) -> Iterator[str]:
    port = _free_port()
    settings = {
        "HOME": str(folder / "ollama"),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": str(slots),
    }
    modelfile = folder / "Modelfile"
    modelfile.write_text(_MODELFILE.format(weights=_weights(folder).resolve()))
    with _serving(["ollama", "serve"], port, "/api/version", folder, settings) as url:
        create = ["ollama", "create", OLLAMA_NAME, "--file", str(modelfile)]
        subprocess.run(create, env=os.environ | settings, check=True, capture_output=True)
        yield url


@contextmanager
def litellm(folder: Path, behind: str) -> Iterator[str]:
    """A gateway to the server at `behind`, with a key, a price and a response cache."""
    port, config = _free_port(), folder / "litellm.yaml"
    route = {"model": f"openai/{MODEL}", "api_base": f"{behind}/v1", "api_key": "none"}
    prices = {"input_cost_per_token": 1e-4, "output_cost_per_token": 2e-4}
    settings = {
        "model_list": [{"model_name": "tuned-chat", "litellm_params": route | prices}],
        "general_settings": {"master_key": GATEWAY_KEY},
        "litellm_settings": {"cache": True, "cache_params": {"type": "local"}},
    }
    config.write_text(json.dumps(settings))
    command = ["litellm", "--config", config, "--host", "127.0.0.1", "--port", port]
    offline = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "PYTHONPATH": ""}
    with _serving(command, port, "/health/liveliness", folder, offline) as url:
        yield url


def _weights(folder: Path) -> Path:
    path = folder / "weights.gguf"
    if not path.exists():
        from benchmarks.gguf_export import export_gguf

        export_gguf(MODEL, path.with_suffix(".part")).rename(path)
    return path


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _serving(
    command: Sequence[object],
    port: int,
    health: str,
    folder: Path,
    settings: Mapping[str, str] | None = None,
) -> Iterator[str]:
    url, log = f"http://127.0.0.1:{port}", folder / f"{Path(str(command[0])).name}.log"
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", **(settings or {})}
    with log.open("w") as output:
        server = subprocess.Popen(
            [*map(str, command)],
            env=environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(url + health):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} didn't start:\n{log.read_text()[-2000:]}")
            time.sleep(0.5)
        yield url
    finally:
        # The group holds the workers that the server started.
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _answers(url: str) -> bool:
    with suppress(OSError), urllib.request.urlopen(url, timeout=5):
        return True
    return False
