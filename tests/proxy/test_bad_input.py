"""What is refused before it reaches the provider, and where the provider's key must never go."""

import json
from contextlib import closing, suppress
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from tests.support.agent import KEY, Agent, add_upstream
from tests.support.provider import Provider, Say

MIB = 1024 * 1024
SHAPES = [5, [5]]
MALFORMED = [b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000]
MALFORMED += [{"model": "m-1", "messages": one, "input": one, "contents": one} for one in SHAPES]


def test_a_malformed_body_is_a_400_in_the_apis_own_form(agent_under, provider, form):
    agent = agent_under(form=form)
    fields = {"gemini": {"code", "message", "status"}, "messages": {"type", "message"}}

    for body in MALFORMED:
        assert agent.post(body).expect(400).error.keys() == fields.get(
            form, {"type", "message", "param", "code"}
        )
    assert provider.received == agent.fleet.list("actions") == []


def test_half_an_emoji_is_passed_on(agent_under, provider):
    fleet = agent_under(stream=True).fleet

    Agent(fleet, stream=True, text="cut at \ud83d").send().expect(200)

    assert provider.received[0].json["messages"][0]["content"] == "cut at \ud83d"


def test_a_body_may_be_32_mib_and_no_more(agent_under, provider):
    agent = agent_under()
    image = {"type": "image_url", "image_url": {"url": 'a,["' * 6 * MIB}}
    body = json.dumps(agent.body(messages=[{"role": "user", "content": [image]}])).encode().ljust(32 * MIB)

    agent.post(body).expect(200)
    assert "32 MiB" in agent.post(body + b" ").expect(413).error["message"]
    assert "values" in agent.send(padding=[[]] * 600_000).expect(413).error["message"]
    assert [len(one.raw) for one in provider.received] == [32 * MIB]


def test_a_body_of_undeclared_length_is_refused_once_it_passes_the_limit(agent_under, provider):
    agent = agent_under()

    with closing(HTTPConnection("127.0.0.1", agent.fleet.server.port, timeout=60)) as connection:
        with suppress(ConnectionError):
            connection.request("POST", agent.path, [b" " * MIB] * 33, {"Breaker-Token": agent.fleet.token})
        assert connection.getresponse().status == 413
    assert provider.received == []


def test_only_an_agent_token_of_the_upstreams_fleet_gets_in(agent_under, provider, server):
    fleet = agent_under().fleet

    for token, status in (
        ("", 401),
        ("bka_unknown", 401),
        (server.admin.token, 403),
        (server.fleet().token, 404),
    ):
        Agent(replace(fleet, token=token)).send().expect(status)
    assert provider.received == []


def test_a_websocket_is_told_to_use_http(agent_under):
    fleet = agent_under().fleet
    headers = {"Connection": "Upgrade", "Upgrade": "websocket"}

    fleet.server.request("GET", "/proxy/chat/responses", token=fleet.token, headers=headers).expect(426)


def test_no_path_leaves_the_upstreams_url(agent_under, provider):
    agent = agent_under(upstream={"pass": ["/*"]})

    for path in (
        "/../admin",
        "/a/%2e%2e/%2E%2E/admin",
        "/%252e%252e/admin",
        "//admin",
        "/a\\..",
        "/..;/a",
        "/a%00",
    ):
        agent.post({}, f"/proxy/chat{path}").expect(400)
    assert provider.received == []


@pytest.mark.parametrize("path", ["/chat/completions/", "/Chat/Completions", "/chat/%63ompletions"])
def test_no_spelling_of_a_model_call_gets_by_as_a_listed_route(agent_under, provider, path):
    agent = agent_under(upstream={"pass": ["/*"]})

    agent.post(agent.body(), f"/proxy/chat{path}")

    assert [action["kind"] for action in agent.fleet.list("actions")] == ["model"]


def test_no_redirect_or_header_takes_a_request_elsewhere(agent_under, provider):
    agent = agent_under()
    with Provider() as elsewhere:
        provider.will(Say(status=307, headers={"Location": f"{elsewhere.url}/v1/chat/completions"}))
        address = elsewhere.url.removeprefix("http://")
        agent.headers |= {"Host": address, "X-Forwarded-Host": address, "X-Gateway-Target-Url": elsewhere.url}

        assert "Location" not in agent.send().expect(502).headers
        assert elsewhere.received == [] and address not in str(provider.received[0].headers)


def test_the_providers_key_is_in_no_answer_or_record(agent_under, provider, server):
    agent = agent_under()
    provider.will(Say(status=401, body={"error": {"message": f"Bad key {KEY}."}}, headers={"X-Key": KEY}))

    reply = agent.send().expect(401)

    kept = [agent.fleet.list("actions"), agent.fleet.list("audit"), server.process.output]
    assert KEY not in f"{reply.text} {reply.headers} {kept}"


def test_a_token_in_the_query_never_reaches_the_provider(agent_under, provider):
    agent = agent_under(form="gemini", stream=True)

    agent.fleet.server.request("POST", f"{agent.path}&key={agent.fleet.token}", agent.body()).expect(200)

    assert provider.received[0].path.endswith("?alt=sse")


def test_without_a_key_the_clients_own_is_passed_on(fleet, provider):
    add_upstream(fleet, provider, "chat", key="")

    Agent(fleet, headers={"Authorization": "Bearer my-own", "Breaker-Token": fleet.token}).send().expect(200)

    [sent] = provider.received
    assert sent.headers["authorization"] == "Bearer my-own" and fleet.token not in str(sent)


def test_a_changed_or_removed_upstream_holds_at_once_on_every_worker(agent_under, provider, server):
    agent = agent_under()
    for _ in range(4):
        agent.send().expect(200)

    add_upstream(agent.fleet, provider, "chat", key="the-new-key")
    for _ in range(4):
        agent.send().expect(200)
    server.admin.request("DELETE", f"fleets/{agent.fleet.name}/upstreams/chat").expect(204)

    assert [agent.send().status for _ in range(4)] == [404] * 4
    assert [one.headers["authorization"] for one in provider.received[4:]] == ["Bearer the-new-key"] * 4
    assert all(action["state"] == "settled" for action in agent.fleet.list("actions"))
