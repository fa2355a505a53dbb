"""The agent API's routes."""

import asyncio
from contextlib import suppress

from breaker.engine.answers import Permit, Receipt, Refusal
from breaker.engine.parsing import parse_ask, parse_reports, parse_status, parse_strict
from breaker.gate import replies
from breaker.gate.callers import Callers
from breaker.gate.committer import Committer
from breaker.gate.database import DatabaseThread, unavailable
from breaker.gate.http import Request, Response
from breaker.gate.watcher import Watcher
from breaker.store import standing


class Services:
    """What one server process shares among its requests."""

    def __init__(self) -> None:
        self.reader = DatabaseThread("gate-reader")
        self.callers = Callers(self.reader)
        self.committer = Committer()
        self.watcher = Watcher(self.reader)


async def permits(services: Services, request: Request) -> Response:
    caller = await services.callers.identify(request)
    answer = await services.committer.submit(caller, parse_ask(await request.body(), caller.pinned_agent))
    if isinstance(answer, Permit):
        return replies.permit(answer)
    assert isinstance(answer, Refusal)
    return replies.refusal(answer)


async def reports(services: Services, request: Request) -> Response:
    caller = await services.callers.identify(request)
    strict = parse_strict(request.query)
    answer = await services.committer.submit(caller, parse_reports(await request.body(), caller.pinned_agent))
    assert isinstance(answer, Receipt)
    return replies.receipt(answer, strict)


async def status(services: Services, request: Request) -> Response:
    caller = await services.callers.identify(request)
    query = parse_status(request.query, caller.pinned_agent)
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
            response, version = replies.status(found.stops(subjects), found.kills, query.strict)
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
    await services.reader.run(standing.ping)
    if not services.committer.healthy:
        raise unavailable()
    return Response(200, b'{"status":"ok"}')
