"""Working out how a checkpoint's server is started, without asking the engine anything."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import constants, get_token

from harness.core.errors import HarnessError
from harness.sampling.container.settings import ServerKind, ServeSettings
from harness.sampling.container.tgi_files import JsonObject, rewritten_files
from harness.sampling.local.checkpoint import MODEL_CONFIG, Checkpoint, shaping_files

IMAGES: dict[ServerKind, str] = {
    "tgi": "ghcr.io/huggingface/text-generation-inference:3.3.7",
    "vllm": "vllm/vllm-openai:v0.23.0",
}
PORT = 8000
MODEL_FOLDER = "/model"
_SHARED_MEMORY = "8g"
_START_SECONDS = 3600
_CACHE_FOLDER = "/data"
_ORIGINAL_FOLDER = "/checkpoint"
# vLLM won't start unless the longest context fits the GPU. This holds an answer and its reasoning.
_CONTEXT_TOKENS = 16384
_HUB_VARIABLES = ("HF_ENDPOINT", "HF_HUB_OFFLINE")
_NO_TELEMETRY = {
    "USAGE_STATS": "off",
    "VLLM_NO_USAGE_STATS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}

Gpus = Literal["all"] | tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Mount:
    folder: Path
    target: str
    read_only: bool


@dataclass(frozen=True)
class Launch:
    kind: ServerKind
    image: str
    arguments: tuple[str, ...]
    dtype: str | None
    """None where the server chooses."""
    checkpoint: Checkpoint
    rewritten: dict[str, JsonObject]
    """The files that the server gets in place of the checkpoint's own."""
    mounts: tuple[Mount, ...]
    gpus: Gpus
    shared_memory: str
    start_seconds: float
    environment: dict[str, str] = field(repr=False)
    """The only part that holds the hub token."""


def plan_launch(
    kind: ServerKind,
    checkpoint: Checkpoint,
    settings: ServeSettings,
    dtype: str | None,
    trust_remote_code: bool,
) -> Launch:
    if checkpoint.base:
        raise HarnessError(
            f"{checkpoint.name} is an adapter, and --serve takes a whole model. "
            "Save it with merge_and_unload, or leave out --serve."
        )
    if (kind, dtype) == ("tgi", "float32"):
        raise HarnessError("TGI has no float32. Leave out --dtype, or pass --serve vllm.")
    config = _config(checkpoint)
    gpus = _gpus(settings.serve_gpus)
    dtype = dtype or _half_precision(config)
    rewritten = rewritten_files(checkpoint) if kind == "tgi" else {}
    mount, environment = _model_access(checkpoint, _ORIGINAL_FOLDER if rewritten else MODEL_FOLDER)
    revision = None if rewritten else checkpoint.revision
    model = checkpoint.name if revision else MODEL_FOLDER
    shards = _shards(settings.serve_shards, gpus, config)
    flags: dict[str, object] = {"revision": revision, "dtype": dtype, "port": PORT}
    if kind == "tgi":
        arguments = ["--model-id", model]
        flags |= {"hostname": "0.0.0.0", "num-shard": shards}
    else:
        arguments = [model]
        context = config.get("max_position_embeddings") or 0
        flags |= {
            "host": "0.0.0.0",
            "tensor-parallel-size": shards,
            "tokenizer-revision": revision,
            "generation-config": "vllm",
            "max-model-len": _CONTEXT_TOKENS if context > _CONTEXT_TOKENS else None,
        }
    for name, value in flags.items():
        arguments += [f"--{name}", str(value)] if value else []
    return Launch(
        kind=kind,
        image=settings.serve_image or IMAGES[kind],
        arguments=(*arguments, *["--trust-remote-code"] * trust_remote_code),
        dtype=dtype,
        checkpoint=checkpoint,
        rewritten=rewritten,
        mounts=(mount,),
        gpus=gpus,
        shared_memory=settings.serve_shm or _SHARED_MEMORY,
        start_seconds=settings.serve_timeout or _START_SECONDS,
        environment=environment | _NO_TELEMETRY,
    )


def _config(checkpoint: Checkpoint) -> dict[str, Any]:
    """With the settings of a multimodal model's language part on top."""
    config = checkpoint.settings(MODEL_CONFIG)
    return dict(config | (config.get("text_config") or {}))


def _half_precision(config: dict[str, Any]) -> str | None:
    """The checkpoint's own, since TGI would turn bfloat16 into float16."""
    own = config.get("dtype") or config.get("torch_dtype")
    return own if own in ("bfloat16", "float16") and "quantization_config" not in config else None


def _gpus(asked: str | None) -> Gpus:
    # The engine doesn't know of the variable, and would hand over other people's GPUs.
    named = asked or os.environ.get("CUDA_VISIBLE_DEVICES", "all").replace(" ", "")
    if named == "all":
        return "all"
    return () if named in ("none", "", "-1") else tuple(dict.fromkeys(named.split(",")))


def _shards(asked: int | None, gpus: Gpus, config: dict[str, Any]) -> int:
    listed = None if gpus == "all" else max(1, len(gpus))
    shards = asked or listed or 1
    if listed and shards > listed:
        raise HarnessError(
            f"{shards} shards need a GPU each, and the container would get {len(gpus)}. "
            "Lower --serve-shards, or list more in --serve-gpus."
        )
    if isinstance(heads := config.get("num_attention_heads"), int) and heads % shards:
        raise HarnessError(
            f"The model's {heads} attention heads can't be split over {shards} shards. "
            "Give --serve-shards a number that divides them."
        )
    return shards


def _model_access(checkpoint: Checkpoint, target: str) -> tuple[Mount, dict[str, str]]:
    """A folder's server gets that folder alone. A hub model's gets the cache and the token."""
    if checkpoint.revision is None:
        folder = Path(checkpoint.name)
        for path in shaping_files(folder):
            if not path.resolve().is_relative_to(folder):
                raise HarnessError(
                    f"{path} links to a file outside its folder, which a container can't follow. "
                    "Name the model's hub id, or a copy made with `cp -rL`."
                )
        return Mount(folder, target, read_only=True), {}
    given = {name: os.environ.get(name) for name in _HUB_VARIABLES} | {"HF_TOKEN": get_token()}
    environment = {name: value for name, value in given.items() if value}
    # TGI's launcher reads the older name.
    environment |= dict.fromkeys(["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"], _CACHE_FOLDER)
    cache = Path(constants.HF_HUB_CACHE).resolve()
    return Mount(cache, _CACHE_FOLDER, read_only=False), environment
