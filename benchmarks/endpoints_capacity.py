"""The share of a server's capacity that a full run uses, with the default concurrency.

Run with: python -m benchmarks.endpoints_capacity
"""

import asyncio
import multiprocessing
import socket
import tempfile
import time
from pathlib import Path

from aiohttp import web

from harness.collecting.collect import collect
from harness.collecting.models import Model, find_source
from harness.collecting.plan import PROTOCOL, make_plan
from harness.packs.pack import load_pack

LATENCY_SECONDS = 0.2
SLOTS = 64


def serve(listener: socket.socket) -> None:
    slots = asyncio.Semaphore(SLOTS)

    async def answer(request: web.Request) -> web.Response:
        body = await request.json()
        async with slots:
            await asyncio.sleep(LATENCY_SECONDS)
        message = {"content": f"Answer {body['seed']}"}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, print=None)


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    source = find_source(Model(model="model-instruct", endpoint=url))
    plan = make_plan(source.origin, load_pack("climate"), PROTOCOL)
    times: list[float] = []
    start, cpu = time.perf_counter(), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        run = collect(source, plan, Path(folder), lambda *_: times.append(time.perf_counter()))
    cpu = time.process_time() - cpu
    least = len(run.answers) / SLOTS * LATENCY_SECONDS
    print(f"{len(run.answers):,} answers, {cpu:.1f} s of CPU")
    for name, since in (("Sampling", times[0]), ("With the check before the run", start)):
        seconds = times[-1] - since
        print(f"{name}: {seconds:.2f} s, {least / seconds:.1%} of capacity")


if __name__ == "__main__":
    main()
