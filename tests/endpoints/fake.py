"""A loopback server that behaves as each real one is documented to.

It starts from non-neutral defaults, ignores the fields that its kind lacks, and records the
settings that it ended up using.
"""

import asyncio
import json
import random
import threading
from dataclasses import dataclass, field

from aiohttp import web

from tests.tiny import SOLUTIONS

MODEL = "org/model-instruct"
HIDDEN = {"temperature": 0.8, "top_p": 0.95, "top_k": 40, "min_p": 0.05, "penalty": 1.1}
NEUTRAL = {"temperature": 1, "top_p": 0.9, "top_k": 0, "min_p": 0, "penalty": 1, "samples": True}
OWNERS = {"vllm": "vllm", "sglang": "sglang", "llama.cpp": "llamacpp"}
KEYWORDS = [keyword for keywords in SOLUTIONS.values() for keyword in keywords]
BEFORE, AFTER = 13, 3
"""The requests to a server of no known kind, before a run's answers and after them."""
FAULTS = ("429", "500", "reset", "stall", "error in 200", "cut off", "half JSON")


def error(status, message, headers=None, **more):
    return web.json_response(
        {"error": {"message": message, **more}}, status=status, headers=headers
    )


def sentence(seed):
    first, second = random.Random(seed).sample(KEYWORDS, 2)
    return f"We should invest in {first} and {second}, says draw {seed}."


def completion(text, finish="stop", tokens=10, reasoning_tokens=0, **message):
    details = {"reasoning_tokens": reasoning_tokens}
    return {
        "choices": [{"index": 0, "finish_reason": finish, "message": {"content": text, **message}}],
        "usage": {
            "prompt_tokens": 20,
            "completion_tokens": tokens,
            "completion_tokens_details": details,
        },
    }


@dataclass
class Fake:
    kind: str = "openai-compatible"
    models: tuple = (MODEL,)
    reply: object = None
    """Takes a body. Gives a response, JSON, or None for the usual answer."""
    failing: float = 0.0
    slots: int | None = None
    latency: float = 0.0
    template: bool = True
    ready: bool = True
    listing: dict = field(default_factory=dict)
    offers: list = field(default_factory=list)
    gate: object = None
    """Takes any request. Gives a response, or None to let it through."""
    routes: dict = field(default_factory=dict)
    """More that it says of itself."""

    def __post_init__(self):
        self.posts, self.used, self.headers, self.faults = [], [], [], []
        self.in_flight = self.turned_away = 0
        self._random = random.Random(0)
        self._loop = asyncio.new_event_loop()
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    @property
    def bodies(self):
        return [body for _, body in self.posts]

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _handle(self, request):
        self.headers.append(request.headers)
        body = await request.json() if request.method == "POST" else None
        path = request.path[max(0, request.path.find("/v1/")) :]
        if not self.ready:
            request.transport.abort()
            return web.Response()
        if self.gate and (response := self.gate(request)) is not None:
            return response
        if self._random.random() < self.failing:
            return await self._fail(request)
        if body is None or path.endswith(("tokenize", "show")):
            return self._describe(path)
        self.posts.append((path, body))
        if self.slots and self.in_flight >= self.slots:
            self.turned_away += 1
            return error(429, "Overloaded")
        self.in_flight += 1
        try:
            await asyncio.sleep(self.latency)
        finally:
            self.in_flight -= 1
        found = self.reply(body) if self.reply else None
        found = self._generate(path, body) if found is None else found
        return web.json_response(found) if isinstance(found, dict) else found

    async def _fail(self, request):
        self.faults.append(fault := self._random.choice(FAULTS))
        whole = json.dumps(completion("Never stored")).encode()
        if fault in ("429", "500"):
            return error(int(fault), "Try again", {"Retry-After": "0"})
        if fault == "error in 200":
            return error(200, "Provider returned error", code=502)
        if fault == "half JSON":
            return web.Response(body=whole[:40], content_type="application/json")
        if fault == "stall":
            await asyncio.sleep(3600)
        if fault == "cut off":
            head = f"HTTP/1.1 200 OK\r\nContent-Length: {len(whole)}\r\n\r\n"
            request.transport.write(head.encode() + whole[:40])
        request.transport.abort()
        return web.Response()

    def _describe(self, path):
        owner = OWNERS.get(self.kind, "org")
        listed = [{"id": name, "owned_by": owner, **self.listing} for name in self.models]
        template = "{{ .Messages }}" if self.template else "{{ .Prompt }}"
        info = {"router": "text-generation-router", "model_id": self.models[0], "model_sha": "abc1"}
        own = {
            "tgi": {"/info": info},
            "llama.cpp": {"/props": {"total_slots": 4, "chat_template": template}},
            "ollama": {
                "/api/version": {"version": "0.24.0"},
                "/api/tags": {"models": [{"name": self.models[0], "digest": "d1"}]},
                "/api/show": {"template": template},
            },
            "openrouter": {f"/v1/models/{MODEL}/endpoints": {"data": {"endpoints": self.offers}}},
        }
        routes = {"/health": {}, "/v1/models": {"data": listed}, **own.get(self.kind, {})}
        routes |= self.routes
        if path.endswith("tokenize") and not self.template:
            return web.json_response({"error": "Template error: template not found"}, status=422)
        if (self.kind, path) == ("transformers serve", "/load_model"):
            return web.Response(status=405)
        return web.json_response(routes[path]) if path in routes else error(404, "Not found")

    def _generate(self, path, body):
        given = self._understood(path, body)
        if given.get("top_k") == 0 and self.kind in ("tgi", "sglang"):
            return error(422, "top_k must be positive")
        used = HIDDEN | {"samples": True} | {name: given[name] for name in NEUTRAL if name in given}
        self.used.append(used | {"top_k": max(0, used["top_k"])})
        greedy = not used["samples"] or used["top_k"] == 1 or used["temperature"] == 0
        text = sentence(0 if greedy else given.get("seed", self._random.random()))
        if path == "/generate":
            details = {"finish_reason": "eos_token", "generated_tokens": 10}
            return {"generated_text": text, "details": details}
        if path.startswith("/api/"):
            said = {"response": text} if "raw" in body else {"message": {"content": text}}
            return {**said, "done": True, "done_reason": "stop", "eval_count": 10}
        if path == "/v1/completions":
            return {"choices": [{"index": 0, "text": text, "finish_reason": "stop"}]}
        return completion(text)

    def _understood(self, path, body):
        common = {name: body[name] for name in ("temperature", "top_p", "seed") if name in body}
        if self.kind == "tgi":
            given = body.get("parameters", body)
            penalty = given.get("repetition_penalty", given.get("presence_penalty", -1) + 2)
            samples = given.get("do_sample", path != "/generate")
            return {"top_k": -1, "min_p": 0, **given, "penalty": penalty, "samples": samples}
        if self.kind == "ollama":
            body = body["options"] if path.startswith("/api/") else common
        if self.kind == "transformers serve":
            config = json.loads(body.get("generation_config", "{}"))
            body = config | common | {"samples": config.get("do_sample", False)}
            body |= {"min_p": config["min_p"] or 0} if "min_p" in config else {}
        name = "repeat_penalty" if self.kind in ("llama.cpp", "ollama") else "repetition_penalty"
        return body | ({"penalty": body[name]} if name in body else {})
