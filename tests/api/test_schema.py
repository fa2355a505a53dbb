"""The OpenAPI document: valid, complete, true of the gate, and never smaller than it was."""

import re
from pathlib import Path

import schemathesis
from drf_spectacular.drainage import GENERATOR_STATS

from breaker.api.schema.document import document
from breaker.engine.parsing.requests import ASK_FIELDS, REPORT_FIELDS
from breaker.gate.app import ROUTES
from tests.support.openapi import check_answer, operations, surface
from tests.support.processes import ROOT

PUBLISHED = Path(__file__).with_name("published.txt")


def test_the_document_is_valid_and_needs_no_token(client):
    served = client.get("/api/schema").json()
    schemathesis.openapi.from_dict(served).validate()
    assert served == client.get("/api/schema/").json()
    assert not GENERATOR_STATS, "drf-spectacular had to guess at something"
    assert client.post("/api/schema").json()["code"] == "method_not_allowed"


def test_nothing_that_was_published_has_left():
    assert set(PUBLISHED.read_text().splitlines()) - set(surface()) == set()


def test_what_is_new_is_on_the_published_list():
    new = sorted(set(surface()) - set(PUBLISHED.read_text().splitlines()))
    assert not new, f"If these are to be kept for ever, add them to {PUBLISHED.name}:\n" + "\n".join(new)


def test_every_error_code_is_documented():
    sources = "".join(path.read_text() for path in ROOT.glob("breaker/**/*.py"))
    codes = set(re.findall(r'\bcode ?= ?"(\w+)"', sources)) - {"last_admin"}  # no route changes users
    described = document()["components"]["schemas"]["Error"]["properties"]["code"]["description"]

    assert "no_room" in codes
    for text in (described, (ROOT / "docs/reference/api.md").read_text()):
        assert [code for code in codes if f"`{code}`" not in text] == []


def test_the_gates_routes_and_fields_are_all_there():
    assert {(methods[0], path) for path, (methods, _) in ROUTES.items()} <= {one[:2] for one in operations()}
    schemas = document()["components"]["schemas"]
    assert (set(schemas["Ask"]["properties"]), set(schemas["Report"]["properties"])) == (
        ASK_FIELDS,
        REPORT_FIELDS,
    )


def test_the_gates_real_answers_match(server):
    fleet = server.fleet(
        "name: budget, signal: spend, limit: 1",
        "name: big, signal: tokens, limit: 9, window: action, effect: cap",
    )
    bot = {"agent": "bot", "action": "work"}
    bad_span = {"attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}]}

    def expect(status, path, body=None, token=fleet.token, **options):
        method = "GET" if body is None else "POST"
        reply = server.request(method, path, body, token=token, **options).expect(status)
        check_answer(method, path, status, reply.json)
        return reply

    assert expect(200, "/api/v1/permits", {**bot, "id": "a", "cost": 0.9}).warnings
    expect(409, "/api/v1/permits", {**bot, "id": "a"})
    assert int(expect(429, "/api/v1/permits", {**bot, "cost": 0.5}).headers["Retry-After"])
    expect(403, "/api/v1/permits", {**bot, "tokens": 10})
    expect(200, "/api/v1/status?agent=bot")
    assert expect(200, "/api/v1/reports", [{"id": "a", "cost": 2}, {"id": "b"}]).stops
    expect(423, "/api/v1/permits", bot)
    expect(423, "/api/v1/reports?strict=1", bot)
    expect(413, "/api/v1/reports", [bot] * 1001)
    server.operator.kill(fleet)
    assert expect(423, "/api/v1/status?agent=bot&strict=1").kills
    expect(400, "/api/v1/status?agnt=bot")
    expect(200, "/healthz")
    expect(200, "/v1/traces", {"resourceSpans": []})
    assert expect(
        200, "/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": [bad_span]}]}]}
    ).partialSuccess
    expect(415, "/v1/traces", {}, headers={"Content-Type": "text/plain"})
    for path in ("/api/v1/permits", "/api/v1/reports", "/v1/traces"):
        expect(400, path, [1])
        expect(401, path, {}, token="wrong")
        expect(403, path, {}, token=server.operator.token)
