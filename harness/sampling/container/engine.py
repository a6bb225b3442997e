"""A server's container through the Docker SDK: pulled, started, watched and always removed."""

import http.client
import re
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from docker.client import DockerClient
from docker.errors import DockerException, ImageNotFound, NotFound
from docker.types import DeviceRequest, LogConfig, Mount
from urllib3.exceptions import HTTPError as Urllib3Error

from harness.core.errors import HarnessError
from harness.sampling.container.launch import PORT, Launch
from harness.sampling.container.log import ServerLog, logger
from harness.sampling.container.signals import uninterrupted, unwinding
from harness.sampling.container.staging import staged

LABEL = "monoculture-harness"
POLL_SECONDS = 0.5
HEALTH_SECONDS = 10.0
_HOST = "127.0.0.1"
_THIS_MACHINE = ("localhost", _HOST, "::1", "localnpipe")
_ENGINE_ERRORS = (DockerException, OSError, Urllib3Error)
_ALTERNATIVES = (
    "leave out --serve to run the model in this process, "
    "or start the server yourself and pass --endpoint."
)


@dataclass(frozen=True, slots=True)
class RunningContainer:
    url: str
    ended: Future[HarnessError]
    """Says why, once the container has stopped."""


@contextmanager
def running(launch: Launch) -> Iterator[RunningContainer]:
    """A server that is ready for requests."""
    log = ServerLog(launch)
    with closing(_connect()) as engine, unwinding(), staged(launch) as launch:
        _fetch_image(engine, launch.image, log)
        # With a name of our own, it can be removed even if the reply to creating it is lost.
        name = f"harness-{launch.kind}-{secrets.token_hex(4)}"
        try:
            log.tell(f"Starting {launch.image} as {name}")
            container = _start(engine, launch, name, log)
            ended: Future[HarnessError] = Future()
            threading.Thread(
                target=lambda: ended.set_result(_watch(container, launch, log)), daemon=True
            ).start()
            port = _await_health(container, launch, ended, log)
            log.in_view = False
            yield RunningContainer(f"http://{_HOST}:{port}", ended)
        finally:
            with uninterrupted():
                log.in_view = False
                _remove(engine, name, log)


def require_local(engine_url: str) -> None:
    if urlsplit(engine_url).hostname not in _THIS_MACHINE:
        raise HarnessError(
            "The Docker engine is on another machine, whose ports and folders are out of reach. "
            f"Unset DOCKER_HOST or change the Docker context, {_ALTERNATIVES}"
        )


def _connect() -> Any:
    try:
        engine = DockerClient.from_env()
    except DockerException as error:
        if "Permission denied" in str(error):
            raise HarnessError(
                f"This user may not use the Docker engine. Join its `docker` group, {_ALTERNATIVES}"
            ) from error
        raise HarnessError(
            "--serve needs a Docker engine, and none answers. "
            f"Start Docker or correct DOCKER_HOST, {_ALTERNATIVES}"
        ) from error
    require_local(engine.api.base_url)
    return engine


def _fetch_image(engine: Any, image: str, log: ServerLog) -> None:
    try:
        with suppress(ImageNotFound):
            engine.api.inspect_image(image)
            return
        log.tell(f"Pulling {image}")
        # The SDK's own `images.pull` is silent, and overlooks an error in the stream.
        for event in engine.api.pull(image, stream=True, decode=True):
            if "error" in event:
                raise DockerException(event["error"])
            if not event.get("progressDetail"):
                log.tell(" ".join(event[key] for key in ("id", "status") if key in event))
    except _ENGINE_ERRORS as error:
        raise HarnessError(
            f"Cannot pull {image}: {_said(error, log)}. Check the network, the disk and "
            "`docker login`, or name another image with --serve-image."
        ) from None


def _start(engine: Any, launch: Launch, name: str, log: ServerLog) -> Any:
    mounts = [Mount(m.target, str(m.folder), "bind", m.read_only) for m in launch.mounts]
    gpus = {"count": -1} if launch.gpus == "all" else {"device_ids": list(launch.gpus)}
    try:
        with uninterrupted():
            container = engine.containers.create(
                launch.image,
                list(launch.arguments),
                name=name,
                labels=[LABEL],
                detach=True,
                environment=launch.environment,
                ports={f"{PORT}/tcp": (_HOST, None)},
                mounts=mounts,
                shm_size=launch.shared_memory,
                device_requests=[DeviceRequest(capabilities=[["gpu"]], **gpus)] * bool(launch.gpus),
                log_config=LogConfig(type="json-file"),
            )
        container.start()
        container.reload()
    except _ENGINE_ERRORS as error:
        said = _said(error, log)
        remedy = (
            "Check --serve-gpus and the NVIDIA Container Toolkit, or pass --serve-gpus none "
            "with a --serve-image for CPUs."
            if re.search(r"\b(gpu|nvidia)\b", said, re.IGNORECASE)
            else f"Put that right, {_ALTERNATIVES}"
        )
        raise HarnessError(f"Docker cannot start {launch.image}: {said}. {remedy}") from None
    return container


def _watch(container: Any, launch: Launch, log: ServerLog) -> HarnessError:
    """Follows the log until the container stops."""
    resume = "the same command resumes."
    # A log that breaks off doesn't mean that the server has.
    with suppress(*_ENGINE_ERRORS):
        log.follow(container.logs(stream=True, follow=True))
    try:
        status = container.wait()["StatusCode"]
        container.reload()
    except _ENGINE_ERRORS as error:
        return HarnessError(
            f"Lost the {launch.kind} container: {_said(error, log)}. Check Docker; {resume}"
        )
    how = "ran out of memory" if container.attrs["State"]["OOMKilled"] else "stopped"
    return HarnessError(
        f"The {launch.kind} container {how}, with exit status {status}. Put the cause right (a "
        f"model that doesn't fit needs more --serve-shards); {resume}{log.ending()}"
    )


def _await_health(
    container: Any, launch: Launch, ended: Future[HarnessError], log: ServerLog
) -> int:
    # A container that has stopped already has no port.
    bound = container.ports.get(f"{PORT}/tcp")
    deadline = time.monotonic() + launch.start_seconds
    while not (bound and _is_healthy(port := int(bound[0]["HostPort"]))):
        if wait([ended], POLL_SECONDS).done:
            raise ended.result()
        if time.monotonic() > deadline:
            raise HarnessError(
                f"The {launch.kind} container was not ready after {launch.start_seconds:g} s. "
                f"Raise --serve-timeout if it was still loading.{log.ending()}"
            )
    return port


def _is_healthy(port: int) -> bool:
    """The engine accepts connections on the port long before the server does."""
    with (
        suppress(OSError, http.client.HTTPException),
        closing(http.client.HTTPConnection(_HOST, port, timeout=HEALTH_SECONDS)) as connection,
    ):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def _remove(engine: Any, name: str, log: ServerLog) -> None:
    try:
        with suppress(NotFound):
            engine.api.remove_container(name, v=True, force=True)
    except _ENGINE_ERRORS as error:
        # Raising would hide the reason for stopping, or leave a finished run unscored.
        logger.warning("Cannot remove %s: %s. Run: docker rm -f %s", name, _said(error, log), name)


def _said(error: Exception, log: ServerLog) -> str:
    return log.safe(str(getattr(error, "explanation", None) or error)).strip().rstrip(".")
