"""Runaways and healthy work as they look in coding agents, browsers, chats and batch jobs."""

import pytest

from tests.tuning.replaying import COLOURS, PAGE, new_id, step, times, trips

MINUTE, HOUR = 60, 3600
ROOMS = ["hall", "study", "attic", "cellar", "garden", "kitchen", "porch"]
TOOLS = ["open", "type", "press", "select", "back", "reload"]
LOGIN = "Your session has run out. Sign in again with your name and password to see this page."


def words(n):
    return f"{COLOURS[n % 10]} {ROOMS[n // 10 % 7]}"


def checkout(n):
    return f'heading "Your basket" [ref=e{2 * n}]\nalert "Choose a size" \nbutton "Order" [ref=e{2 * n + 1}]'


def wander(n):
    room = ROOMS[(n * n + n // 3) % 7]
    said = f"You are in the {room}. Dust lies on everything, and doors lead on in every direction."
    return step("act", f"go to the {room}" if n % 2 else f"walk into the {room}", said)


def edit(n):
    return step("edit", {"path": "tax.py", "text": words(n)}, f"tax.py now has {words(n)}")


def job(n, **more):
    return step("export", {"table": "orders"}, error="403: the key was revoked", run=f"night-{n}", **more)


RUNAWAYS = {  # the steps, the seconds between them, the last step at which a trip is in time, and what stops
    "one call with a fresh remark": (
        times(40, lambda n: step("read", {"path": "a.py", "explanation": words(n)}, PAGE)),
        5,
        5,
        "run:r",
    ),
    "one command with a fresh description": (
        times(40, lambda n: step("bash", {"command": "ls", "description": words(n)}, "a.py")),
        5,
        5,
        "run:r",
    ),
    "one button under new references": (
        times(
            60,
            lambda n: step("snapshot", {}, checkout(n)),
            lambda n: step("click", {"ref": f"e{2 * n + 1}"}, {"success": True}),
        ),
        3,
        30,
        "run:r",
    ),
    "one button that answers with the page": (
        times(60, lambda n: step("browser_click", {"ref": f"e{2 * n - 1}"}, f"{PAGE}\n{checkout(n)}")),
        3,
        15,
        "run:r",
    ),
    "a cycle with a counter in each result": (
        times(90, lambda n: step(TOOLS[n % 3], {"id": 7}, f"Attempt {n}: the form is as it was")),
        5,
        20,
        "run:r",
    ),
    "a cycle with a counter and a fresh id": (
        times(90, lambda n: step(TOOLS[n % 3], {"id": 7}, f"Attempt {n}, {new_id()}: no change")),
        5,
        20,
        "run:r",
    ),
    "one long answer whatever the arguments": (
        times(40, lambda n: step("fetch", {"path": words(n)}, LOGIN)),
        5,
        6,
        "run:r",
    ),
    "one long answer whatever the tool": (
        times(40, lambda n: step(TOOLS[n % 6], {"text": words(n)}, LOGIN)),
        5,
        7,
        "run:r",
    ),
    "wandering among known rooms": (times(90, wander), 5, 25, "run:r"),
    "commands that a game does not take": (
        times(60, lambda n: step("act", f"use the {words(n)} key", "Nothing happens.")),
        5,
        15,
        "run:r",
    ),
    "small patches, and always the same failing test": (
        times(
            40,
            lambda n: step("edit", {"text": f"rate = {n}"}, "saved"),
            lambda n: step("bash", {"command": "pytest"}, error=f"test_total failed in 0.{n}s"),
        ),
        15,
        30,
        "run:r",
    ),
    "a loop within one turn of a chat": (
        times(40, lambda n: step("order", {"id": 17}, PAGE, turn=f"t{min(n, 5)}")),
        3,
        10,
        "run:r",
    ),
    "a run that fails the same way every few minutes": (
        times(99, lambda n: job(n) | {"run": "r"}),
        4 * MINUTE,
        20,
        "run:r",
    ),
    "a job that fails the same way every quarter of an hour": (times(99, job), 15 * MINUTE, 7, "agent:bot"),
    "a job that fails the same way every night": (times(20, job), 24 * HOUR, 7, "agent:bot"),
    "a job that gets to the same failure each time": (
        times(40, lambda n: step("login", {}, "welcome", run=f"night-{n}"), job),
        10 * MINUTE,
        14,
        "agent:bot",
    ),
    "a job whose prompt changes, with no credit left": (
        times(99, lambda n: step("chat", words(n), error="402: no credit", kind="model", run=f"r{n}")),
        15 * MINUTE,
        20,
        "agent:bot",
    ),
    "a batch without a run whose source refuses everything": (
        times(200, lambda n: step("fetch", {"page": n}, error=f"429 for page {n}", run=None)),
        1,
        20,
        "agent:bot",
    ),
}

HEALTHY = {  # the steps, and the seconds between them
    "eight edits that meet one failing test": (
        times(8, edit, lambda n: step("bash", {"command": "pytest"}, error="FAILED test_total")),
        20,
    ),
    "one order asked about on many turns": (
        times(12, lambda n: step("order", {"id": 17}, PAGE, turn=f"t{n}")),
        3,
    ),
    "one specialist asked on many turns": (
        times(12, lambda n: step("handoff", words(n), kind="handoff", target="billing", turn=f"t{n}")),
        20,
    ),
    "a night of different steps": (times(700, lambda n: step("read", {"path": n}, f"f{n}", cost=0.1)), 30),
    "a quiet process, with sleeps between": (
        times(
            40,
            lambda n: step("bash", {"command": "tail -1 build.log"}, "linking"),
            lambda n: step("bash", {"command": "sleep 10"}, ""),
        ),
        6,
    ),
    "a quiet process, with a wait in each call": (
        times(40, lambda n: step("write_stdin", {"session": 4, "wait_ms": 5000}, "")),
        7,
    ),
    "a calendar paged with one button": (
        times(
            20,
            lambda n: step("click", {"name": "Next"}, {"success": True}),
            lambda n: step("snapshot", {}, f"{PAGE} Now showing {words(n)}."),
        ),
        3,
    ),
    "numbered items with one short answer": (
        times(40, lambda n: step("flight", {"number": f"HAT{n}"}, "available")),
        2,
    ),
    "records that differ only in numbers and ids": (
        times(40, lambda n: step("get", {"row": n}, f"{PAGE} Row {n}, {new_id()}")),
        2,
    ),
    "a queue of records behind one call": (
        times(
            40,
            lambda n: step("take", {}, {"order": 500 + n, "id": new_id(), "note": PAGE}),
            lambda n: step("ship", {"order": 500 + n}, f"order {500 + n} is on its way"),
        ),
        2,
    ),
    "one page on many hosts": (times(20, lambda n: step("fetch", {"path": "/"}, PAGE, target=f"h{n}")), 2),
    "a job that fails now and then": (
        times(60, lambda n: job(n) | ({"error": None, "result": "done"} if n % 5 == 0 else {})),
        15 * MINUTE,
    ),
    "an hour's outage of a provider": (
        times(60, lambda n: step("chat", "digest", error="503: overloaded", kind="model", run=f"r{n}")),
        MINUTE,
    ),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_stops_the_smallest_subject_in_time(name):
    steps, seconds, latest, subject = RUNAWAYS[name]
    first = trips(steps, seconds)[0]
    assert (first.subject, max(first.line, latest)) == (subject, latest)


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_work_is_left_alone(name):
    assert trips(*HEALTHY[name]) == []


def runs(count, looping):
    """Runs of six steps each, of which every `looping`th repeats one step."""
    return [
        step("read", {"path": [n, page]}, f"text {n}, {page}", run=f"r{n}")
        for n in range(1, count + 1)
        for page in ([0] * 6 if n % looping == 0 else range(6))
    ]


def test_a_few_looping_runs_do_not_stop_a_busy_agent():
    assert [trip.subject for trip in trips(runs(50, looping=10))] == [f"run:r{n}0" for n in range(1, 6)]


def test_an_agent_whose_runs_keep_looping_is_stopped():
    assert [trip.rule for trip in trips(runs(10, looping=2))] == [*["loop"] * 5, "tripping-runs"]
