"""A loopback stand-in for Docker's Engine API. Its containers are fake inference servers."""

import json
import re
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from tests.endpoints.fake import Fake

COMMIT = "c0ffee" * 6 + "c0de"
TOKEN = "hf_secretsecret1234"


class Refusal(Exception):
    """Takes a status and a message."""


@dataclass
class Container:
    name: str
    spec: dict
    server: Fake | None = None
    status: int | None = None
    out_of_memory: bool = False
    removed: bool = False
    stopped: threading.Event = field(default_factory=threading.Event)

    def stop(self, status):
        if self.status is None:
            self.status = status
            if self.server:
                self.server.close()
            self.stopped.set()

    def describe(self):
        ports = {}
        if self.server and self.status is None:
            bound = [{"HostIp": "127.0.0.1", "HostPort": self.server.url.rpartition(":")[2]}]
            ports = dict.fromkeys(self.spec["HostConfig"]["PortBindings"], bound)
        return {
            "Id": self.name,
            "Config": {"Tty": False},
            "State": {"OOMKilled": self.out_of_memory},
            "NetworkSettings": {"Ports": ports},
        }


@dataclass
class Engine:
    log: tuple = (b"Loading weights\n",)
    """Each is a frame of the log. The server is ready only after the last."""
    gets_ready: bool = True
    pull: tuple = ({"status": "Downloading", "progressDetail": {"current": 1}}, {"status": "Done"})
    server: dict = field(default_factory=dict)
    """Settings of each container's fake."""
    after: dict = field(default_factory=dict)
    """What to do once an action, such as `start`, is done but not yet answered."""

    def __post_init__(self):
        self.images, self.containers, self.actions = set(), [], []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.engine = self
        self.host = f"tcp://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def left(self):
        return [container.name for container in self.containers if not container.removed]

    def close(self):
        for container in self.containers:
            container.stop(137)
        self._http.shutdown()
        self._http.server_close()

    def answer(self, method, path, query, body):
        """JSON, or the chunks of a stream."""
        if path == "/version":
            return self._done("version", {"ApiVersion": "1.47"})
        if path == "/images/create":
            if not any("error" in event for event in self.pull):
                self.images.add(f"{query['fromImage']}:{query['tag']}")
            return self._done("pull", (json.dumps(each).encode() + b"\r\n" for each in self.pull))
        if image := re.fullmatch(r"/images/(.+)/json", path):
            return self._image(image[1])
        if path == "/containers/create":
            self._image(body["Image"])
            self.containers.append(Container(query["name"], body))
            return self._done("create", {"Id": query["name"]})
        name, _, action = path.removeprefix("/containers/").partition("/")
        if name not in self.left:
            raise Refusal(404, f"No such container: {name}")
        container = next(each for each in self.containers if each.name == name)
        return self._on_container(container, action or method.lower(), query)

    def _on_container(self, container, action, query):
        if action == "start":
            kind = "tgi" if "--model-id" in container.spec["Cmd"] else "vllm"
            container.server = Fake(**{"kind": kind, "models": ("/model",)} | self.server)
            container.server.ready = False
        elif action == "logs":
            return self._log(container)
        elif action == "wait":
            container.stopped.wait()
            return {"StatusCode": container.status}
        elif action == "delete":
            if container.server and container.status is None and query.get("force") != "True":
                raise Refusal(409, "cannot remove a running container")
            self._done("remove", None)
            container.stop(137)
            container.removed = True
        return self._done(action, container.describe())

    def _log(self, container):
        for frame in self.log:
            yield struct.pack(">BxxxL", 2, len(frame)) + frame
        self._done("log", None)
        container.server.ready = self.gets_ready
        container.stopped.wait()

    def _image(self, name):
        if name not in self.images:
            raise Refusal(404, f"No such image: {name}")
        return {"Id": "sha256:1"}

    def _done(self, action, reply):
        self.actions.append(action)
        if action in self.after:
            self.after[action](self.containers[-1] if self.containers else None)
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self):
        url = urlsplit(self.path)
        path = re.sub(r"^/v[\d.]+", "", unquote(url.path))
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        try:
            status, reply = 200, self.server.engine.answer(self.command, path, query, body)
        except Refusal as refusal:
            status, reply = refusal.args[0], {"message": refusal.args[1]}
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in [json.dumps(reply).encode()] if isinstance(reply, dict) else reply:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_DELETE = _answer

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
