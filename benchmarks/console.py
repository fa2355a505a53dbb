"""Every console page's queries and render time, with 1,000 agents, 1,000 open trips and a million actions.

python -m benchmarks.console [FOLDER [ACTIONS]]

Loading takes most of the time. With a folder, the data stays there for the next run.
A list is loaded in every order that it offers, and the slowest is measured.
"""

import html
import os
import re
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from urllib.parse import parse_qsl, urlencode, urlsplit

FLEET = "large"
REPEATS = 7
TARGET_SECONDS = 0.3
SORT_LINK = re.compile(r'<a class="sort[^"]*" href="\?([^"#]*)')
PAGES = {
    "Now": "/",
    "the frame's update": "/status/",
    "a trip": "/trips/{trip}/",
    "the largest group": "/trips/group/?{group}",
    "trips": "/trips/",
    "trips, searched": "/trips/?q=probe+passed+nothing",
    "pause": "/trips/pause/",
    "holds": "/holds/",
    "a hold": "/holds/{hold}/",
    "kills": "/kills/",
    "release": "/kills/{kill}/release/",
    "agents": "/agents/",
    "labels": "/agents/?kind=labels",
    "runs": "/runs/",
    "runs, searched": "/runs/?q=idle+nothing",
    "the busiest agent": "/agents/detail/?name={agent}",
    "the longest run": "/runs/detail/?name={run}",
    "a short run": "/runs/detail/?name=run-1",
    "a target": "/subjects/detail/?name=target:stripe",
    "the fleet": "/subjects/detail/?name=fleet",
    "the fleet, oldest first": "/subjects/detail/?name=fleet&order=oldest",
    "spend by agent": "/spend/?{week}",
    "spend by label": "/spend/?{week}&by=labels.customer",
    "an agent's top runs": "/spend/runs/?{week}&value={agent}",
    "a model's top runs": "/spend/runs/?{week}&by=model&value=gpt-4o",
    "hand-offs": "/handoffs/",
    "policy": "/policy/",
    "a policy's version": "/policy/versions/1/",
    "policy editor": "/policy/edit/",
    "a new limit": "/policy/limit/?rule=failing-run&limit=3",
    "restoring a version": "/policy/versions/1/restore/",
    "a new rule": "/policy/rules/add/",
    "changing a rule": "/policy/rules/change/?rule=failing-run",
    "removing a rule": "/policy/rules/remove/?rule=failing-run",
    "the new starter": "/policy/new-starter/",
    "tuning": "/tuning/",
    "readiness": "/readiness/",
    "audit": "/audit/",
    "fleets": "/settings/",
    "a fleet's settings": "/settings/fleets/{fleet}/",
    "tokens": "/settings/tokens/",
    "people": "/settings/people/",
    "a person": "/settings/people/{user}/",
    "upstreams": "/settings/upstreams/",
    "an upstream": "/settings/upstreams/{upstream}/",
    "an upstream's form": "/settings/upstreams/{upstream}/edit/",
    "channels": "/settings/channels/",
    "account": "/accounts/",
}


def prepare(home, actions):
    os.environ |= {"BREAKER_HOME": home, "DJANGO_SETTINGS_MODULE": "breaker.settings"}
    os.environ.pop("BREAKER_DATABASE_URL", None)  # never fill a real installation
    os.environ.pop("BREAKER_DATABASE_URL_FILE", None)
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)

    from benchmarks import history
    from breaker.engine.commands import Actor
    from breaker.store import fleets, kills, upstreams
    from breaker.store.models import Fleet, User

    if not Fleet.objects.filter(name=FLEET).exists():
        fleet = history.load(FLEET, actions=actions)
        history.hold(fleet, 1_000)
        older = (files("breaker.engine.policy") / "starter-1.0.yaml").read_text()
        fleets.save(FLEET, older + history.RULES, Actor("benchmark"))  # so that the new starter is offered
        upstreams.save(fleet, "models", Actor("benchmark"), api="openai", url="http://127.0.0.1:9/v1")
    kill, _ = kills.engage(Actor("benchmark"), FLEET, "target:crm")  # so that every page has the banner
    return User.objects.get_or_create(username="benchmark", role="admin")[0], kill


def values_for(kill, user):
    """What the addresses in `PAGES` need."""
    from benchmarks.history import BUSY_AGENT, LONG_RUN
    from breaker.store.models import HoldRow, TripRow, Upstream
    from dashboard.queries import groups

    largest = max(groups.current(TripRow.objects.all()), key=lambda group: group.size)
    return {
        "week": f"first={datetime.now(UTC) - timedelta(days=8):%Y-%m-%d}",
        "trip": TripRow.objects.current().filter(subject=f"agent:{BUSY_AGENT}").get().id,
        "group": largest.url.partition("?")[2],
        "hold": HoldRow.objects.latest("at").id,
        "upstream": Upstream.objects.get().id,
        "kill": kill.id,
        "user": user.id,
        "agent": BUSY_AGENT,
        "run": LONG_RUN,
        "fleet": FLEET,
    }


def orders(client, path):
    """The page in each order that it links to, both ways, by the order's name."""
    found = {}
    for link in SORT_LINK.findall(client.get(path).text):
        query = dict(parse_qsl(html.unescape(link)))
        [name] = [key for key in query if key.endswith("sort")]
        for column in (sign + query[name].removeprefix("-") for sign in ("", "-")):
            found[f"{name}={column}"] = f"{urlsplit(path).path}?{urlencode(query | {name: column})}"
    return found


def timed(client, path):
    start, start_cpu = time.perf_counter(), time.process_time()
    status = client.get(path).status_code
    assert status == 200, f"{path} answered {status}"
    return time.perf_counter() - start, time.process_time() - start_cpu


def measure(client, path):
    """The number of queries, and the median elapsed and CPU seconds, after one request to warm up."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    timed(client, path)
    with CaptureQueriesContext(connection) as queries:
        timed(client, path)
    count = len(queries)
    elapsed, cpu = zip(*(timed(client, path) for _ in range(REPEATS)), strict=True)
    return count, statistics.median(elapsed), statistics.median(cpu)


def show(name, client, path):
    queries, elapsed, cpu = measure(client, path)
    miss = f"  over {TARGET_SECONDS * 1000:.0f} ms" if elapsed > TARGET_SECONDS else ""
    print(f"{name:<40}{queries:>8}{elapsed * 1000:>8.0f}{cpu * 1000:>8.0f}{miss}", flush=True)


def main(home=None, actions=1_000_000):
    with tempfile.TemporaryDirectory() as scratch:
        user, kill = prepare(home or scratch, int(actions))

        from django.test import Client

        from breaker.store.models import ActionRow, SubjectRow, TripRow

        agents, trips = SubjectRow.objects.filter(kind="agent").count(), TripRow.objects.current().count()
        print(f"{agents:,} agents, {trips:,} open trips, {ActionRow.objects.count():,} actions, on SQLite")
        client = Client(headers={"Host": "localhost"})
        client.force_login(user)
        print(f"{'page':<40}{'queries':>8}{'ms':>8}{'CPU ms':>8}")
        values = values_for(kill, user)
        for name, address in PAGES.items():
            path = address.format_map(values)
            show(name, client, path)
            if others := orders(client, path):
                order, slowest = max(others.items(), key=lambda one: timed(client, one[1])[1])
                show(f"  slowest of {len(others)}: {order}", client, slowest)


if __name__ == "__main__":
    main(*sys.argv[1:3])
