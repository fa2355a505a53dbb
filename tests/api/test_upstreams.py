import pytest

from breaker.engine.commands import SYSTEM
from breaker.engine.errors import NotFound, Unavailable
from breaker.store import audit, fleets
from breaker.store.models import AuditEntry, Upstream
from breaker.store.upstreams import routes

CLAUDE = "fleets/shop/upstreams/claude"
KEY, HEADER = "made-up-key", "made-up-project"
PLAIN = {"api": "anthropic", "url": "http://127.0.0.1:9/base"}
FULL = PLAIN | {"key": KEY, "headers": {"X-Project": HEADER}}


def route(name="claude"):
    fleet_id = fleets.get("shop").id
    return routes.cached(fleet_id, name) or routes.load(fleet_id, name)


def test_an_upstream_is_added_changed_and_deleted_and_its_secrets_are_never_shown(api, shop):
    made = api.put(CLAUDE, FULL).expect(201)
    api.put(CLAUDE, FULL).expect(200)
    changed = api.put(CLAUDE, PLAIN | {"tools": "ignore", "pass": ["files*"]}).expect(200)

    assert (made.has_key, made.header_names, made.tools, made.json["pass"]) == (
        True,
        ["x-project"],
        "ask",
        [],
    )
    assert (changed.has_key, changed.tools, changed.json["pass"]) == (True, "ignore", ["/files*"])
    assert api.get("fleets/shop/upstreams").results == [api.get(CLAUDE).json] == [changed.json]
    stored = str(list(Upstream.objects.values()))
    api.request("DELETE", CLAUDE).expect(204)
    api.get(CLAUDE).expect(404)
    entries = AuditEntry.objects.filter(kind__startswith="upstream").order_by("number")
    assert [entry.kind for entry in entries] == ["upstream_created", "upstream_changed", "upstream_deleted"]
    for secret in (KEY, HEADER):
        assert secret not in f"{made.text} {changed.text} {stored} {[entry.text for entry in entries]}"


def test_a_new_url_needs_the_secrets_again(api, shop):
    api.put(CLAUDE, FULL).expect(201)
    moved = PLAIN | {"url": "http://127.0.0.1:9/other"}

    assert api.put(CLAUDE, moved).expect(400).field == "key"
    assert api.put(CLAUDE, moved | {"key": "new"}).expect(400).field == "headers"
    assert api.get(CLAUDE).url == PLAIN["url"]
    emptied = api.put(CLAUDE, moved | {"key": "", "headers": {}}).expect(200)
    assert (emptied.has_key, emptied.header_names) == (False, [])


def test_pasted_input_is_cleaned(api, shop):
    pasted = {"api": " OpenAI", "url": ' "HTTP://LocalHost:9/v1/"\n', "key": f"Bearer {KEY}\r\n"}
    assert api.put("fleets/Shop/upstreams/Claude", pasted).expect(201).name == "claude"
    assert (route().api, route().url, route().key) == ("openai", "http://localhost:9/v1", KEY)


def test_an_mcp_endpoint_keeps_its_slash_and_query(api, shop):
    url = "http://127.0.0.1:9/mcp/?read_only=true"
    assert api.put(CLAUDE, {"api": "mcp", "url": url}).expect(201).url == url


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("api", "claude"),
        ("api", None),
        ("url", None),
        ("url", 7),
        ("url", "127.0.0.1:9"),
        ("url", "ftp://127.0.0.1:9"),
        ("url", "http://"),
        ("url", "http://127.0.0.1:port"),
        ("url", f"http://me:{KEY}@127.0.0.1:9"),
        ("url", f"http://127.0.0.1:9/?api_key={KEY}"),
        ("url", "http://127.0.0.1:9/v1?version=1"),
        ("url", "http://127.0.0.1:9/v1/%2e%2e"),
        ("url", "http://127.0.0.1:9/a b"),
        ("key", f"{KEY}\nHost: x"),
        ("key", [KEY]),
        ("headers", {"Host": "x"}),
        ("headers", {f"Authorization: {KEY}": "x"}),
        ("headers", {"A": f"{KEY}\r\nB: c"}),
        ("headers", {"A": "1", "a": "2"}),
        ("headers", [KEY]),
        ("tools", "maybe"),
        ("pass", [1]),
        ("pass", [f"/{number}" for number in range(51)]),
    ],
)
def test_a_mistake_is_named_without_repeating_a_secret(api, shop, field, value):
    refusal = api.put(CLAUDE, FULL | {field: value}).expect(400)
    assert refusal.field == field
    assert KEY not in refusal.text
    assert not Upstream.objects.exists()


def test_a_name_must_fit_in_a_path(api, shop):
    assert api.put("fleets/shop/upstreams/two%20words", FULL).expect(400).field == "name"


def test_a_cached_route_costs_no_query_and_the_next_decision_drops_it_after_a_change(
    api, shop, django_assert_num_queries
):
    fleet_id = fleets.get("shop").id
    api.put(CLAUDE, FULL).expect(201)
    shop.ask()
    first = route()
    shop.ask()
    with django_assert_num_queries(0):
        assert routes.cached(fleet_id, "claude") is first

    api.put(CLAUDE, PLAIN | {"key": "rotated"}).expect(200)
    shop.ask()
    assert (route().key, route().headers) == ("rotated", {"x-project": HEADER})
    assert "rotated" not in repr(route())
    api.request("DELETE", CLAUDE).expect(204)
    shop.ask()
    with pytest.raises(NotFound):
        route()


def test_under_another_audit_key_the_key_must_be_given_again(api, shop, settings):
    api.put(CLAUDE, PLAIN | {"key": KEY}).expect(201)
    settings.BREAKER_AUDIT_KEY = "another " * 8
    audit.adopt_key(SYSTEM, "The key was lost.")
    shop.ask()

    assert "another audit key" in api.get(CLAUDE).error
    with pytest.raises(Unavailable, match="another audit key"):
        route()
    assert api.put(CLAUDE, PLAIN).expect(400).field == "key"
    assert api.put(CLAUDE, PLAIN | {"key": KEY}).expect(200).error is None
    assert route().key == KEY
