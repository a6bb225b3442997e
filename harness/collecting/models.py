"""From a user's description of a model to a ModelSource."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from harness.core.budget import Budget, current_budget, max_cost
from harness.core.errors import HarnessError
from harness.endpoints.address import same_server
from harness.runs.records import Style
from harness.sampling.container.settings import ServeSettings
from harness.sampling.protocol import ModelSource
from harness.sampling.remote.settings import EndpointSettings

if TYPE_CHECKING:
    from harness.sampling.ray.connection import RayCluster

LOCAL = "local"
"""The endpoint that asks outright for this machine."""
# These go with a local model too, since its judge or its baseline may be on a server.
_FOR_THE_JOB = {"max_cost", "api_key_header", "same_model"}
_FOR_ANY_SERVER = {"concurrency", "reasoning_tokens", "check"}


class Model(EndpointSettings, ServeSettings):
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
        for_endpoints = set(EndpointSettings.model_fields) - _FOR_THE_JOB
        if self.serve:
            misplaced = for_endpoints - _FOR_ANY_SERVER | {"device", "batch_size"}
            self._refuse(misplaced, "doesn't go with --serve, so leave one out")
            return self
        self._refuse(set(ServeSettings.model_fields), "needs --serve tgi or --serve vllm")
        if not self.remote:
            self._refuse(for_endpoints - {"endpoint"}, "is for a server, so give an endpoint")
        return self

    def _refuse(self, fields: set[str], why: str) -> None:
        for name in self.model_dump(include=fields, exclude_defaults=True):
            raise ValueError(f"{name.replace('_', '-')} {why}")

    def beside(
        self, model: str, endpoint: str | None = None, api_key_env: str | None = None
    ) -> "Model":
        """Another model, such as a baseline, run on the same hardware in the same way."""
        shared = self.model_dump(include={"device", "dtype", "batch_size", "trust_remote_code"})
        if self.serve and endpoint is None:
            shared |= self.model_dump(include={*ServeSettings.model_fields, "concurrency", "check"})
        if endpoint not in (None, LOCAL):
            shared |= self.model_dump(include=_FOR_THE_JOB)
            # A key goes to no server but the one that it was given for.
            if self.remote and same_server(self.endpoint or "", endpoint or ""):
                shared |= self.model_dump(include={"concurrency", "check"})
                # A free server is free for every model, but any other price is one model's own.
                shared |= {"price": self.price} if self.price == (0, 0) else {}
                api_key_env = api_key_env or self.api_key_env
        return Model(model=model, endpoint=endpoint, api_key_env=api_key_env, **shared)


def one_cap(model: object) -> AbstractContextManager[Budget]:
    """A job on this model runs in this block, so that its `max_cost` covers all of the job."""
    return max_cost(model.max_cost if isinstance(model, Model) else None)


def find_source(
    model: str | Model | ModelSource, cluster: "RayCluster | None" = None
) -> ModelSource:
    """With a `cluster`, its workers sample a checkpoint. Other models stay where they are."""
    if isinstance(model, str):
        model = Model(model=model)
    if not isinstance(model, Model):
        return model
    if model.remote:
        from harness.sampling.remote.source import endpoint_source

        budget = current_budget().within(model.max_cost)
        return endpoint_source(model, model.model or None, model.style, model.revision, budget)
    if cluster and model.serve:
        raise HarnessError("--serve starts a container on this machine. Leave out --ray.")
    from harness.sampling.local.checkpoint import find_checkpoint

    # A mistyped name fails here, before the seconds that importing torch takes.
    checkpoint = find_checkpoint(model.model, model.revision)
    from harness.sampling.local.hardware import choose_device
    from harness.sampling.local.source import checkpoint_source

    if cluster and model.device:
        raise HarnessError("Ray places the model. Pass --ray-gpus instead of --device.")
    source = checkpoint_source(
        checkpoint,
        style=model.style,
        device=cluster.device if cluster else choose_device("cpu" if model.serve else model.device),
        dtype=model.dtype,
        batch_size=model.batch_size,
        trust_remote_code=model.trust_remote_code,
    )
    if model.serve:
        from harness.sampling.container.launch import plan_launch
        from harness.sampling.container.source import ContainerSource

        launch = plan_launch(model.serve, checkpoint, model, model.dtype, model.trust_remote_code)
        return ContainerSource(source, launch, model)
    if cluster is None:
        return source
    from harness.sampling.ray.source import RaySource

    return RaySource(source, checkpoint, cluster, model.trust_remote_code)


def in_memory(
    model: Any,
    tokenizer: Any,
    *,
    name: str | None = None,
    style: Style | None = None,
    batch_size: int | None = None,
) -> ModelSource:
    """A loaded transformers or PEFT model, to evaluate on its device. It is left as it was.

    The result stands for the model as it is now, so call this again after more training.
    """
    from harness.sampling.local.memory import memory_source

    return memory_source(model, tokenizer, name, style, batch_size)
