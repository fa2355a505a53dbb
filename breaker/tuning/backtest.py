"""Replays a fleet's last week in a process of its own, away from live decisions."""

import subprocess
import sys
import threading
from collections import Counter
from typing import NamedTuple

import msgspec
from django.db.models import Count, Q

from breaker.engine import clock
from breaker.engine.errors import Unavailable
from breaker.engine.parsing import parse_policy
from breaker.store import fleets
from breaker.store.models import AuditEntry, Fleet, TripRow
from breaker.tuning import history
from breaker.tuning.worker import Findings, Order

DAYS = 7
MOST_ACTIONS = 20_000
TIMEOUT_SECONDS = 120
QUEUE_SECONDS = 20
MOST_WARNINGS = 5000

_turn = threading.Lock()


class Record(NamedTuple):
    """What each rule really did, by its name."""

    trips: Counter[str]
    false_alarms: Counter[str]


def backtest(fleet: Fleet, draft: str) -> Findings:
    """What a draft policy would have stopped. Raises PolicyError for a draft with mistakes."""
    parse_policy(draft)
    return _run(fleet, draft, measure=False)


def measure(fleet: Fleet) -> Findings:
    """The readings of the policy that is in force."""
    return _run(fleet, fleets.current_version(fleet).text, measure=True)


def record(fleet: Fleet, start: clock.Instant) -> Record:
    """A trip that took the place of one whose probe failed is not counted twice."""
    trips = TripRow.objects.filter(fleet=fleet, at__gte=clock.to_datetime(start))
    counts = list(
        trips.exclude(state="superseded")
        .exclude(rule="")
        .values_list("rule")
        .annotate(Count("id"), wrong=Count("id", filter=Q(false_alarm=True)))
    )
    return Record(
        Counter({rule: count for rule, count, _ in counts}),
        Counter({rule: wrong for rule, _, wrong in counts}),
    )


def warnings(fleet: Fleet, start: clock.Instant) -> Counter[str]:
    """The latest would-be trips, by rule."""
    entries = AuditEntry.objects.filter(fleet=fleet.name, kind="would_trip", at__gte=clock.to_datetime(start))
    texts = entries.order_by("-number").values_list("text", flat=True)[:MOST_WARNINGS]
    return Counter(msgspec.json.decode(text)["data"]["rule"] for text in texts)


def _run(fleet: Fleet, policy: str, *, measure: bool) -> Findings:
    if not _turn.acquire(timeout=QUEUE_SECONDS):
        raise Unavailable("Another replay is still running. Try again in a minute.")
    try:
        newest = history.latest(fleet, clock.now() - DAYS * clock.DAY, MOST_ACTIONS + 1)
        order = Order(policy, newest[:MOST_ACTIONS][::-1], len(newest) <= MOST_ACTIONS, measure)
        done = subprocess.run(
            [sys.executable, "-P", "-m", "breaker.tuning.worker"],
            input=msgspec.msgpack.encode(order),
            stdout=subprocess.PIPE,
            timeout=TIMEOUT_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        advice = f"Run `breaker replay --fleet {fleet.name}` instead."
        raise Unavailable(f"The replay took more than {TIMEOUT_SECONDS} seconds. {advice}") from None
    except subprocess.CalledProcessError as error:
        raise Unavailable("The replay failed. The server's log says why.") from error
    finally:
        _turn.release()
    return msgspec.msgpack.decode(done.stdout, type=Findings)
