"""A loopback server that draws tokens as TGI's source does, over any model.

Each request has a generator made from its seed. A token is the largest of its probability divided
by exponential noise. When a request joins the batch, every generator in it is made again.
"""

import json
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
NextToken = Callable[[str, Tokens], NDArray[np.float64]]
"""From a prompt and the tokens so far to the next one's probabilities, after top-p."""

_INFO = {"router": "text-generation-router", "model_id": "stand-in", "model_sha": "0" * 40}


@dataclass
class Generation:
    prompt: str
    seed: int
    length: int
    tokens: Tokens = ()
    done: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._noise = np.random.default_rng(self.seed)

    def step(self, model: NextToken) -> None:
        chances = model(self.prompt, self.tokens)
        self.tokens += (int(np.argmax(chances / self._noise.exponential(size=len(chances)))),)

    @property
    def text(self) -> str:
        """The tokens' numbers, which is all that a comparison needs."""
        return " ".join(map(str, self.tokens))


def undisturbed(model: NextToken, prompt: str, seed: int, length: int) -> str:
    generation = Generation(prompt, seed, length)
    for _ in range(length):
        generation.step(model)
    return generation.text


class StandIn(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, model: NextToken) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.waiting: queue.SimpleQueue[Generation | None] = queue.SimpleQueue()
        self.joins = self.steps = 0
        self._model = model

    def run_batches(self) -> None:
        batch: list[Generation] = []
        while True:
            if not (batch and self.waiting.empty()):
                if (newcomer := self.waiting.get()) is None:
                    return
                self.joins += bool(batch)
                batch.append(newcomer)
                for generation in batch:
                    generation.restart()
            self.steps += 1
            for generation in batch:
                generation.step(self._model)
                if len(generation.tokens) == generation.length:
                    generation.done.set()
            batch = [each for each in batch if not each.done.is_set()]
            time.sleep(0.0005)  # Even with the quickest model, requests can arrive between steps.


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        metrics = f'tgi_batch_concat{{reason="backpressure"}} {self.server.joins}\n'
        self._send({"/info": json.dumps(_INFO), "/metrics": metrics}.get(self.path))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/generate":
            self._send(None)
            return
        settings = body["parameters"]
        generation = Generation(body["inputs"], settings["seed"], settings["max_new_tokens"])
        self.server.waiting.put(generation)
        generation.done.wait()
        details = {"finish_reason": "length", "generated_tokens": generation.length}
        self._send(json.dumps({"generated_text": generation.text, "details": details}))

    def _send(self, text: str | None) -> None:
        self.send_response(404 if text is None else 200)
        self.end_headers()
        self.wfile.write((text or "").encode())


@contextmanager
def stand_in(model: NextToken) -> Iterator[StandIn]:
    with StandIn(model) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        threading.Thread(target=server.run_batches, daemon=True).start()
        try:
            yield server
        finally:
            server.waiting.put(None)
            server.shutdown()
