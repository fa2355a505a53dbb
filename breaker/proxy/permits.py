"""Asking and reporting for a proxied request, through the gate's committer."""

import asyncio
from collections.abc import Awaitable, Callable

from breaker.engine.answers import Permits, Refusal
from breaker.engine.commands import Ask, Asks, Report, Reports
from breaker.engine.errors import BreakerError
from breaker.proxy.exchange import Exchange
from breaker.proxy.problems import Problem, lifts_soon
from breaker.proxy.reports import never_ran

CAP_WAIT_SECONDS = 10
HOLD_WAIT_SECONDS = 240
RESERVED_RETRY_SECONDS = 0.25
PING_CHECK_SECONDS = 2


async def ask(
    exchange: Exchange, asks: list[Ask], *, before_retry: Callable[[], Awaitable[None]] | None = None
) -> Permits:
    """Permits for all the asks, or a `Problem` and none. It waits for holds, and for caps that lift soon."""
    command, loop = Asks(asks), asyncio.get_running_loop()
    cap_deadline = hold_deadline = 0.0
    while True:
        exchange.watch.check()  # or an approval could be used for an agent that has left
        answer = await exchange.services.committer.submit(exchange.caller, command)
        if isinstance(answer, Permits):
            return answer
        assert isinstance(answer, Refusal)
        if answer.reason == "held":
            hold_deadline = hold_deadline or loop.time() + HOLD_WAIT_SECONDS
            again = await _wait_for_hold(exchange, answer, hold_deadline)
        else:
            cap_deadline = cap_deadline or loop.time() + CAP_WAIT_SECONDS
            again = lifts_soon(answer) and await _wait_for_room(exchange, asks, answer, cap_deadline)
        if not again:
            raise Problem.of_refusal(answer)
        if before_retry:
            await before_retry()


async def recheck_upstream(exchange: Exchange, permit: str) -> None:
    """Picks up a change made during the ask. If the upstream is gone, it frees the permit and raises."""
    try:
        await exchange.refresh_route()
    except BreakerError:
        await report(exchange, [never_ran(permit)])
        raise


async def report(exchange: Exchange, reports: list[Report]) -> None:
    await exchange.services.committer.submit(exchange.caller, Reports(reports, exchange.caller.pinned_agent))


async def _wait_for_room(exchange: Exchange, asks: list[Ask], refusal: Refusal, deadline: float) -> bool:
    """Whether there may be room by now. It does not wait for room that will come too late."""
    pause = RESERVED_RETRY_SECONDS if refusal.reason == "reserved" else refusal.retry_after_seconds or 0
    if asyncio.get_running_loop().time() + pause > deadline:
        return False
    with exchange.watch.kills({subject for one in asks for subject in one.call.subjects().values()}):
        async with exchange.watch.interruptible():
            await asyncio.sleep(pause)
    return True


async def _wait_for_hold(exchange: Exchange, refusal: Refusal, deadline: float) -> bool:
    """Whether asking again would get another answer."""
    assert refusal.hold
    waiting = asyncio.create_task(exchange.services.held_asks.wait(exchange.caller, refusal.hold, deadline))
    try:
        async with exchange.watch.interruptible():
            while not waiting.done():
                await exchange.reply.keep_alive()
                await asyncio.wait([waiting], timeout=PING_CHECK_SECONDS)
        return waiting.result()
    finally:
        waiting.cancel()
