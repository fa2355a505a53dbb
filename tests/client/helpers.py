import asyncio
import threading
from concurrent.futures import Future

from tests.support import eventually
from tests.support.processes import BIN, clean_environment


def history(fleet, breaker=None, *keys):
    """What the server has on record, oldest first. With keys, only those fields of each action."""
    assert breaker is None or breaker.flush(60)
    actions = fleet.list("actions")[::-1]
    return [tuple(map(action.get, keys)) for action in actions] if keys else actions


def environment(fleet):
    """What a user's shell holds to reach this fleet."""
    variables = clean_environment()
    path = f"{BIN}:{variables['PATH']}"
    return variables | {"BREAKER_URL": fleet.server.url, "BREAKER_TOKEN": fleet.token, "PATH": path}


def run(coroutine):
    """`asyncio.run`, with a bound that only a failing test reaches."""
    return asyncio.run(asyncio.wait_for(coroutine, 60))


def in_background(function, *arguments):
    """On a daemon thread: a paused call never ends by itself, and must not hold a failing test open."""
    future = Future()

    def call():
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future


def waiting_hold(fleet, asking=None):
    """The fleet's one waiting hold, in full. `asking` is the future of the call, in case that fails first."""

    def listed():
        assert not (asking and asking.done()), asking.result()
        return fleet.list("holds", state="waiting")

    [hold] = eventually(listed)
    return fleet.server.admin.get(f"holds/{hold['id']}").expect(200).json


async def forever():
    await asyncio.Event().wait()


def is_kill(stop):
    """The wording depends on whether an ask or the long poll met the kill first. The reason does not."""
    return stop.reason == "killed"
