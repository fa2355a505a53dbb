import asyncio
import time

import pytest

from breaker_client import Breaker, BreakerError, Capped, Denied, Stopped
from tests.client.helpers import history, in_background, is_kill, run, waiting_hold
from tests.support import eventually

WIRES = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"


@pytest.fixture
def fleet(server):
    return server.fleet(WIRES)


def wire(breaker, **args):
    with breaker.action("wire", args={"to": "DE89", **args}):
        return "sent"


async def awire(breaker):
    async with breaker.action("wire", args={"to": "DE89"}):
        return "sent"


@pytest.mark.parametrize("call", [wire, lambda breaker: run(awire(breaker))], ids=["sync", "async"])
def test_a_held_call_waits_and_goes_ahead_once_approved(fleet, breaker, operator, call, caplog):
    calling = in_background(call, breaker)
    hold = waiting_hold(fleet, calling)
    operator.approve(hold["id"]).expect(200)

    assert calling.result(60) == "sent"
    assert history(fleet, breaker, "action", "outcome") == [("wire", "ok")]
    assert hold["id"] in caplog.text


def test_a_denial_is_a_cap_with_the_persons_reason_and_stops_nothing_else(fleet, breaker, operator):
    def work():
        with breaker.run():
            with pytest.raises(Denied) as raised:
                wire(breaker)
            with breaker.action("apologize"):
                return raised.value

    working = in_background(work)
    hold = waiting_hold(fleet, working)["id"]
    operator.deny(hold, "wrong account").expect(200)

    denied = working.result(60)
    assert isinstance(denied, Capped) and "wrong account" in denied.detail
    assert (denied.reason, denied.rule, denied.hold) == ("denied", "wires", hold)


@pytest.mark.parametrize("seconds", [0, 1.5])
def test_the_end_of_the_wait_never_approves_and_leaves_the_hold_open(fleet, connect, operator, seconds):
    breaker = connect(fleet, hold_patience=seconds, fail_open=True)
    began = time.monotonic()
    with pytest.raises(Denied, match="Nobody has decided") as raised:
        wire(breaker)
    assert raised.value.reason == "held" and time.monotonic() - began >= seconds
    operator.approve(raised.value.hold).expect(200)

    assert wire(breaker) == "sent"


def test_a_kill_ends_the_wait(fleet, breaker, operator):
    calling = in_background(wire, breaker)
    waiting_hold(fleet, calling)
    operator.kill(fleet)

    with pytest.raises(Stopped, check=is_kill):
        calling.result(60)


def test_a_cancelled_wait_does_not_use_up_the_approval(fleet, breaker, operator):
    async def main():
        task = asyncio.create_task(awire(breaker))
        hold = await asyncio.to_thread(waiting_hold, fleet)
        task.cancel()
        await asyncio.wait([task])
        return hold

    operator.approve(run(main())["id"]).expect(200)

    assert wire(breaker) == "sent"
    assert history(fleet, breaker, "outcome") == [("ok",)]


def test_waiting_calls_do_not_delay_others(fleet, breaker):
    async def main():
        async def held(number):
            async with breaker.action("wire", args={"number": number}):
                pass

        waiting = [asyncio.create_task(held(number)) for number in range(20)]
        await asyncio.to_thread(eventually, lambda: len(fleet.list("holds")) == 20)
        async with breaker.action("look"):
            return [task.done() for task in waiting]

    assert run(main()) == [False] * 20


def test_an_outage_neither_ends_the_wait_nor_fails_open(own_server, connect, caplog, monkeypatch):
    # With no patience, a first answer that was slow or lost in the crash would rightly fail open.
    monkeypatch.setattr("breaker_client._asking.SHORTEST_TRY_SECONDS", 60)
    fleet = own_server.fleet(WIRES)
    breaker = connect(fleet, patience=0, fail_open=True)
    calling = in_background(wire, breaker)
    hold = waiting_hold(fleet, calling)
    eventually(lambda: hold["id"] in caplog.text)
    own_server.restart()
    assert not calling.done()
    own_server.admin.approve(hold["id"]).expect(200)

    assert calling.result(60) == "sent"
    assert breaker.flush(60)


def test_the_approver_sees_long_arguments(fleet, connect):
    with pytest.raises(Denied):
        wire(connect(fleet, hold_patience=0), memo="word " * 10_000)

    assert waiting_hold(fleet)["args"] == {"to": "DE89", "memo": "word " * 10_000}


@pytest.mark.parametrize("seconds", [-1, "1h", None, float("nan")])
def test_a_patience_that_is_no_duration_is_refused(nowhere, seconds):
    with pytest.raises(BreakerError, match="hold_patience"):
        Breaker("bot", url=nowhere, token="any", hold_patience=seconds)
