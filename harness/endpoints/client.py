"""Sending JSON to one server: many requests at once, with bounded retries."""

import asyncio
import logging
import queue
import random
import re
import threading
import time
import urllib.request
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
)
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp

from harness.endpoints.address import Address
from harness.endpoints.errors import EndpointError
from harness.endpoints.failures import FailedAttempt, read_body
from harness.endpoints.meter import Charge
from harness.endpoints.servers import SERVERS
from harness.endpoints.throttle import Throttle

log = logging.getLogger(__name__)

ATTEMPTS = 15
"""With 30% of attempts failing, one run of 3,200 answers in 20,000 has to be resumed."""
FIRST_WAIT_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 15.0
LONGEST_RETRY_AFTER_SECONDS = 300.0
_STALLS_BEFORE_ANY_REPLY = 3
_LOOK_UP_ATTEMPTS = 8
LOOK_UP_SECONDS = 10.0
# About two minutes for a server that is merely unavailable, and fifteen for one that is waking.
_UNAVAILABLE_ATTEMPTS, _WAKING_ATTEMPTS = 19, 90
_WAKING = re.compile(r"(?i)loading|initiali[sz]|scal(ing|ed)|waking|starting|\.huggingface\.cloud")
_GRACE_SECONDS = 3.0
_MAX_REPLY_BYTES = 64 * 2**20

Item = TypeVar("Item")
Result = TypeVar("Result")


class Client:
    """Its coroutines run on a thread of its own, so callers stay synchronous, in notebooks too."""

    def __init__(self, address: Address, concurrency: int, headers: Mapping[str, str]) -> None:
        self.address = address
        self.throttle = Throttle(concurrency)
        self._loop = asyncio.get_running_loop()
        self._fatal: BaseException | None = None
        self._reached = False
        self._http = aiohttp.ClientSession(
            headers={**headers, **address.headers},
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=20),
            proxy=_proxy(address),
        )

    def run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def each(
        self, work: Callable[[Item], Awaitable[Result]], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Each item's result as it finishes. Requests in flight may finish after a failure."""

        async def alone(item: Item) -> AsyncIterator[Result]:
            yield await work(item)

        return self.each_of_many(alone, items)

    def each_of_many(
        self, work: Callable[[Item], AsyncIterator[Result]], items: Iterable[Item]
    ) -> Iterator[Result]:
        """The same where an item has several results. A worker finishes one before the next."""
        results: queue.SimpleQueue[tuple[Result] | None] = queue.SimpleQueue()
        pending = iter(items)

        async def worker() -> None:
            try:
                for item in pending:
                    async for result in work(item):
                        results.put((result,))
            except Exception as error:
                self._fatal = self._fatal or error
                raise

        async def crew() -> None:
            workers = [asyncio.create_task(worker()) for _ in range(self.throttle.ceiling)]
            try:
                await asyncio.wait(workers, return_when=asyncio.FIRST_EXCEPTION)
                await asyncio.wait(workers, timeout=_GRACE_SECONDS)
            finally:
                await _cancel(workers)
                results.put(None)

        job = asyncio.run_coroutine_threadsafe(crew(), self._loop)
        try:
            while result := results.get():
                yield result[0]
        finally:
            if not self._loop.is_closed():
                job.cancel()
        if self._fatal:
            raise self._fatal

    async def post(
        self, route: str, body: object, read: Callable[[Any], Result], charge: Charge[Result]
    ) -> Result:
        """`read` takes the reply's JSON. Whatever it can't make sense of is asked again."""
        return await self._retrying(route, body, read, charge)

    async def look_up(self, route: str, body: object = None) -> dict[str, Any] | FailedAttempt:
        """What a route says of the server, or why it has nothing to say."""
        try:
            return await self._retrying(route, body, dict, None)
        except EndpointError as error:
            # A server that is down or busy must not pass for one that lacks the route.
            if error.failure.status in (None, 502, 504) or error.failure.overloaded:
                raise
            return error.failure

    async def counter(self, name: str) -> list[bytes] | None:
        """The lines of one of the server's Prometheus counters, if it shows its metrics."""
        try:
            status, _, data = await asyncio.wait_for(self._fetch("/metrics", None), LOOK_UP_SECONDS)
        except (FailedAttempt, TimeoutError):
            return None
        lines = sorted(line for line in data.splitlines() if line.startswith(name.encode()))
        return lines if status == 200 else None

    def give_up(self, reason: Exception) -> None:
        """For a server that is known to be gone: every further attempt raises this."""
        self._fatal = self._fatal or reason

    async def close(self) -> None:
        await _cancel(asyncio.all_tasks() - {asyncio.current_task()})
        await self._http.close()

    async def _retrying(
        self, route: str, body: object, read: Callable[[Any], Result], charge: Charge[Result] | None
    ) -> Result:
        looking_up = charge is None
        attempts = _LOOK_UP_ATTEMPTS if looking_up else ATTEMPTS
        tried = failed = stalls = 0
        successes = self.throttle.successes
        while True:
            try:
                async with self.throttle.slot():
                    slack = 1 + min(stalls, 3)
                    attempt = partial(self._attempt, route, body, read, looking_up, slack)
                    return await (charge.pay(attempt) if charge else attempt())
            except FailedAttempt as failure:
                self.throttle.count(overloaded=failure.overloaded)
                # While other requests succeed, a refusal only means that the server is busy.
                failed += not (failure.status == 429 and self.throttle.successes > successes)
                successes = self.throttle.successes
                stalls += failure.stalled
                asked = failure.retry_after or 0.0
                if (
                    not failure.may_pass
                    or failed >= max(attempts, self._attempts_to_wake(failure, failed))
                    or (stalls >= _STALLS_BEFORE_ANY_REPLY and not successes)
                    or asked > LONGEST_RETRY_AFTER_SECONDS
                    or not self._reached
                ):
                    raise EndpointError(self.address, failure) from None
            wait = min(LONGEST_WAIT_SECONDS, FIRST_WAIT_SECONDS * 2 ** min(tried, 20))
            await asyncio.sleep(asked + wait * random.uniform(0.5, 1))
            tried += 1

    def _attempts_to_wake(self, failure: FailedAttempt, failed: int) -> int:
        """A server that scales to zero, or is loading its model, turns the first requests away."""
        if self.throttle.successes or failure.status not in (502, 503):
            return 0
        if failed == _LOOK_UP_ATTEMPTS:
            log.warning("Waiting for %s, which may be starting up.", self.address.public)
        is_waking = _WAKING.search(f"{failure.message} {self.address.origin}")
        return _WAKING_ATTEMPTS if is_waking else _UNAVAILABLE_ATTEMPTS

    async def _attempt(
        self, route: str, body: object, read: Callable[[Any], Result], looking_up: bool, slack: int
    ) -> Result:
        if self._fatal:
            raise self._fatal
        start = time.monotonic()
        exchange = asyncio.create_task(self._exchange(route, body))
        try:
            while not (await asyncio.wait([exchange], timeout=0.25))[0]:
                waited = time.monotonic() - start
                if waited > slack * (LOOK_UP_SECONDS if looking_up else self.throttle.patience):
                    self._reached = True
                    raise FailedAttempt(f"no reply came in {waited:.0f} s", None, stalled=True)
        finally:
            exchange.cancel()
        try:
            result = read(exchange.result())
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise FailedAttempt(f"the reply is not in the expected form ({error!r})") from None
        if not looking_up:
            self.throttle.succeeded(time.monotonic() - start)
        return result

    async def _exchange(self, route: str, body: object) -> Any:
        status, headers, data = await self._fetch(route, body)
        if any(server.is_cached(headers) for server in SERVERS):
            raise FailedAttempt(
                "the answer came from a response cache, which must be switched off", 412
            )
        return read_body(status, headers, data)

    async def _fetch(self, route: str, body: object) -> tuple[int, Mapping[str, str], bytes]:
        method, url = "GET" if body is None else "POST", self.address.url(route)
        try:
            async with self._http.request(method, url, json=body, allow_redirects=False) as reply:
                self._reached = True
                data = bytearray()
                async for chunk in reply.content.iter_any():
                    data += chunk
                    if len(data) > _MAX_REPLY_BYTES:
                        raise FailedAttempt("the reply has no end", 413)
        except (aiohttp.ClientError, OSError) as error:
            never_connected = aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError
            unsent = isinstance(error, never_connected | aiohttp.InvalidURL)
            self._reached |= not unsent
            raise FailedAttempt(str(error) or type(error).__name__, None, unsent=unsent) from None
        return reply.status, reply.headers, bytes(data)


@contextmanager
def connect(
    address: Address, concurrency: int, headers: Mapping[str, str] | None = None
) -> Iterator[Client]:
    async def start() -> Client:
        return Client(address, concurrency, headers or {})

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    client = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield client
    finally:
        client.run(client.close())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _proxy(address: Address) -> str | None:
    """aiohttp's own `trust_env` would also send passwords from .netrc."""
    parts = urlsplit(address.origin)
    if parts.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(
        parts.netloc
    ):
        return None
    proxy = urllib.request.getproxies().get(parts.scheme)
    # Other tools take a bare HOST:PORT, so environments hold one.
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
