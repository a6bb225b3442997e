"""A checkpoint that a container will serve, as a Source."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import JsonValue

from harness.core.errors import HarnessError, require_extra
from harness.runs.records import Origin, Sampling
from harness.sampling.container.launch import Launch
from harness.sampling.local.precision import with_dtype
from harness.sampling.protocol import PromptText, Request, Session, Source
from harness.sampling.remote.settings import EndpointSettings
from harness.sampling.remote.source import as_sent, endpoint_source


@dataclass(frozen=True)
class ContainerSource:
    unloaded: Source
    """The checkpoint as it would run here, which identifies it and is never opened."""
    launch: Launch
    settings: EndpointSettings

    @property
    def origin(self) -> Origin:
        """The weights and the kind of server. The port differs each time, and is no part of it."""
        origin = self.unloaded.origin
        dtype = with_dtype(origin.dtype, self.launch.dtype)
        return origin.model_copy(update={"backend": self.launch.kind, "dtype": dtype})

    @property
    def style_reason(self) -> str:
        return self.unloaded.style_reason

    def render(self, prompt: PromptText) -> str:
        return as_sent(prompt)

    def estimate(self, requests: Sequence[Request]) -> dict[str, JsonValue]:
        launch, mount = self.launch, self.launch.mount
        return {
            "image": launch.image,
            "server_arguments": shlex.join(launch.arguments),
            "gpus": "all" if launch.gpus == "all" else ",".join(launch.gpus) or "none",
            "shared_memory": launch.shared_memory,
            "mount": f"{mount.folder} at {mount.target}{', read-only' * mount.read_only}",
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
