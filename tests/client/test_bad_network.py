"""A proxy on loopback stands between the client and the real server, and spoils some requests."""

import asyncio
import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from breaker_client import Breaker, Stopped
from tests.client.helpers import history, run
from tests.support import eventually


@pytest.fixture
def spoiled(fleet):
    """Makes a `Breaker` whose first requests to `route` meet these faults.

    Each fault gets a function that forwards the request. Bodies above `largest` bytes are refused.
    """
    faults, settings = [], {}

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))

            def forward():
                reply = fleet.server.request("POST", self.path, body, token=fleet.token)
                return reply.status, reply.json

            fault = faults.pop(0) if faults and self.path.endswith(settings["route"]) else None
            if len(body) > settings["largest"]:
                fault = too_large
            if answer := fault(forward) if fault else forward():
                self.send_response(answer[0])
                self.end_headers()
                self.wfile.write(json.dumps(answer[1]).encode())

        def log_message(self, *_):
            pass

    def make(*planned, route="permits", largest=math.inf, **options):
        settings.update(route=route, largest=largest)
        faults.extend(planned)
        return Breaker(
            "bot", url=f"http://127.0.0.1:{proxy.server_port}", token="any", **{"patience": 60, **options}
        )

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield make
        proxy.shutdown()


def lose_the_answer(forward):
    forward()


def too_large(_forward):
    return 413, "Request Entity Too Large"


def test_an_ask_is_retried_under_its_id_and_counts_once(fleet, spoiled):
    breaker = spoiled(
        lambda _: (503, {"code": "overloaded"}), lose_the_answer, lambda _: (502, "Bad gateway")
    )
    with breaker.action("work"):
        pass

    assert history(fleet, breaker, "outcome") == [("ok",)]


def test_a_permit_that_never_arrived_is_given_back(fleet, spoiled):
    breaker = spoiled(lose_the_answer, lambda forward: fleet.trip() and forward())
    with pytest.raises(Stopped):
        breaker.action("work", cost=1).start()

    assert history(fleet, breaker, "outcome", "cost") == [("cancelled", "0")]


def test_a_permit_that_was_recorded_behind_a_503_is_given_back(fleet, spoiled):
    breaker = spoiled(lambda forward: forward() and fleet.trip() and (503, {"code": "unavailable"}))
    with pytest.raises(Stopped):
        breaker.action("work", cost=1).start()

    assert history(fleet, breaker, "outcome", "cost") == [("cancelled", "0")]


def test_reports_that_a_proxy_refuses_go_singly_and_then_without_content(fleet, spoiled):
    queued = threading.Event()
    breaker = spoiled(lambda forward: queued.wait(60) and forward(), route="reports", largest=2_000)
    actions = [breaker.action("work").start() for _ in range(4)]
    for action, size in zip(actions, (1, 1_200, 5_000, 1_200), strict=True):
        action.result = "x" * size
        action.finish()
    queued.set()

    reported = [(outcome, bool(result)) for outcome, result in history(fleet, breaker, "outcome", "result")]
    assert reported == [("ok", True), ("ok", True), ("ok", False), ("ok", True)]


def test_failed_reports_are_no_reason_to_fail_open_before_the_patience_is_spent(fleet, spoiled):
    retried = threading.Event()
    faults = [lambda _: None, *[lambda _: retried.set()] * 2]
    breaker = spoiled(*faults, route="reports", fail_open=True)
    fleet.trip()
    breaker.anomaly("odd")
    assert retried.wait(60)

    with pytest.raises(Stopped, match="agent bot"):
        breaker.action("work").start()


def test_a_task_cancelled_while_it_asks_gives_its_permit_back(fleet, spoiled):
    asked, cancelled = threading.Event(), threading.Event()

    def hold(forward):
        asked.set()
        cancelled.wait(60)
        return forward()

    async def main():
        task = asyncio.create_task(spoiled(hold).action("work", cost=1).astart())
        await asyncio.to_thread(asked.wait, 60)
        task.cancel()
        await asyncio.wait([task])
        cancelled.set()

    run(main())

    eventually(lambda: history(fleet, None, "outcome", "cost") == [("cancelled", "0")])


@pytest.mark.parametrize("status", [403, 423, 429])
def test_an_unknown_reason_is_a_stop(spoiled, status):
    breaker = spoiled(lambda _: (status, {"allowed": False, "reason": "novel"}), wait=True, fail_open=True)
    with pytest.raises(Stopped) as raised:
        breaker.action("work").start()

    assert raised.value.reason == "novel"


def test_a_200_that_is_not_a_permit_allows_nothing(spoiled):
    with pytest.raises(Stopped, match="no decision"):
        spoiled(lambda _: (200, "<html>Sign in to the wifi</html>"), patience=0).action("work").start()
