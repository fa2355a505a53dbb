"""The MCP proxy on the wire, before a scripted server: what crosses it, bad requests, and faults."""

import json
import threading

import pytest

from tests.client.helpers import history, in_background
from tests.support import eventually, free_port
from tests.support.provider import Provider, Say

KEY = "made-up-provider-key"
STREAM = {"Content-Type": "text/event-stream"}
SESSION = {"Mcp-Session-Id": "s-1", "MCP-Protocol-Version": "2025-11-25"}
CALL = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "pay", "arguments": {"n": 5}}}
PAID = {"jsonrpc": "2.0", "id": 7, "result": {"content": [{"type": "text", "text": "Paid."}]}}
CANCEL = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}


def events(*messages):
    return Say(
        body=b"".join(b"data: %s\r\n\r\n" % json.dumps(one).encode() for one in messages), headers=STREAM
    )


@pytest.fixture
def upstream():
    with Provider(Say(body=PAID)) as provider:
        yield provider


@pytest.fixture
def fleet(server, upstream):
    fleet = server.fleet("name: paid, signal: amounts.paid, limit: 99", tools="{pay: {amounts: {paid: n}}}")
    point(fleet, f"{upstream.url}/mcp?tenant=1")
    return fleet


def point(fleet, url):
    settings = {"api": "mcp", "url": url, "key": KEY, "pass": ["/*"]}
    fleet.server.admin.put(f"fleets/{fleet.name}/upstreams/shop", settings).expect(200, 201)


def send(fleet, body=CALL, headers=SESSION, method="POST", path=""):
    return fleet.server.request(method, f"/proxy/shop{path}", body, token=fleet.token, headers=headers)


def outcomes(fleet):
    return [outcome for (outcome,) in history(fleet, None, "outcome")]


def test_a_call_crosses_unchanged_with_the_key_in_place_of_the_token(fleet, upstream):
    body, headers = (
        json.dumps(CALL, indent=3).encode(),
        {"Mcp-Method": "tools/call", "Mcp-Param-Url": "x", **SESSION},
    )
    upstream.will(Say(body=PAID, headers={"Mcp-Session-Id": "s-1"}))

    answer = send(fleet, body, headers, path="/").expect(200)

    [received], [action] = upstream.received, fleet.list("actions")
    assert (received.path, received.raw) == ("/mcp?tenant=1", body)
    assert received.headers.items() >= {name.lower(): value for name, value in headers.items()}.items()
    assert received.headers["authorization"] == f"Bearer {KEY}" and fleet.token not in str(received.headers)
    assert (answer.json, answer.headers["Mcp-Session-Id"]) == (PAID, "s-1")
    assert (action["id"], action["outcome"]) == (answer.headers["Breaker-Action"], "ok")
    assert action["run"].startswith("mcp-") and fleet.used("paid", "agent:shop") == 5


def test_other_messages_pass_even_under_a_kill_but_not_with_a_wrong_token(fleet, upstream, operator):
    operator.kill(fleet)
    upstream.will(Say(body=b"", status=202), Say(body=b"", status=405), Say(body=b"", status=404))

    assert send(fleet, {"jsonrpc": "2.0", "id": 0, "result": {}}).status == 202
    assert [send(fleet, None, method=method).status for method in ("GET", "DELETE")] == [405, 404]
    refused = send(fleet).expect(200)
    fleet.token = "bka_wrong"

    assert "token" in send(fleet).expect(401).error["message"]
    assert (refused.result["isError"], refused.headers["Breaker-Reason"]) == (True, "killed")
    assert [one.method for one in upstream.received] == ["POST", "GET", "DELETE"]
    assert fleet.list("actions") == []


def test_a_request_that_could_hide_a_call_never_reaches_the_server(fleet, upstream):
    text = json.dumps(CALL)
    refusals = {
        "not valid JSON": send(fleet, b"{not json"),
        "not in a batch": send(fleet, [CALL]),
        "lower case": send(fleet, text.replace('"method"', '"Method"').encode()),
        "a key twice": send(fleet, text.replace('"n"', '"n": 900, "n"').encode()),
        "needs an id": send(fleet, CALL | {"id": None}),
        "the tool's name": send(fleet, CALL | {"params": []}),
        "UTF-8": send(fleet, headers={"Content-Type": "application/json; charset=utf-7"}),
        "JSON values": send(fleet, b"[%s{}]" % (b"{}," * 1_000_000)),
        "takes POST": send(fleet, method="PUT"),
        "nothing after it": send(fleet, path="/other"),
    }

    for why, answer in refusals.items():
        assert 400 <= answer.status < 500 and answer.jsonrpc == "2.0" and why in answer.error["message"]
    assert upstream.received == []


def test_a_servers_own_request_with_the_same_id_is_not_taken_for_the_result(fleet, upstream):
    said = events({"jsonrpc": "2.0", "id": 7, "method": "ping"}, PAID)
    upstream.will(said)

    assert send(fleet).text == said.body.decode()
    assert outcomes(fleet) == ["ok"]


def test_a_call_that_comes_back_with_input_counts_once(fleet, upstream):
    upstream.will(Say(body=PAID | {"result": {"resultType": "input_required"}}), Say(body=PAID))

    send(fleet), send(fleet)

    assert outcomes(fleet) == ["cancelled", "ok"] and fleet.used("paid", "agent:shop") == 5


def test_every_fault_of_the_server_is_an_error_and_the_client_is_answered(fleet, upstream):
    failure = {"jsonrpc": "2.0", "id": 7, "error": {"code": -32602, "message": "No such tool."}}
    upstream.will(Say(body=failure), Say(body={}, status=404), events({"method": "notifications/progress"}))

    assert send(fleet).json == failure
    assert send(fleet).status == 404
    last = json.loads(send(fleet).text.rpartition("data:")[2])
    assert last["id"] == 7 and "ended its answer early" in last["error"]["message"]
    point(fleet, f"http://127.0.0.1:{free_port()}/mcp")
    assert send(fleet).expect(502).id == 7
    assert outcomes(fleet) == ["error"] * 4


def test_a_result_on_a_resumed_stream_settles_its_call(fleet, upstream):
    upstream.will(Say(body=b"id: e1\ndata:\n\n", headers=STREAM), events(PAID))

    assert send(fleet).text == "id: e1\ndata:\n\n"
    assert "ok" not in outcomes(fleet)
    assert "Paid." in send(fleet, None, SESSION | {"Last-Event-ID": "e1"}, "GET").text
    assert outcomes(fleet) == ["ok"]


def test_a_call_that_the_client_cancels_is_no_error_and_keeps_its_amount(fleet, upstream):
    ended = threading.Event()
    upstream.will(Say(body=b"", headers=STREAM, stall=ended), Say(body=b"", status=202))
    call = in_background(send, fleet)
    eventually(lambda: upstream.received)

    send(fleet, CANCEL).expect(202)
    ended.set()
    call.result(60)

    assert outcomes(fleet) == ["cancelled"] and fleet.used("paid", "agent:shop") == 5


def test_a_held_call_cancelled_by_a_client_that_stays_connected_leaves_its_approval(
    fleet, upstream, operator
):
    fleet.set_policy("name: review, signal: actions, limit: 0, effect: hold")
    call = in_background(send, fleet)
    [hold] = eventually(lambda: fleet.list("holds", state="waiting"))

    send(fleet, CANCEL)
    operator.approve(hold["id"]).expect(200)

    assert "cancelled" in call.result(60).error["message"]
    assert [one.json for one in upstream.received] == [CANCEL]
    assert "error" not in send(fleet, CALL | {"id": 8}).json
    assert len(fleet.list("holds", state="used")) == 1
