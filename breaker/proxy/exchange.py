"""One request through the proxy: its caller, its upstream, and the way to each."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Any, TypeVar

from aiohttp import ClientResponse

from breaker.engine.errors import TooLarge, Unavailable
from breaker.gate.callers import Caller
from breaker.gate.committer import overloaded
from breaker.gate.database import DatabaseThread
from breaker.gate.http import Request
from breaker.gate.views import Services
from breaker.proxy import forwarding, upstream
from breaker.proxy.problems import ClientGone, Problem
from breaker.proxy.reply import Reply
from breaker.proxy.watching import KillWatcher, Watch
from breaker.store import upstreams
from breaker.store.ledger import links
from breaker.store.upstreams import routes
from breaker.store.upstreams.routes import Route

MAX_BODY_BYTES = 32 * 1024 * 1024
FLEET_WAITING_BYTES = 256 * 1024 * 1024  # of bodies that are arriving, or waiting for their permits
UPLOAD_SECONDS = 120
LARGE_BYTES = 256 * 1024  # about a millisecond's work

Value = TypeVar("Value")


class Shared:
    """What one server process shares among its proxied requests."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self.client = upstream.Client()
        self.kill_watcher = KillWatcher(services)
        self.tasks: set[asyncio.Task[None]] = set()
        self.waiting_bytes: Counter[int] = Counter()  # by fleet
        self._writer = DatabaseThread("proxy-writer")

    async def route(self, caller: Caller, name: str) -> Route:
        cached = routes.cached(caller.fleet_id, name)
        return cached or await self.services.reader.run(partial(routes.load, caller.fleet_id, name))

    def note_first_call(self, route: Route) -> None:
        route.called = True
        self.keep(asyncio.create_task(self._note_first_call(route)))

    def keep(self, task: "asyncio.Task[None]") -> None:
        """The event loop holds only weak references to tasks."""
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def _note_first_call(self, route: Route) -> None:
        with suppress(Unavailable):
            await self._writer.run(partial(upstreams.note_first_call, route.id))


class Exchange:
    def __init__(
        self,
        shared: Shared,
        request: Request,
        reply: Reply,
        *,
        method: str,
        raw_path: str,
        token: bytes,
        caller: Caller,
        route: Route,
    ) -> None:
        self.shared = shared
        self.services = shared.services
        self.request = request
        self.headers = request.headers
        self.reply = reply
        self.method = method
        self.path = forwarding.clean_path(raw_path)  # after /proxy/NAME
        self.caller = caller
        self.route = route
        self.watch = Watch(shared.kill_watcher, request, caller)
        self._raw_path = raw_path
        self._token = token
        self._waiting_bytes = 0

    async def read_body(self) -> bytes:
        """Refuses a body past the limit by its declared length, or else as soon as it passes it."""
        if int(self.headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            raise _too_large()
        if self.headers.get(b"content-encoding", b"identity").lower() != b"identity":
            raise Problem(415, "Send the body without compression.")
        chunks: list[bytes] = []
        more = True
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                while more:
                    message = await self.request.receive()
                    if message["type"] != "http.request":
                        raise ClientGone
                    chunks.append(message.get("body", b""))
                    self._count_waiting(len(chunks[-1]))
                    more = message.get("more_body", False)
        except TimeoutError:
            raise Problem(408, f"The body did not arrive within {UPLOAD_SECONDS} seconds.") from None
        return b"".join(chunks)

    def close(self) -> None:
        self._stop_waiting()
        self.watch.close()

    async def compute(self, size: int, work: Callable[..., Value], *arguments: Any) -> Value:
        """Work on `size` bytes: on a thread if they are many, so that it holds up nobody else."""
        if size <= LARGE_BYTES:
            return work(*arguments)
        return await self.services.parser.run(self.caller.fleet_id, size, partial(work, *arguments))

    async def refresh_route(self) -> None:
        """Call it after a decision or a status read, which is when a change to the upstream shows."""
        route = await self.shared.route(self.caller, self.route.name)
        if route.api != self.route.api:
            raise Unavailable("The upstream has just been changed. Try again.")
        self.route = route

    async def read_links(self, keys: Collection[str]) -> Mapping[str, list[links.Found]]:
        """What earlier requests of this caller stored under the keys, perhaps on another server."""
        caller = self.caller
        return await self.services.reader.run(partial(links.read, caller.fleet_id, keys, caller.pinned_agent))

    def open(self, body: bytes) -> AbstractAsyncContextManager[ClientResponse]:
        """Sends the agent's request on, with this body."""
        return self.open_path(self.method, self._raw_path, body)

    def open_path(self, method: str, path: str, body: bytes) -> AbstractAsyncContextManager[ClientResponse]:
        """Sends a request to the upstream with the agent's headers and query."""
        route = self.route
        self._stop_waiting()
        if not route.called:
            self.shared.note_first_call(route)
        url = route.url + path
        if self.request.query and (
            query := forwarding.query_for_upstream(self.request.query, self._token, route)
        ):
            url += ("&" if "?" in url else "?") + query
        headers = forwarding.headers_for_upstream(self.headers, self._token, route)
        return self.shared.client.open(method, url, headers, body)

    def answer_headers(self, response: ClientResponse) -> list[tuple[bytes, bytes]]:
        return forwarding.headers_for_agent(response.raw_headers, self.route)

    def scrub(self, data: bytes, *, error: bool = False) -> bytes:
        """Part of the upstream's answer, without the upstream's key, nor its headers if this is an error."""
        if error or forwarding.may_quote_secrets(data, self.route):
            return forwarding.without_secrets(data, self.route)
        return forwarding.without_key(data, self.route)

    def _count_waiting(self, size: int) -> None:
        """Bounds the memory that one fleet's slow uploads and held calls can take."""
        self._waiting_bytes += size
        self.shared.waiting_bytes[self.caller.fleet_id] += size
        if self._waiting_bytes > MAX_BODY_BYTES:
            raise _too_large()
        if self.shared.waiting_bytes[self.caller.fleet_id] > FLEET_WAITING_BYTES:
            raise overloaded()

    def _stop_waiting(self) -> None:
        self.shared.waiting_bytes[self.caller.fleet_id] -= self._waiting_bytes
        self._waiting_bytes = 0


def _too_large() -> TooLarge:
    return TooLarge(f"The body is larger than {MAX_BODY_BYTES // 1024**2} MiB.")
