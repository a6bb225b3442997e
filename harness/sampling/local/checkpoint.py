"""Finding a hub id, a checkpoint folder or a PEFT adapter, and saying exactly which it is."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import (
    constants,
    file_exists,
    hf_hub_download,
    metadata_load,
    snapshot_download,
    try_to_load_from_cache,
)
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    RemoteEntryNotFoundError,
    RevisionNotFoundError,
)
from pydantic import BaseModel, Field, ValidationError
from yaml import YAMLError

from harness.core.errors import HarnessError
from harness.core.files import explain, user_path
from harness.core.hub import hub_or_cache, load_remedy
from harness.core.records import content_hash

MODEL_CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"
_CONFIGS = (MODEL_CONFIG, ADAPTER_CONFIG)
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_WHOLE_WEIGHTS = tuple(
    name + index
    for name in ("model.safetensors", "pytorch_model.bin")
    for index in ("", ".index.json")
)
# Part of an adapter's fingerprint. Answers from before it was 2 may be its base model's.
_ADAPTER_LOADING = "2"
_SHAPING_FILES = (
    *("*.safetensors", "*model*.bin", "*.index.json", "*config.json", "*.py"),
    *("*token*", "vocab.*", "merges.txt", "*.model", "tekken.json", "chat_template.*"),
)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    name: str
    """A hub id, or a folder's absolute path."""
    revision: str | None
    """The hub commit."""
    fingerprint: str | None
    """A hash of local files, and of the model under an adapter."""
    base: "Checkpoint | None"
    """The model that an adapter sits on."""
    has_spare_weights: bool = False
    """Whether a whole model, which may or may not have it merged in, lies beside the adapter."""

    def file(self, name: str) -> Path | None:
        return _find_file(self.name, self.revision, name)

    def holds(self, filenames: tuple[str, ...]) -> bool:
        """Whether it has any of these files. None is downloaded."""
        name, commit = self.name, self.revision
        if commit is None:
            return any(Path(name, filename).is_file() for filename in filenames)
        with hub_or_cache(name):
            return _is_cached(name, commit, filenames) or (
                not constants.HF_HUB_OFFLINE
                and any(file_exists(name, filename, revision=commit) for filename in filenames)
            )

    def settings(self, name: str) -> dict[str, Any]:
        """What one of its JSON files holds, or nothing if it has no such file."""
        path = self.file(name)
        return {**json.loads(path.read_bytes())} if path else {}

    def fetched_files(self) -> list[Path]:
        """What loading reads. A hub model's weights are downloaded, in safetensors form alone."""
        if self.revision is None:
            return shaping_files(Path(self.name))
        try:
            with hub_or_cache(self.name):
                folder = snapshot_download(
                    self.name,
                    revision=self.revision,
                    allow_patterns=list(_SHAPING_FILES),
                    ignore_patterns=["*/*", "*.bin", "consolidated*"],
                    local_files_only=constants.HF_HUB_OFFLINE,
                )
        except (OSError, HfHubHTTPError) as error:
            remedy = load_remedy(error, "Check the network, and run the same command again.")
            raise HarnessError(f"Cannot download {self.name}. {remedy}") from error
        return shaping_files(Path(folder))

    def stated_base(self) -> str | None:
        """The model under an adapter, or else the one that the model card names."""
        if self.base and self.base.name != self.name:
            return self.base.name
        with suppress(HarnessError, OSError, ValueError, YAMLError):
            card = self.file("README.md")
            match card and (metadata_load(card) or {}).get("base_model"):
                case str(name) | [str(name)] if name != self.name:
                    return name
        return None


class _AdapterConfig(BaseModel):
    # An empty name would be the working folder, whichever model lies there.
    base_model_name_or_path: str = Field(min_length=1)
    revision: str | None = None


def find_checkpoint(model: str, revision: str | None = None, *, whole: bool = False) -> Checkpoint:
    """Reads no more than configuration files from the hub. `whole` refuses an adapter."""
    name = _full_name(model)
    local = Path(name).is_dir()
    if local and revision is not None:
        raise HarnessError(f"{model} is a folder, which has no revisions. Leave out --revision.")
    config, adapter = (_find_file(name, revision, file) for file in _CONFIGS)
    found = config or adapter
    if found is None:
        raise _no_model(model)
    commit = None if local else found.parent.name
    parts = [_file_hash(path) for path in shaping_files(Path(name))] if local else []
    plain = Checkpoint(name, commit, content_hash(parts) if parts else None, None)
    if adapter is None:
        if local and plain.holds(_ADAPTER_WEIGHTS):
            raise HarnessError(
                f"{model} has an adapter's weights but no {ADAPTER_CONFIG}, so they can't be "
                "applied. Put that file back, or move the adapter's weights out of the folder."
            )
        return plain
    both = config is not None and plain.holds(_WHOLE_WEIGHTS)
    if both and not plain.holds(_ADAPTER_WEIGHTS):
        return plain
    if whole:
        raise HarnessError(f"{model} is an adapter too.")
    base = _base_of(adapter, plain if both else None)
    fingerprint = content_hash([*parts, base.revision, base.fingerprint, _ADAPTER_LOADING])
    return Checkpoint(name, commit, fingerprint, base, both and base is not plain)


def holds_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _CONFIGS)


def spare_weights_remedy(checkpoint: Checkpoint) -> str:
    where = f"Download it with `hf download {checkpoint.name} --local-dir`. "
    return (
        f"{where if checkpoint.revision else ''}If the adapter is merged into those weights, move "
        "the adapter_* files out of the folder. If it goes on top of them, set "
        f"base_model_name_or_path in {ADAPTER_CONFIG} to the folder itself."
    )


def _full_name(model: str) -> str:
    path = user_path(model)
    if path.is_file():
        raise HarnessError(
            f"{model} is a GGUF file, which llama.cpp and Ollama run. Serve it, as with "
            "`llama-server --model FILE`, and pass --endpoint http://127.0.0.1:8080."
            if path.suffix.lower() == ".gguf"
            else f"{model} is a file. Name the folder that holds the whole checkpoint."
        )
    return str(path.resolve()) if path.is_dir() else model


def _no_model(model: str) -> HarnessError:
    folder = user_path(model)
    inside = filter(holds_model, folder.glob("*"))
    # Shorter names first puts checkpoint-900 before checkpoint-1000.
    last = max(inside, key=lambda path: (len(path.name), path.name), default=None)
    remedy = (
        f"Name one of the checkpoints inside it, such as {last}, or follow them all with "
        f"`harness sweep {model}`."
        if last
        else "Name a model in transformers format, such as a folder written by save_pretrained. "
        "For GGUF, serve the file and pass --endpoint."
    )
    return HarnessError(f"{model} has neither a {MODEL_CONFIG} nor an {ADAPTER_CONFIG}. {remedy}")


def _base_of(adapter_config: Path, beside: Checkpoint | None) -> Checkpoint:
    """`beside` is the whole model in the adapter's own folder."""
    remedy = "Set base_model_name_or_path there to a whole model's hub id or folder."
    try:
        config = _AdapterConfig.model_validate_json(adapter_config.read_bytes())
        name = _full_name(config.base_model_name_or_path)
        if beside and name == beside.name:
            return beside
        # A folder has one version, whatever the file says of the model that it was copied from.
        revision = None if Path(name).is_dir() else config.revision
        if revision:
            remedy = f"If its revision {revision!r} is stale, set that to null. {remedy}"
        return find_checkpoint(name, revision, whole=True)
    except (HarnessError, ValidationError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error).rstrip(".")
        if beside:
            remedy = (
                "Without it, there is no telling whether the whole weights beside the adapter "
                f"include it. {spare_weights_remedy(beside)}"
            )
        raise HarnessError(
            f"Cannot load the base model that {adapter_config} names: {cause}. {remedy}"
        ) from error


def shaping_files(folder: Path) -> list[Path]:
    """What loading reads, as against a trainer's optimiser state and logs."""
    found = {path for pattern in _SHAPING_FILES for path in folder.glob(pattern)}
    return sorted(path for path in found if path.is_file())


def _file_hash(path: Path) -> str:
    """The whole content: a trainer can overwrite weights and keep their size and date."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _find_file(name: str, revision: str | None, filename: str) -> Path | None:
    if Path(name).is_dir():
        path = Path(name, filename)
        return path if path.is_file() else None
    try:
        with hub_or_cache(name):
            return Path(hf_hub_download(name, filename, revision=revision))
    except RemoteEntryNotFoundError:
        return None
    except GatedRepoError as error:
        raise HarnessError(
            f"{name} is gated. Accept its terms at https://huggingface.co/{name}, "
            "then run `hf auth login` or set HF_TOKEN."
        ) from error
    except RevisionNotFoundError as error:
        raise HarnessError(
            f"{name} has no revision {revision!r}. Name one of its branches, tags or commits."
        ) from error
    except HFValidationError as error:
        raise HarnessError(
            f"{name!r} is neither a folder nor a hub id such as org/model. Check the path."
        ) from error
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        # Offline, a file that a cached model lacks is simply absent.
        if _is_cached(name, revision, _CONFIGS):
            return None
        refused = isinstance(error, HfHubHTTPError) or isinstance(error.__cause__, HfHubHTTPError)
        raise HarnessError(
            f"Model {name!r} was not found: it is not a folder here, and the hub doesn't offer it. "
            "Check the spelling. If it is private or gated, run `hf auth login` or set HF_TOKEN."
            if refused
            else f"Model {name!r}{f' at revision {revision!r}' if revision else ''} is not a "
            "folder here or in the cache, and the hub can't be reached. "
            "Check the spelling, the network and HF_HUB_OFFLINE."
        ) from error


def _is_cached(name: str, revision: str | None, filenames: tuple[str, ...]) -> bool:
    return any(
        isinstance(try_to_load_from_cache(name, filename, revision=revision), str)
        for filename in filenames
    )
