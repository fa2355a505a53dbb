"""Responses that the provider stores: made in the background, or read again later."""

import asyncio
from contextlib import suppress
from urllib.parse import quote

from breaker.engine.errors import BreakerError
from breaker.engine.state.actions import Call
from breaker.proxy import identity, passing, permits, upstream
from breaker.proxy.billing import Bill
from breaker.proxy.delivery import Delivery
from breaker.proxy.exchange import Exchange
from breaker.proxy.formats import SHAPE_ERRORS, Endpoint, ToolCall
from breaker.proxy.formats.responses import ResponsesAnswer, without_calls
from breaker.proxy.problems import Problem, UpstreamFailed
from breaker.proxy.tools import Conversation, admitted_key
from breaker.proxy.watching import Watch

TTL_SECONDS = 3600
FIRST_POLL_SECONDS = 2
LONGEST_POLL_SECONDS = 30
CANCEL_SECONDS = 10
MOST_FOLLOWED = 10_000  # Beyond that, or if the server stops, the permit expires and its estimate is booked.


def follow(exchange: Exchange, call: Call, bill: Bill, response_id: str) -> None:
    """Books a background response once it has ended, even if its agent never comes back for it."""
    if len(exchange.shared.tasks) < MOST_FOLLOWED:
        path = f"{exchange.path}/{quote(response_id, safe='')}"
        exchange.shared.keep(asyncio.create_task(_follow(exchange, call, bill, path)))


async def read(exchange: Exchange, endpoint: Endpoint) -> None:
    """Reading a response needs no permit, but its tool calls do, unless they were given theirs before."""
    body = await exchange.read_body()
    await passing.check_caller(exchange)
    delivery = Delivery(exchange, answer := ResponsesAnswer({}))
    conversation = Conversation(exchange, identity.call_of(exchange, "chat", "model", None))
    key = endpoint.response or ""
    keys = [key, admitted_key(key)]
    found = await exchange.read_links(keys)
    if made := found[key][-1] if key in found else None:
        conversation.continue_from(made)
    follows_stream = b"stream=true" in exchange.request.query
    with exchange.watch.kills(conversation.call.subjects().values() if follows_stream else ()):
        async with exchange.watch.interruptible(), exchange.open(body) as response:
            await delivery.receive(response)
    if made and made.unsettled and answer.finished and answer.usage:
        await permits.report(exchange, [Bill(made.action, answer.model, 0).for_answer(answer)])
    calls = answer.calls()
    if calls and not answer.finished:
        delivery.rest = without_calls(delivery.rest)
    elif calls and admitted_key(key) in found:
        await _refuse_if_stopped(exchange, conversation.call, calls)
    elif calls:
        await conversation.admit(calls, len(delivery.rest))
        await conversation.link(keys, made.action if made else "")
    await delivery.finish()


async def _refuse_if_stopped(exchange: Exchange, call: Call, calls: list[ToolCall]) -> None:
    subjects = {*call.subjects().values(), *(f"action:{one.name.lower()}" for one in calls)}
    if stops := (await exchange.services.watcher.read(exchange.caller, subjects)).stops(subjects):
        raise Problem.of_refusal(stops[0])


async def _follow(exchange: Exchange, call: Call, bill: Bill, path: str) -> None:
    watch = Watch(exchange.shared.kill_watcher, None, exchange.caller)
    answer = None
    try:
        with suppress(TimeoutError), watch.kills(call.subjects().values()):
            async with watch.interruptible(), asyncio.timeout(TTL_SECONDS):
                answer = await _wait_for_end(exchange, path)
    except Problem as problem:
        if problem.reason != "killed":
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(CANCEL_SECONDS):
                answer = await _fetch(exchange, "POST", f"{path}/cancel")
    if answer and answer.finished:
        with suppress(BreakerError):
            await permits.report(exchange, [bill.for_answer(answer, "cancelled" if watch.cause else "ok")])


async def _wait_for_end(exchange: Exchange, path: str) -> ResponsesAnswer:
    pause: float = FIRST_POLL_SECONDS
    while True:
        await asyncio.sleep(pause)
        if (answer := await _fetch(exchange, "GET", path)) and answer.finished:
            return answer
        pause = min(pause * 1.5, LONGEST_POLL_SECONDS)


async def _fetch(exchange: Exchange, method: str, path: str) -> ResponsesAnswer | None:
    answer = ResponsesAnswer({})
    with suppress(UpstreamFailed, BreakerError, *SHAPE_ERRORS):
        await exchange.refresh_route()
        async with exchange.open_path(method, path, b"") as response:
            body = await upstream.body_of(response)
        if response.status == 200:
            await exchange.compute(len(body), answer.read_body, body)
            return answer
    return None
