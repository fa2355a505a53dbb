from datetime import UTC, datetime, timedelta

import pytest

from breaker.api import paging
from breaker.engine.parsing import parse_report

NOON = (datetime.now(UTC) - timedelta(days=1)).replace(hour=12, minute=0, second=0, microsecond=0)


@pytest.fixture(params=[{"fleet": "shop"}, {}], ids=["one fleet", "all fleets"])
def where(request):
    return request.param


def test_actions_come_in_the_form_that_replay_reads(api, shop):
    shop.ask(
        id="flying", run="r", labels={"customer": "acme"}, amounts={"refund": 40}, context=0.4, attempt=2
    )
    shop.report(
        id="chat", kind="model", usage={"model": "made-up", "input": 9}, args=[1], result="", error="no"
    )
    shop.report(id="odd", anomaly="off-topic", detail="payroll")
    rows = api.get("actions", fleet="shop").results

    assert [row.get("state") for row in rows] == [None, "settled", "open"]
    assert [parse_report(row, exported=True).call.kind for row in rows] == ["anomaly", "model", "tool"]


@pytest.mark.parametrize("subject", ["agent:Ann", "run:r", "action:send", "target:mail", "labels.team:red"])
def test_a_subject_has_the_actions_that_pass_it(api, shop, where, subject):
    shop.report(id="hit", agent="ann", run="r", action="send", target="mail", labels={"team": "red"})
    shop.report(id="miss", run="r2", target="mail2", labels={"team": "red2"})
    assert api.column("id", "actions", subject=subject, **where) == ["hit"]


def test_a_late_report_is_found_at_its_own_time(api, shop, where):
    shop.report({"id": "now"}, *({"id": f"h{n}", "at": str(NOON + timedelta(hours=n))} for n in range(3)))
    since, until = NOON + timedelta(hours=1), NOON + timedelta(hours=2)

    assert api.column("id", "actions", since=since.isoformat(), until=until.timestamp(), **where) == ["h1"]
    assert api.column("id", f"actions?until={NOON:%F}T14:00:00+01:00") == ["h0"]
    assert len(api.column("id", "actions", since="1970-01-01T00:00:00Z", **where)) == 4


@pytest.mark.parametrize("limit", [1, 2, 100])
def test_a_search_with_no_index_goes_on_over_pages(api, shop, where, monkeypatch, limit):
    monkeypatch.setattr(paging, "ROWS_SEARCHED", 4)
    rare = (0, 1, 2, 14, 15, 29)
    shop.report(*({"id": n, "target": "rare" if n in rare else "usual"} for n in range(30)))
    pages = api.pages("actions", subject="target:rare", limit=limit, **where)

    assert [int(row["id"]) for page in pages for row in page] == sorted(rare, reverse=True)
    assert [] in pages
