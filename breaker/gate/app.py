"""Routing: the gate answers its own paths, and hands the rest to Django."""

import asyncio
import logging
import signal
import threading
from collections.abc import Awaitable, Callable
from types import FrameType

from breaker import gil
from breaker.engine.errors import BreakerError, undecided
from breaker.gate import views
from breaker.gate.http import JSON, Application, Message, Receive, Request, Response, Scope, Send, encode
from breaker.gate.otlp.views import traces
from breaker.gate.views import Services

logger = logging.getLogger(__name__)

View = Callable[[Services, Request], Awaitable[Response]]

ROUTES: dict[str, tuple[tuple[str, ...], View]] = {
    "/api/v1/permits": (("POST",), views.permits),
    "/api/v1/reports": (("POST",), views.reports),
    "/api/v1/status": (("GET",), views.status),
    "/v1/traces": (("POST",), traces),
    "/healthz": (("GET", "HEAD"), views.health),
}


class Gate:
    def __init__(
        self, django: Application, on_start: Callable[[], None], on_stop: Callable[[], None]
    ) -> None:
        self._django = django
        self._on_start = on_start
        self._on_stop = on_stop
        self.services = Services()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._run_lifespan(receive, send)
        route = ROUTES.get(scope["path"].removesuffix("/"))
        if route is None:
            return await self._hand_over(scope, receive, send)
        methods, view = route
        try:
            if scope["method"] in methods:
                response = await view(self.services, Request(scope, receive))
            else:
                response = _wrong_method(methods)
        except BreakerError as error:
            response = Response.of_error(error)
        except Exception:
            logger.exception("A request to %s failed", scope["path"])
            response = Response.of_error(undecided())
        return await response.send(send)

    async def _hand_over(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The body is read here, since Django would spool any amount to disk before it checks the size."""
        try:
            unread = [{"type": "http.request", "body": await Request(scope, receive).body()}]
        except BreakerError as error:
            return await Response.of_error(error).send(send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        with gil.switching_often():  # a costly page must not slow agents, nor agents a kill
            return await self._django(scope, replay, send)

    async def _run_lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        self._end_long_polls_on(signal.SIGINT, signal.SIGTERM)
        self._on_start()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        self._on_stop()
        await send({"type": "lifespan.shutdown.complete"})

    def _end_long_polls_on(self, *signals: signal.Signals) -> None:
        """The lifespan's shutdown message would be too late: it comes after they have ended."""
        loop = asyncio.get_running_loop()
        handlers = {number: signal.getsignal(number) for number in signals}

        def handle(number: int, frame: FrameType | None) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(self.services.watcher.close)
            if callable(handler := handlers[signal.Signals(number)]):
                handler(number, frame)

        if threading.current_thread() is threading.main_thread():
            for number in signals:
                signal.signal(number, handle)


def _wrong_method(methods: tuple[str, ...]) -> Response:
    body = {"code": "method_not_allowed", "detail": f"Use {methods[0]} here.", "field": None}
    return Response(405, encode(body), (*JSON, (b"allow", ", ".join(methods).encode())))
