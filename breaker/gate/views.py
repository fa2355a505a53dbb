"""The agent API's routes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from breaker.engine.answers import Permit, Receipt, Refusal
from breaker.engine.parsing import parse_ask, parse_reports, parse_status, parse_strict
from breaker.engine.parsing.queries import parse_wait
from breaker.gate import replies, token_labels
from breaker.gate.callers import Caller, Callers
from breaker.gate.committer import Committer
from breaker.gate.database import DatabaseThread
from breaker.gate.decider import Decider
from breaker.gate.holds import HeldAsks, ask_and_wait, wait_out
from breaker.gate.http import Request, Response
from breaker.gate.otlp.intake import Intake
from breaker.gate.parser import Parser
from breaker.gate.watcher import Watcher
from breaker.store import disk
from breaker.store.ledger.status import ping

LARGE_BODY_BYTES = 32 * 1024

Parsed = TypeVar("Parsed")


class Services:
    """What one server process shares among its requests."""

    def __init__(self) -> None:
        self.reader = DatabaseThread("gate-reader")
        self.decider = Decider()
        self.callers = Callers(self.decider)
        self.committer = Committer(self.decider)
        self.watcher = Watcher(self.reader)
        self.held_asks = HeldAsks(self.reader, self.watcher)
        self.parser = Parser()
        self.otlp = Intake()

    async def parse(
        self, parse: Callable[[bytes, str | None], Parsed], body: bytes, caller: Caller
    ) -> Parsed:
        """A large body is parsed on a thread, so that it holds up nobody else."""
        if len(body) <= LARGE_BODY_BYTES:
            return parse(body, caller.pinned_agent)
        return await self.parse_aside(parse, body, caller)

    async def parse_aside(
        self, parse: Callable[[bytes, str | None], Parsed], body: bytes, caller: Caller
    ) -> Parsed:
        """On a thread whatever its size, after the fleet's earlier bodies."""
        return await self.parser.run(caller.fleet_id, len(body), partial(parse, body, caller.pinned_agent))


async def permits(services: Services, request: Request) -> Response:
    caller = await services.callers.identify(request)
    wait_seconds = parse_wait(request.query)
    command = await services.parse(parse_ask, await request.body(), caller)
    answer = await ask_and_wait(services, caller, command, 0)
    if wait_seconds and isinstance(answer, Refusal) and answer.reason == "held":
        waiting = wait_out(services, caller, command, answer, wait_seconds)
        answer = await request.while_connected(waiting) or answer  # or its approval would be wasted
    return replies.permit(answer) if isinstance(answer, Permit) else replies.refusal(answer)


async def reports(services: Services, request: Request) -> Response:
    caller = await services.callers.identify(request)
    strict = parse_strict(request.query)
    command = await services.parse(parse_reports, await request.body(), caller)
    answer = await services.committer.submit(caller, command)
    assert isinstance(answer, Receipt)
    return replies.receipt(answer, strict)


async def status(services: Services, request: Request) -> Response:
    caller = await services.callers.identify(request)
    query = parse_status(request.query, caller.pinned_agent)
    query.call.labels = query.call.labels | caller.token.labels
    subjects = query.call.subjects().values()
    watcher, loop = services.watcher, asyncio.get_running_loop()
    deadline = loop.time() + query.wait_seconds
    alarm = asyncio.Event()
    gone = asyncio.create_task(request.disconnected())
    gone.add_done_callback(lambda _: alarm.set())
    try:
        while True:
            alarm.clear()
            found = await watcher.read(caller, subjects)
            kills = token_labels.kills_for(found.kills, caller.token.labels)
            response, version = replies.status(found.stops(subjects), kills, query.strict)
            if version != query.version or loop.time() >= deadline or watcher.closing or gone.done():
                return response
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await watcher.sleep(caller.fleet_id, found.stamps, alarm)
            if gone.done():
                return response
    finally:
        gone.cancel()


async def health(services: Services, _: Request) -> Response:
    await services.reader.run(ping)
    await services.reader.run(disk.require_room)
    await services.committer.check()
    return Response(200, b'{"status":"ok"}')
