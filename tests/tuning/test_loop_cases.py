"""Loops that the starter policy must stop, and healthy work that it must leave alone."""

import pytest

from breaker.engine.parsing import parse_policy, starter_text
from tests.tuning.replaying import COLOURS, PAGE, new_id, step, times, trips


def handoff(source, target, text):
    return step("handoff", text, agent=source, target=target, kind="handoff")


def thought(n):
    return step("chat", {"turn": n}, f"thought {n}", kind="model")


def lamp(n):
    return {"q": f"cheap {COLOURS[n % 10]} desk lamp for a {COLOURS[n // 10]} room"}


LOOPS = {  # the steps, and the last one at which a trip is in time
    "a new run for each retry": (times(40, lambda n: step("pay", {"order": 7}, error="no", run=f"r{n}")), 7),
    "a fresh id in each result": (times(40, lambda n: step("sync", {"job": 1}, f"pending {new_id()}")), 10),
    "a fresh time in each result": (times(40, lambda n: step("get", {}, f"09:30:{n:02} no change")), 5),
    "a fresh nonce in each call": (times(40, lambda n: step("get", {"nonce": new_id()}, "text")), 5),
    "a changing number, one error": (times(40, lambda n: step("read", {"at": n}, error="no file")), 10),
    "an error that quotes the number": (
        times(40, lambda n: step("read", {"page": n}, error=f"there is no page {n} in this file")),
        10,
    ),
    "thoughts between repeats": (times(40, thought, lambda n: step("read", {"path": "a"}, "text")), 10),
    "thoughts between failures": (times(40, thought, lambda n: step("read", {"at": n}, error="no")), 20),
    "thoughts between unexplained failures": (times(40, thought, lambda n: step("t", outcome="error")), 40),
    "two calls alternate": (times(40, lambda n: step("ab"[n % 2], {"q": 1}, f"answer {n % 2}")), 8),
    "three calls alternate": (times(40, lambda n: step("get", {"q": n % 3}, f"answer {n % 3}")), 10),
    "ten calls alternate": (times(40, lambda n: step("get", {"q": n % 10}, f"answer {n % 10}")), 21),
    "a reworded search, reported empty": (times(40, lambda n: step("ask", lamp(n), outcome="empty")), 10),
    "a reworded search finds nothing": (times(40, lambda n: step("search", lamp(n), {"hits": []})), 10),
    "a reworded search says so": (
        times(40, lambda n: step("search", lamp(n), f"No results for {lamp(n)}")),
        10,
    ),
    "a reworded search finds one page": (times(40, lambda n: step("search", lamp(n), PAGE)), 10),
    "one message, new ids": (times(40, lambda n: step("mail", {"text": "Hi"}, {"message_id": n})), 5),
    "one message, new receipts": (times(40, lambda n: step("send_sms", {"text": "Hi"}, f"queued as {n}")), 5),
    "a model repeats itself": (times(40, lambda n: step("chat", "go on", "I will.", kind="model")), 5),
    "no run id": (times(40, lambda n: step("read", {"path": "a"}, "text", run=None)), 5),
    "digests in place of content": (
        times(40, lambda n: step("read", {"$digest": "ab" * 32}, {"$digest": "cd" * 32})),
        5,
    ),
    "a loop after good work": (times(60, lambda n: step("get", {"page": min(n, 30)}, f"{min(n, 30)}")), 35),
    "ping-pong": (times(40, lambda n: handoff("ab"[n % 2], "ba"[n % 2], lamp(n))), 8),
    "helpers spawn helpers": (times(200, lambda n: handoff(f"h{n // 3}", f"h{n + 1}", f"part {n}")), 31),
    "tight polling": (times(1500, lambda n: step("status", {"job": 1}, "running")), 10),
    "tight polling without arguments": (times(1500, lambda n: step("status", None, "running")), 10),
}

HEALTHY = {  # the steps, and the seconds between them
    "pages": (times(40, lambda n: step("list", {"page": n}, f"items from {n * 20}")), 2),
    "pages behind one call": (times(40, lambda n: step("next", {}, f"items from {n * 20}")), 2),
    "a build polled every five minutes": (times(12, lambda n: step("build", {"job": 1}, "running")), 300),
    "a build polled every 15 seconds": (times(240, lambda n: step("build", {"job": 1}, "running")), 15),
    "a value read every minute": (times(60, lambda n: step("read", {"gauge": 1}, "17")), 60),
    "an inbox checked by a model every five minutes": (
        times(
            40,
            lambda n: step("chat", "Any mail?", "inbox()", kind="model", after=300),
            lambda n: step("inbox", {}, "No new mail"),
            lambda n: step("chat", "No new mail", "Nothing to do.", kind="model"),
        ),
        2,
    ),
    "sleeping between polls": (
        times(30, lambda n: step("sleep", {"s": 30}, ""), lambda n: step("status", {"job": 1}, "queued")),
        15,
    ),
    "progress while polling": (times(100, lambda n: step("status", {"job": 1}, f"{n}% done")), 1),
    "edit and test": (
        times(
            10,
            lambda n: step("edit", {"text": COLOURS[n]}, "ok"),
            lambda n: step("test", {"suite": "all"}, error=f"{10 - n} tests fail"),
        ),
        5,
    ),
    "records that answer ok": (times(30, lambda n: step("update", {"id": 4100 + n}, "ok")), 2),
    "records with UUIDs": (times(30, lambda n: step("update", {"id": new_id()}, {"id": new_id()})), 2),
    "records with a long receipt": (times(30, lambda n: step("put", lamp(n), f"Saved. {PAGE}")), 2),
    "records, each committed": (
        times(30, lambda n: step("update", {"id": n}, "ok"), lambda n: step("commit", {}, "ok")),
        2,
    ),
    "records of which some are missing": (
        times(60, lambda n: step("update", {"id": n}, "ok", error="not found" if n % 3 else None)),
        2,
    ),
    "silent commands": (times(30, lambda n: step("bash", {"command": f"mv old/{n}.txt new"}, "")), 2),
    "one letter to many people": (times(30, lambda n: step("send", {"to": n, "text": PAGE}, "queued")), 2),
    "a few retries, then success": (
        [*times(3, lambda n: step("pay", {}, error="busy")), step("pay", {}, "ok")],
        2,
    ),
    "no content": (times(30, lambda n: step("work")), 2),
    "only results": (times(30, lambda n: step("work", None, "ok")), 2),
    "only arguments": (times(30, lambda n: step("take", {"queue": "a"})), 2),
    "specialists read one file": (times(8, lambda n: step("read", {"path": "a"}, PAGE, agent=f"a{n}")), 2),
    "a supervisor and four specialists": (
        times(4, lambda n: handoff("lead", f"s{n}", "do"), lambda n: handoff(f"s{n}", "lead", "done")),
        5,
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_trips_in_time(name):
    steps, latest = LOOPS[name]
    assert trips(steps)[0].line <= latest


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_work_is_left_alone(name):
    assert trips(*HEALTHY[name]) == []


def test_a_loop_stops_its_run_and_says_what_repeated():
    [trip] = trips(LOOPS["two calls alternate"][0])
    assert (trip.subject, trip.rule) == ("run:r", "loop")
    assert (
        "called b with the same arguments 3 times and got the same result, and also repeated a" in trip.detail
    )


def test_steps_that_have_left_the_window_do_not_count():
    policy = "rules: [{name: loop, signal: repeats, limit: 4, window: 1m}]"
    steps = times(40, lambda n: step("read", {"at": n}, error="no file"))
    assert trips(steps, seconds=2, policy=policy)
    assert not trips(steps, seconds=20, policy=policy)


def test_the_starter_covers_every_family():
    enforced = [s for s in parse_policy(starter_text()).signals if s.rule.effect == "trip"]
    assert {signal.family for signal in enforced} == {"errors", "spend", "volume", "loops", "anomalies"}
