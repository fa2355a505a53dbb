import pytest

from breaker.api import meters, paging


def test_a_meter_shows_what_is_used_reserved_and_granted(api, shop):
    shop.report(cost=0.1)
    shop.report(cost=0.2)
    shop.ask(cost=0.25)
    api.post(f"trips/{api.pause()}/reauthorize", {"reason": "a big day", "grant": 2}).expect(200)

    [meter] = api.get("meters", fleet="shop", subject="agent:bot", rule="Budget").results
    assert [meter[name] for name in ("used", "reserved", "granted", "limit")] == ["0.3", "0.25", "2", "1"]
    assert api.get("meters", subject="agent:bot", rule="budget").results == [meter]
    assert api.get("meters", fleet="shop", rule="nothing").results == []


@pytest.mark.parametrize("where", [{"fleet": "shop"}, {}])
@pytest.mark.parametrize("limit", [1, 2, 4, 100])
def test_a_page_may_end_anywhere_among_subjects_and_their_meters(api, make_fleet, monkeypatch, where, limit):
    monkeypatch.setattr(meters, "SUBJECTS_READ", 2)
    monkeypatch.setattr(paging, "ROWS_SEARCHED", 3)
    agents = make_fleet(*(f"name: {name}, signal: actions, per: run, limit: 9" for name in "cab"))
    agents.report(*({"run": n, "target": n} for n in range(5)))
    pages = api.pages("meters", limit=limit, **where)

    found = sorted((meter["subject"], meter["rule"]) for page in pages for meter in page)
    assert found == [(f"run:{n}", rule) for n in range(5) for rule in "abc"]
    assert max(map(len, pages)) <= min(limit, 6)


def test_a_rule_with_few_subjects_is_found_at_once_among_many_runs(api, make_fleet, monkeypatch):
    monkeypatch.setattr(paging, "ROWS_SEARCHED", 3)
    agents = make_fleet(
        *(f"name: by-{per}, signal: actions, per: {per}, limit: 99" for per in ("run", "target"))
    )
    agents.report(*({"run": n, "target": "mail"} for n in range(9)))
    page = api.get("meters", fleet="shop", rule="by-target")
    assert ([meter["used"] for meter in page.results], page.next) == (["9"], None)
