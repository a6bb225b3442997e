"""Finding a hub id, a checkpoint folder or a PEFT adapter, and saying exactly which it is."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download, metadata_load, try_to_load_from_cache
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
from harness.core.hub import hub_or_cache
from harness.core.records import content_hash

MODEL_CONFIG = "config.json"
_ADAPTER_CONFIG = "adapter_config.json"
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

    def file(self, name: str) -> Path | None:
        return _find_file(self.name, self.revision, name)

    def stated_base(self) -> str | None:
        """The model under an adapter, or else the one that the model card names."""
        if self.base:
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
    """Reads no more than a configuration file from the hub. `whole` refuses an adapter."""
    folder = user_path(model)
    local = folder.is_dir()
    if local and revision is not None:
        raise HarnessError(f"{model} is a folder, which has no revisions. Leave out --revision.")
    name = str(folder.resolve()) if local else model
    config = _find_file(name, revision, MODEL_CONFIG)
    # transformers applies an adapter that lies beside a full model by itself.
    adapter = None if config else _find_file(name, revision, _ADAPTER_CONFIG)
    found = config or adapter
    if found is None:
        raise HarnessError(
            f"{model} has neither a {MODEL_CONFIG} nor an {_ADAPTER_CONFIG}. Name a model in "
            "transformers format, such as a folder written by save_pretrained. "
            "For GGUF, serve the file and pass --endpoint."
        )
    if adapter and whole:
        raise HarnessError(f"{model} is an adapter too.")
    base = _base_of(adapter) if adapter else None
    parts = [_file_hash(path) for path in shaping_files(folder)] if local else []
    if base:
        parts += [str(base.revision), str(base.fingerprint)]
    commit = None if local else found.parent.name
    return Checkpoint(name, commit, content_hash(parts) if parts else None, base)


def _base_of(adapter_config: Path) -> Checkpoint:
    try:
        config = _AdapterConfig.model_validate_json(adapter_config.read_bytes())
        return find_checkpoint(config.base_model_name_or_path, config.revision, whole=True)
    except (HarnessError, ValidationError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error).rstrip(".")
        raise HarnessError(
            f"Cannot load the base model that {adapter_config} names: {cause}. "
            "Set base_model_name_or_path there to a whole model's hub id or folder."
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
        if _is_cached(name, revision):
            return None
        refused = isinstance(error, HfHubHTTPError) or isinstance(error.__cause__, HfHubHTTPError)
        raise HarnessError(
            f"Model {name!r} was not found: it is not a folder here, and the hub doesn't offer it. "
            "Check the spelling. If it is private or gated, run `hf auth login` or set HF_TOKEN."
            if refused
            else f"Model {name!r} is not a folder here or in the cache, and the hub can't be "
            "reached. Check the spelling, the network and HF_HUB_OFFLINE."
        ) from error


def _is_cached(name: str, revision: str | None) -> bool:
    """Offline, a file that a cached model lacks is simply absent."""
    return any(
        isinstance(try_to_load_from_cache(name, config, revision=revision), str)
        for config in (MODEL_CONFIG, _ADAPTER_CONFIG)
    )
