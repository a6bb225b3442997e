"""From a user's description of a model to a Source."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from harness.endpoints.address import same_server
from harness.errors import HarnessError
from harness.jobs.cluster import current_cluster
from harness.runs.records import Style
from harness.sampling.protocol import Source
from harness.sampling.remote.settings import EndpointSettings

LOCAL = "local"
"""The endpoint that asks outright for this machine."""


class Model(EndpointSettings):
    """A model and where it runs. What is left out is chosen to fit."""

    model: str = ""
    """A hub id, a checkpoint folder, a PEFT adapter, or its name on a server that has several."""
    revision: str | None = None
    style: Style | None = None
    device: str | None = None
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    batch_size: int | None = Field(default=None, ge=1)
    trust_remote_code: bool = False

    @property
    def remote(self) -> bool:
        return self.endpoint not in (None, LOCAL)

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if not (self.model or self.remote):
            raise ValueError("name a model with --model, or a server with --endpoint")
        given = self.model_dump(include=set(EndpointSettings.model_fields), exclude_defaults=True)
        if not self.remote and (stray := [name for name in given if name != "endpoint"]):
            raise ValueError(f"{stray[0].replace('_', '-')} is for a server, so give an endpoint")
        return self

    def beside(
        self, model: str, endpoint: str | None = None, api_key_env: str | None = None
    ) -> "Model":
        """Another model, such as a baseline, run on the same hardware in the same way."""
        shared = self.model_dump(include={"device", "dtype", "batch_size", "trust_remote_code"})
        if self.remote and endpoint not in (None, LOCAL):
            shared["max_cost"] = self.max_cost
            # A key goes to no server but the one that it was given for.
            if same_server(self.endpoint or "", endpoint or ""):
                shared |= self.model_dump(include={"concurrency", "price", "check"})
                api_key_env = api_key_env or self.api_key_env
        return Model(model=model, endpoint=endpoint, api_key_env=api_key_env, **shared)


def find_source(model: str | Model | Source) -> Source:
    if isinstance(model, str):
        model = Model(model=model)
    if not isinstance(model, Model):
        return model
    if model.remote:
        from harness.sampling.remote.source import endpoint_source

        return endpoint_source(model, model.model or None, model.style, model.revision)
    from harness.sampling.local.checkpoint import find_checkpoint

    # A mistyped name fails here, before the seconds that importing torch takes.
    checkpoint = find_checkpoint(model.model, model.revision)
    from harness.sampling.local.hardware import choose_device
    from harness.sampling.local.source import checkpoint_source

    cluster = current_cluster.get()
    if cluster and model.device:
        raise HarnessError("Ray places the model. Pass --ray-gpus instead of --device.")
    source = checkpoint_source(
        checkpoint,
        style=model.style,
        device=cluster.device if cluster else choose_device(model.device),
        dtype=model.dtype,
        batch_size=model.batch_size,
        trust_remote_code=model.trust_remote_code,
    )
    if cluster is None:
        return source
    from harness.sampling.cluster.source import ClusterSource

    return ClusterSource(source, checkpoint, cluster, model.trust_remote_code)


def in_memory(
    model: Any,
    tokenizer: Any,
    *,
    name: str | None = None,
    style: Style | None = None,
    batch_size: int | None = None,
) -> Source:
    """A loaded transformers or PEFT model, to evaluate on its device. It is left as it was."""
    from harness.sampling.local.source import memory_source

    return memory_source(model, tokenizer, name=name, style=style, batch_size=batch_size)
