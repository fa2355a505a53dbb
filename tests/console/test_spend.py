from datetime import UTC, datetime, timedelta
from decimal import Decimal

from breaker.engine import clock
from dashboard.queries.budgets import forecasts
from tests.support.stored import StoredFleet


def names(console):
    return console.page.locator("tbody a.name").all_inner_texts()


def test_from_a_period_to_a_row_to_a_run_to_its_steps(server, open_console):
    fleet = server.fleet(
        "name: monthly, signal: spend, per: fleet, limit: 900, window: month",
        "name: large, signal: spend, limit: 50, window: action, effect: cap",
    )
    for days in range(1, 25):
        at = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        fleet.report("research", run="survey", cost=days % 7 + 1, at=at)
    usage = {"model": "gpt-4o", "input": 400_000, "cached": 300_000, "output": 9000}
    fleet.report("billing", "chat", kind="model", run="ticket-1", usage=usage, labels={"customer": "<b>acme"})
    fleet.report("support", "search", run="ticket-2", cost=3, labels={"customer": "bolt"})
    fleet.ask(cost=60).expect(403)
    console = open_console(server, server.operator).go(f"/spend/?fleet={fleet.name}")

    console.press("Last 30 days")
    assert names(console) == ["research", "support", "billing"]
    console.sees("1 ask for $60.00")
    console.sees("75%")
    console.check()

    console.press("Agent")
    assert names(console) == ["billing", "research", "support"]
    console.press("By customer")
    with console.page.expect_download() as download:
        console.control("Export CSV").click()
    assert '"<b>acme","0.715"' in download.value.path().read_text()

    console.press("<b>acme")
    assert names(console) == ["ticket-1"]
    console.check()
    console.press("ticket-1")
    console.sees("gpt-4o")

    console.go("/runs/").page.get_by_role("columnheader").get_by_role("link", name="Spend").click()
    console.page.wait_for_url("**/*sort=-spend*")
    assert names(console) == ["survey", "ticket-2", "ticket-1"]
    console.check()


def test_a_period_that_makes_no_sense_is_explained(client_as):
    StoredFleet()
    viewer = client_as("viewer")
    for query, said in (
        ("first=2026-03-02&last=2026-03-01", "ends before it starts"),
        ("last=9999-12-31", "The year must be"),
        ("first=soon", "Enter a valid date"),
        ("by=agnet", "Did you mean"),
    ):
        for page in ("/spend/", "/spend/runs/"):
            response = viewer.get(f"{page}?{query}")
            assert response.status_code == 400 and said in response.text


def test_a_forecast_follows_the_average_rate_of_the_period(db, monkeypatch):
    midnight = clock.from_datetime(datetime(2026, 3, 3, tzinfo=UTC))
    monkeypatch.setattr(clock, "now", lambda: midnight + 6 * clock.HOUR)
    fleet = StoredFleet(
        "name: tight, signal: spend, per: fleet, limit: 100, window: day",
        "name: loose, signal: spend, limit: 500, window: day",
    )
    fleet.report(cost=50, at=clock.rfc3339(midnight))

    tight, loose = forecasts(fleet.row)
    assert abs(tight.runs_out_at - (midnight + 12 * clock.HOUR)) < clock.SECOND
    assert (loose.runs_out_at, round(loose.at_end, 2)) == (None, Decimal(200))
