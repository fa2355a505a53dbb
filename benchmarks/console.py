"""Every console page's queries and render time, with 1,000 agents, 1,000 open trips and a million actions.

python -m benchmarks.console [FOLDER]

Loading takes most of the time. With a folder, the data stays there for the next run.
"""

import os
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta

FLEET = "large"
REPEATS = 7
TARGET_SECONDS = 0.3


def prepare(home):
    os.environ |= {"BREAKER_HOME": home, "DJANGO_SETTINGS_MODULE": "breaker.settings"}
    os.environ.pop("BREAKER_DATABASE_URL", None)  # never fill a real installation
    os.environ.pop("BREAKER_DATABASE_URL_FILE", None)
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)

    from benchmarks import history
    from breaker.engine.commands import Actor
    from breaker.store import kills
    from breaker.store.models import Fleet, User

    if not Fleet.objects.filter(name=FLEET).exists():
        history.load(FLEET)
    kill, _ = kills.engage(Actor("benchmark"), FLEET, "target:crm")  # so that every page has the banner
    return User.objects.get_or_create(username="benchmark", role="admin")[0], kill


def pages(kill):
    from benchmarks.history import BUSY_AGENT, LONG_RUN
    from breaker.store.models import TripRow
    from dashboard.queries import groups

    week = f"first={datetime.now(UTC) - timedelta(days=8):%Y-%m-%d}"
    trip = TripRow.objects.current().filter(subject=f"agent:{BUSY_AGENT}").get()
    return {
        "Now": "/",
        "the frame's update": "/status/",
        "a trip": f"/trips/{trip.id}/",
        "the largest group": max(groups.current(), key=lambda group: group.size).url,
        "trips": "/trips/",
        "trips, searched": "/trips/?q=nothing",
        "pause": "/trips/pause/",
        "kills": "/kills/",
        "release": f"/kills/{kill.id}/release/",
        "agents": "/agents/",
        "labels": "/agents/?kind=labels",
        "runs": "/runs/",
        "runs, searched": "/runs/?q=nothing",
        "the busiest agent": f"/agents/detail/?name={BUSY_AGENT}",
        "the longest run": f"/runs/detail/?name={LONG_RUN}",
        "a short run": "/runs/detail/?name=run-1",
        "a target": "/subjects/detail/?name=target:stripe",
        "the fleet": "/subjects/detail/?name=fleet",
        "agents, by spend": "/agents/?sort=-spend",
        "runs, by spend": "/runs/?sort=-spend",
        "spend by agent": f"/spend/?{week}",
        "spend by label": f"/spend/?{week}&by=labels.customer",
        "an agent's top runs": f"/spend/runs/?{week}&value={BUSY_AGENT}",
        "a model's top runs": f"/spend/runs/?{week}&by=model&value=gpt-4o",
        "hand-offs": "/handoffs/",
        "policy": "/policy/",
        "policy editor": "/policy/edit/",
        "tuning": "/tuning/",
        "readiness": "/readiness/",
        "audit": "/audit/",
        "fleets": "/settings/",
        "a fleet's settings": f"/settings/fleets/{FLEET}/",
        "tokens": "/settings/tokens/",
        "people": "/settings/people/",
        "channels": "/settings/channels/",
        "account": "/accounts/",
    }


def measure(client, path):
    """The number of queries, and the median elapsed and CPU seconds, after one request to warm up."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    def timed():
        start, start_cpu = time.perf_counter(), time.process_time()
        status = client.get(path).status_code
        assert status == 200, f"{path} answered {status}"
        return time.perf_counter() - start, time.process_time() - start_cpu

    timed()
    with CaptureQueriesContext(connection) as queries:
        timed()
    count = len(queries)
    elapsed, cpu = zip(*(timed() for _ in range(REPEATS)), strict=True)
    return count, statistics.median(elapsed), statistics.median(cpu)


def main(home=None):
    with tempfile.TemporaryDirectory() as scratch:
        user, kill = prepare(home or scratch)

        from django.test import Client

        from breaker.store.models import ActionRow, SubjectRow, TripRow

        agents, trips = SubjectRow.objects.filter(kind="agent").count(), TripRow.objects.current().count()
        print(f"{agents:,} agents, {trips:,} open trips, {ActionRow.objects.count():,} actions, on SQLite")
        client = Client(headers={"Host": "localhost"})
        client.force_login(user)
        print(f"{'page':<22}{'queries':>8}{'ms':>8}{'CPU ms':>8}")
        for name, path in pages(kill).items():
            queries, elapsed, cpu = measure(client, path)
            miss = f"  over {TARGET_SECONDS * 1000:.0f} ms" if elapsed > TARGET_SECONDS else ""
            print(f"{name:<22}{queries:>8}{elapsed * 1000:>8.0f}{cpu * 1000:>8.0f}{miss}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:2])
