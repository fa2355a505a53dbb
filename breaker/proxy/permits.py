"""Asking and reporting for a proxied request, through the gate's committer."""

import asyncio
import time

from breaker.engine.answers import Permits, Refusal
from breaker.engine.commands import Ask, Asks, Report, Reports
from breaker.proxy.exchange import Exchange
from breaker.proxy.problems import Problem, lifts_soon

CAP_WAIT_SECONDS = 10
HOLD_WAIT_SECONDS = 240
RESERVED_RETRY_SECONDS = 0.25
PING_CHECK_SECONDS = 2


async def ask(exchange: Exchange, asks: list[Ask]) -> Permits:
    """Permits for all the asks, or a `Problem` and none. It waits for holds, and for caps that lift soon."""
    command = Asks(asks)
    cap_deadline = hold_deadline = 0.0
    while isinstance(answer := await exchange.services.committer.submit(exchange.caller, command), Refusal):
        now = time.monotonic()
        if answer.reason == "held":
            hold_deadline = hold_deadline or now + HOLD_WAIT_SECONDS
            again = await _wait_for_hold(exchange, answer, hold_deadline)
        else:
            cap_deadline = cap_deadline or now + CAP_WAIT_SECONDS
            again = lifts_soon(answer) and await _wait_for_room(exchange, answer, cap_deadline - now)
        if not again:
            raise Problem.of_refusal(answer)
    assert isinstance(answer, Permits)
    return answer


async def report(exchange: Exchange, reports: list[Report]) -> None:
    await exchange.services.committer.submit(exchange.caller, Reports(reports, exchange.caller.pinned_agent))


async def _wait_for_room(exchange: Exchange, refusal: Refusal, seconds_left: float) -> bool:
    pause = RESERVED_RETRY_SECONDS if refusal.reason == "reserved" else refusal.retry_after_seconds or 0
    if pause > seconds_left:
        return False
    async with exchange.watch.interruptible():
        await asyncio.sleep(pause)
    return True


async def _wait_for_hold(exchange: Exchange, refusal: Refusal, deadline: float) -> bool:
    """Whether asking again would get another answer."""
    services, loop = exchange.services, asyncio.get_running_loop()
    assert refusal.hold
    async with exchange.watch.interruptible():
        while (left := deadline - time.monotonic()) > 0 and not services.watcher.closing:
            until = loop.time() + min(left, PING_CHECK_SECONDS)
            if await services.held_asks.wait(exchange.caller, refusal.hold, until):
                return True
            await exchange.reply.keep_alive()
    return False
