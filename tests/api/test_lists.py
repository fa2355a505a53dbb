import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from breaker.api import paging

LISTS = ("trips", "kills", "meters", "actions", "audit", "fleets", "fleets/shop/versions", "tokens")


def grow(api, make_fleet, numbers):
    for n in numbers:
        for name in ("shop", f"fleet-{n}"):
            agents = make_fleet(f"name: steps, signal: actions, per: run, limit: {n + 1}", name=name)
            agents.ask(run=n)
            api.pause(f"run:{n}", name)
            api.post("kills", {"fleet": name, "subject": f"run:{n}"}).expect(201)
            api.post("tokens", {"fleet": name}).expect(201)


def count_queries(api, route):
    api.get(route)  # policies are parsed once a process
    with CaptureQueriesContext(connection) as queries:
        assert api.get(route).expect(200).results
    return sum(query["sql"].startswith("SELECT") for query in queries)


def test_a_longer_list_takes_no_more_queries(api, make_fleet):
    grow(api, make_fleet, [0])
    before = {route: count_queries(api, route) for route in LISTS}
    grow(api, make_fleet, range(1, 6))
    assert {route: count_queries(api, route) for route in LISTS} == before
    assert before.pop("audit") <= 4  # one more, to verify its links
    assert max(before.values()) <= 3


def test_pages_add_up_to_the_whole_list(api, make_fleet):
    grow(api, make_fleet, range(4))
    for route in LISTS:
        [whole] = api.pages(route)
        assert api.pages(route, limit=2) == [whole[start : start + 2] for start in range(0, len(whole), 2)]


def test_what_arrives_between_pages_repeats_nothing(api, shop):
    older = [api.pause(f"run:{n}") for n in range(3)]
    page = api.get("trips", limit=2)
    api.pause("run:late")
    assert api.column("id", page.next.partition("/api/v1/")[2]) == older[:1]


def test_a_cursor_is_for_its_own_list(api, shop):
    cursor = api.get("audit", limit=1).next.partition("cursor=")[2]
    assert api.get(f"trips?cursor={cursor}").expect(400).field == "cursor"


def test_behind_tls_next_is_at_the_public_address(api, shop, settings):
    settings.BREAKER_URL = "https://breaker.example"
    assert api.get("audit", limit=1).next.startswith("https://breaker.example/api/v1/audit?limit=1&cursor=")


def test_a_page_of_heavy_trips_ends_early(api, shop, monkeypatch):
    monkeypatch.setattr(paging, "HEAVIEST_PAGE", 1)
    trips = [api.pause(f"run:{n}") for n in range(3)]
    assert [[trip["id"] for trip in page] for page in api.pages("trips")] == [
        [one] for one in reversed(trips)
    ]


@pytest.mark.parametrize("route", ["trips", "kills", "meters", "actions", "tokens"])
def test_a_drill_is_hidden_unless_it_is_named(api, make_fleet, route):
    make_fleet("name: none, signal: actions, limit: 0", name="drill", throwaway=True).report()
    api.post("kills", {"fleet": "drill"}).expect(201)
    api.post("tokens", {"fleet": "drill"}).expect(201)

    assert [row for row in api.get(route).results if not row.get("user")] == api.get("fleets").results == []
    assert len(api.get(route, fleet="drill").results) == 1
