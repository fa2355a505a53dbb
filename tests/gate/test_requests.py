import socket
from dataclasses import replace
from decimal import Decimal

import pytest

from tests.support import concurrently, eventually

BUDGET = "name: budget, signal: spend, limit: 1"


@pytest.mark.parametrize(("field", "value"), [("cost", -5), ("cost", "NaN"), ("cots", 1)])
def test_a_bad_report_is_named_and_its_list_changes_nothing(server, field, value):
    fleet = server.fleet(BUDGET)
    good = {"agent": "bot", "action": "work", "cost": "0.5"}

    error = fleet.post("reports", [good, {**good, field: value}]).expect(400)

    assert (error.field, error.index, fleet.used("budget")) == (field, 1, 0)


def test_a_slash_a_byte_order_mark_and_a_wrong_content_type_are_forgiven(server):
    fleet = server.fleet(BUDGET)
    body = '\ufeff{"agent": " Bot ", "action": "work", "cost": "0.25"}'.encode()

    fleet.post("reports/", body, headers={"Content-Type": "text/plain"}).expect(200)

    assert fleet.used("budget") == Decimal("0.25")


def test_only_an_agents_token_works_here(server, fleet):
    statuses = [replace(fleet, token=token).ask().status for token in (None, "bka_wrong", server.admin.token)]

    assert statuses == [401, 401, 403]
    assert server.request("GET", "/api/v1/permits", token=fleet.token).expect(405).headers["Allow"] == "POST"


def test_a_pinned_token_speaks_for_its_agent_alone(server, fleet):
    pinned = replace(fleet, token=server.admin.post("tokens", {"fleet": fleet.name, "agent": "Bot"}).token)

    pinned.post("permits", {"action": "work"}).expect(200)
    pinned.ask("other").expect(403)
    pinned.settle(fleet.ask("other")).expect(403)


def test_a_revoked_token_stops_working_on_every_worker_at_once(any_server):
    fleet = any_server.fleet(BUDGET)
    made = any_server.admin.post("tokens", {"fleet": fleet.name})
    doomed = replace(fleet, token=made.token)
    concurrently(lambda _: doomed.ask().expect(200), range(16))
    eventually(lambda: any(token["last_used_at"] for token in fleet.list("tokens")))

    any_server.admin.request("DELETE", f"tokens/{made.id}").expect(204)

    replies = concurrently(lambda call: call(), [doomed.ask, doomed.report, doomed.status] * 8)
    assert {reply.status for reply in replies} == {401}
    fleet.ask().expect(200)


@pytest.mark.parametrize("path", ["/api/v1/permits", "/api/v1/kills"])
@pytest.mark.parametrize(
    "start",
    [b"Content-Length: 4194305\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n500000\r\n" + b" " * 4_194_305],
    ids=["declared", "chunked"],
)
def test_a_body_past_the_limit_is_refused_before_it_has_all_come(server, fleet, path, start):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {fleet.token}\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(head.encode() + start)

        assert connection.recv(100).startswith(b"HTTP/1.1 413")
