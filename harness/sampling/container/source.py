"""A checkpoint that a container will serve, as a ModelSource."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import JsonValue

from harness.core.errors import HarnessError, require_extra
from harness.core.records import content_hash
from harness.runs.records import Origin, Sampling
from harness.sampling.container.launch import Launch
from harness.sampling.local.checkpoint import MODEL_CONFIG
from harness.sampling.local.precision import with_dtype
from harness.sampling.protocol import ModelSource, PromptText, Request, Session
from harness.sampling.remote.settings import EndpointSettings
from harness.sampling.remote.source import as_sent, endpoint_source


@dataclass(frozen=True)
class ContainerSource:
    unloaded: ModelSource
    """The checkpoint as it would run here, which identifies it and is never opened."""
    launch: Launch
    settings: EndpointSettings

    @property
    def origin(self) -> Origin:
        """The weights and the kind of server. The port differs each time, and is no part of it."""
        origin = self.unloaded.origin
        dtype = with_dtype(origin.dtype, self.launch.dtype)
        update = {"backend": self.launch.kind, "dtype": dtype}
        # Answers that TGI gave from the file as it was saved are another model's.
        if config := self.launch.rewritten.get(MODEL_CONFIG):
            update["fingerprint"] = content_hash([origin.fingerprint, config])
        return origin.model_copy(update=update)

    @property
    def style_reason(self) -> str:
        return self.unloaded.style_reason

    def render(self, prompt: PromptText) -> str:
        return as_sent(prompt)

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        launch, mount = self.launch, self.launch.mounts[0]
        return {
            "image": launch.image,
            "server_arguments": shlex.join(launch.arguments),
            "gpus": "all" if launch.gpus == "all" else ",".join(launch.gpus) or "none",
            "shared_memory": launch.shared_memory,
            "mount": f"{mount.folder} at {mount.target}{', read-only' * mount.read_only}",
            "rewritten": ", ".join(launch.rewritten) or "nothing",
        }

    @contextmanager
    def open(self, sampling: Sampling) -> Iterator[Session]:
        # In a checkout, the folder docker/ passes for the package.
        for module in ("docker", "docker.client"):
            require_extra(module, "docker", "--serve")
        from harness.sampling.container.engine import running

        with running(self.launch) as server:
            settings = self.settings.model_copy(update={"endpoint": server.url})
            remote = endpoint_source(settings, None, self.origin.style, None)
            if (found := remote.served.server.name) != self.launch.kind:
                raise HarnessError(
                    f"{self.launch.image} answers as {found}, not as {self.launch.kind}. "
                    "Make --serve and --serve-image agree."
                )
            with remote.connected() as client:
                server.ended.add_done_callback(lambda ended: client.give_up(ended.result()))
                yield remote.session(client, sampling)
