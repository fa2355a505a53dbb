"""A database thread in another process. Work and results are pickled over a private socket pair."""

import asyncio
import pickle
import socket
import struct
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from breaker.engine.errors import BreakerError
from breaker.gate import database
from breaker.gate.database import Attempts, Value, always, unavailable
from breaker.store.ledger import kill_cache

_LENGTH = struct.Struct("!I")


def serve(channel: socket.socket) -> None:
    """Do the work that a `RemoteThread` sends, until it is gone."""
    attempts, kills = Attempts(), kill_cache.latest()
    with suppress(EOFError, ConnectionError), channel.makefile("rb") as requests:
        while True:
            work, repeatable = pickle.load(requests)  # noqa: S301 - from our own parent
            try:
                result = attempts.make(work, repeatable)
            except BreakerError as error:
                result = error
            earlier, kills = kills, kill_cache.latest()
            reply = pickle.dumps((result, kills is not earlier), pickle.HIGHEST_PROTOCOL)
            channel.sendall(_LENGTH.pack(len(reply)) + reply)


class RemoteThread(asyncio.Protocol):
    """Acts like a `DatabaseThread`, for work that can be pickled."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._connecting: asyncio.Task[Any] | None = None
        self._transport: asyncio.WriteTransport | None = None
        self._received = bytearray()
        self._unanswered: deque[asyncio.Future[Any]] = deque()
        self._stuck: asyncio.Future[Any] | None = None

    async def run(self, work: Callable[[], Value], repeatable: Callable[[], bool] = always) -> Value:
        transport = self._transport or await self._connect()
        if len(self._unanswered) >= database.MOST_WAITING or self._stuck or transport.is_closing():
            raise unavailable()
        transport.write(pickle.dumps((work, repeatable), pickle.HIGHEST_PROTOCOL))
        loop = asyncio.get_running_loop()
        answered: asyncio.Future[Value | BreakerError] = loop.create_future()
        self._unanswered.append(answered)
        timer = loop.call_later(database.PATIENCE_SECONDS, self._give_up, answered)
        try:
            result = await answered
        finally:
            timer.cancel()
        if isinstance(result, BreakerError):
            raise result
        return result

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.WriteTransport, transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        while len(self._received) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._received)[0]
            if len(self._received) < end:
                return
            result, kills_changed = pickle.loads(self._received[_LENGTH.size : end])  # noqa: S301
            del self._received[:end]
            if kills_changed:  # the proxy counts on a decision to notice that
                kill_cache.clear()
            self._answer_oldest(result)

    def connection_lost(self, exc: Exception | None) -> None:
        while self._unanswered:
            self._answer_oldest(unavailable())

    async def _connect(self) -> asyncio.WriteTransport:
        if self._connecting is None:
            connecting = asyncio.get_running_loop().create_unix_connection(lambda: self, sock=self._channel)
            self._connecting = asyncio.create_task(connecting)
        await asyncio.shield(self._connecting)
        assert self._transport
        return self._transport

    def _answer_oldest(self, result: object) -> None:
        answered = self._unanswered.popleft()
        if answered is self._stuck:
            self._stuck = None
        if not answered.done():
            answered.set_result(result)

    def _give_up(self, answered: asyncio.Future[Any]) -> None:
        """No more work is sent until this one's late answer has come."""
        if not answered.done():
            self._stuck = answered
            answered.set_result(unavailable())
