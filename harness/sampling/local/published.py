"""Loading the hub model that a stranger's run names, if that is safe and it fits this machine."""

import re

import torch
from huggingface_hub import HfApi

from harness.core.errors import HarnessError
from harness.runs.records import Origin
from harness.sampling.local.checkpoint import Checkpoint, find_checkpoint
from harness.sampling.local.hardware import choose_device, free_bytes
from harness.sampling.local.loading import CheckpointLoader
from harness.sampling.local.precision import dtype_of
from harness.sampling.local.source import BACKEND, LocalSource, checkpoint_source

_SAFE_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "adapter_model.safetensors")
# Loading and a forward pass need this much more than the weights themselves.
_HEADROOM = 1.25


def published_source(origin: Origin) -> LocalSource:
    """Raises HarnessError with the reason where the model can't be had. No weights are fetched."""
    if origin.backend != BACKEND:
        raise HarnessError(
            "It was not sampled by this tool's own engine, so its seeds are unknown."
        )
    if not re.fullmatch(r"[0-9a-f]{40}", origin.revision or ""):
        raise HarnessError("It names no commit of a model on the hub.")
    checkpoint = find_checkpoint(origin.model, origin.revision)
    if checkpoint.fingerprint != origin.fingerprint:
        raise HarnessError("The model under its adapter is no longer the one that was sampled.")
    for part in filter(None, (checkpoint, checkpoint.base)):
        _check_published(part)
    device = choose_device(None)
    loader = CheckpointLoader(checkpoint, trust_remote_code=False)
    dtype = _fitting_dtype(loader.parameters(), origin, device)
    return checkpoint_source(checkpoint, device=device, style=origin.style, dtype=dtype)


def _check_published(checkpoint: Checkpoint) -> None:
    name = checkpoint.name
    if checkpoint.revision is None:
        raise HarnessError("Its adapter sits on a model that is not on the hub.")
    if not checkpoint.holds(_SAFE_WEIGHTS):
        raise HarnessError(f"{name} has no safetensors weights, and other formats can hold code.")
    # Anyone can put a commit under another's model, by opening a pull request there.
    commit = checkpoint.revision
    if commit != find_checkpoint(name).revision and not _in_history(name, commit):
        raise HarnessError(f"Its commit is on no branch or tag of {name}.")


def _in_history(name: str, commit: str) -> bool:
    hub = HfApi()
    try:
        refs = hub.list_repo_refs(name)
        tips = [ref.target_commit for ref in (*refs.branches, *refs.tags)]
        return commit in tips or any(
            earlier.commit_id == commit
            for tip in tips
            for earlier in hub.list_repo_commits(name, revision=tip)
        )
    except Exception as error:  # The HTTP library's errors differ between releases of the client.
        raise HarnessError(
            f"Its commit is not the latest of {name}, and the hub didn't give the history."
        ) from error


def _fitting_dtype(parameters: int, origin: Origin, device: str) -> str:
    """float32 adds no rounding of its own. A run in 16 bits may also be replayed in those."""
    own = dtype_of(origin.dtype)
    smallest = str(own) if own in ("bfloat16", "float16") else "float32"
    count = torch.cuda.device_count() if device == "cuda" else 1
    free = free_bytes(torch.device(device)) * count
    for dtype in ("float32", smallest):
        needed = parameters * getattr(torch, dtype).itemsize * _HEADROOM
        if needed <= free:
            return dtype
    raise HarnessError(
        f"{origin.model} needs {needed / 1e9:,.1f} GB, and this machine has {free / 1e9:,.1f} free."
    )
