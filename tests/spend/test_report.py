"""The spend report, through the API and the command line."""

import csv
import io
from datetime import UTC, date, datetime, timedelta

import pytest

from breaker.store.spend.periods import Period, parse_day
from tests.support import Server

USAGE = {"model": "m-1", "input": 21_000, "cached": 20_000, "output": 500}


@pytest.fixture
def shop(any_server):
    prices = '{"m-*": {input: 10, cached: 1, output: 100}}'
    at_noon = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"  # so that no month ends during the test
    fleet = any_server.fleet("name: money, signal: spend, limit: 1000", prices=prices, timezone=at_noon)
    fleet.report("billing", "chat", kind="model", usage=USAGE, labels={"customer": "=1+1"})
    fleet.report("mailer", cost=2)
    fleet.report("old", cost=50, at=(datetime.now(UTC) - timedelta(days=40)).isoformat())
    return fleet


def spend(fleet, **query):
    return fleet.server.admin.get("spend", fleet=fleet.name, **query)


def test_this_month_with_the_costliest_first_and_null_for_what_is_missing(shop):
    found = spend(shop, by=" Agent, model,labels.Customer").expect(200)

    names = [(row["agent"], row["model"], row["labels.customer"]) for row in found.results]
    assert names == [("mailer", None, None), ("billing", "m-1", "=1+1")]
    tokens = {"tokens": 21_500, "input": 21_000, "cached": 20_000, "output": 500}
    assert found.total == {"cost": "2.08", "estimated": "0", "actions": 2, **tokens}


def test_pages_share_one_total(shop):
    first = spend(shop, by="fleet,agent,day", since="2020-1-1", limit=2).expect(200)
    second = shop.server.request(
        "GET", first.next.removeprefix(shop.server.url), token=shop.server.admin.token
    )

    assert [row["agent"] for row in first.results + second.results] == ["old", "mailer", "billing"]
    assert (first.total["cost"], second.total["cost"], second.next) == ("52.08", "52.08", None)


def test_the_command_gives_the_same_here_and_from_another_machine(shop, tmp_path):
    server, elsewhere = shop.server, Server(tmp_path, BREAKER_TOKEN=shop.server.admin.token)
    options = ("spend", "--fleet", shop.name, "--by", "agent", "--by", "labels.customer")

    text = server.cli(*options, "--format", "csv").stdout
    assert text == elsewhere.cli(*options, "--format", "csv", "--url", server.url).stdout
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert [(row["labels.customer"], row["cost"]) for row in rows] == [("", "2"), ("'=1+1", "0.08")]
    assert server.cli(*options).stdout.splitlines()[1].split()[:3] == ["mailer", "-", "2"]


@pytest.mark.parametrize(
    ("query", "field", "said"),
    [
        ({"by": "agnet"}, "by", 'Did you mean "agent"?'),
        ({"by": "labels.a,labels.b"}, "by", "at most one label"),
        ({"since": "03/04/2026"}, "since", "such as"),
        ({"until": "9999-12-31"}, "until", "such as"),
        ({"since": "2026-03-02", "until": "2026-03-02"}, "until", "later than since"),
        ({"format": "xlsx"}, "format", "json or csv"),
    ],
)
def test_a_mistake_is_named(fleet, query, field, said):
    error = spend(fleet, **query).expect(400)
    assert error.field == field and said in error.detail


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        (None, None, ("2026-12-01", "2027-01-01")),
        ("2026-02-10", None, ("2026-02-10", "2027-01-01")),
        (None, "2026-03-01", ("2026-02-01", "2026-03-01")),
        ("20270301", None, ("2027-03-01", "2027-04-01")),
    ],
)
def test_what_a_period_leaves_out_comes_from_the_month(since, until, expected):
    given = [text and parse_day(text, "day") for text in (since, until)]
    assert Period.of(date(2026, 12, 31), *given) == tuple(map(date.fromisoformat, expected))
