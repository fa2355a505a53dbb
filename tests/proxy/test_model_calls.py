import json
from decimal import Decimal

import pytest

from tests.support import concurrently, eventually, free_port
from tests.support.agent import KEY, Agent, add_upstream, error_in, has_call, refusal_in
from tests.support.provider import Call, Say


def test_a_call_passes_under_the_providers_key_and_books_its_usage(agent_under, provider, form, stream):
    agent = agent_under(form=form, stream=stream)
    provider.will(Say("Hello there.", input=100, output=20))

    reply = agent.send(from_the_future={"x": 1}).expect(200)

    [sent], [action] = provider.received, agent.fleet.list("actions")
    assert "Hello there." in reply.text and reply.headers["Breaker-Action"] == action["id"]
    assert sent.json.items() >= agent.body(from_the_future={"x": 1}).items()
    assert KEY in str(sent.headers) and agent.fleet.token not in str(sent)
    assert (action["action"], action["kind"], action["target"]) == ("chat", "model", "m-1")
    assert agent.fleet.used("money") == 3


def test_bytes_pass_unchanged_both_ways_and_the_prompt_is_not_kept(agent_under, provider):
    agent = agent_under()
    request = b'{ "messages":[{"content":"my diary \\u00e9","role":"user"}],\n"model":"m-1", "seed":1.50}'
    answer = b'{"choices":  [], "usage": {"prompt_tokens": 1, "completion_tokens": 1}, "n": 1e3}'
    provider.will(Say(body=answer, headers={"X-Request-Id": "r1"}))

    reply = agent.post(request).expect(200)

    assert (provider.received[0].raw, reply.text.encode()) == (request, answer)
    assert reply.headers["X-Request-Id"] == "r1" and "diary" not in str(agent.fleet.list("actions"))


@pytest.mark.parametrize("asked", [False, True])
def test_a_chat_streams_usage_is_shown_only_to_a_client_that_asked(agent_under, asked):
    agent = agent_under(stream=True)

    reply = agent.send(stream_options={"include_usage": asked}).expect(200)

    assert ("prompt_tokens" in reply.text) == asked and reply.text.endswith("data: [DONE]\n\n")
    assert agent.fleet.used("money") == 3


def test_text_streams_before_the_answer_is_complete(agent_under, provider, form, stall):
    agent = agent_under(form=form, stream=True)
    provider.will(Say("First words.", stall=stall))

    response = agent.open().getresponse()

    assert any(b"First words." in line for line in response)
    assert [action["state"] for action in agent.fleet.list("actions")] == ["open"]
    response.close()


def test_a_stopped_agent_never_reaches_the_provider(agent_under, provider, form, stream):
    agent = agent_under(form=form, stream=stream)
    trip = agent.fleet.trip()

    reply = agent.send().expect(400)

    assert trip in refusal_in(reply) and provider.received == []
    assert (reply.headers["Breaker-Reason"], reply.headers["x-should-retry"]) == ("open", "false")


def test_concurrent_calls_reach_the_provider_only_with_permits(agent_under, provider):
    agent = agent_under("name: calls, signal: actions, limit: 5, window: 1h")

    statuses = concurrently(lambda _: agent.send().status, range(30))

    assert sorted(statuses) == [200] * 5 + [400] * 25 and len(provider.received) == 5


@pytest.mark.parametrize(("limit", "output"), [(50, 50), (64_000, 1000), (None, 1000)])
def test_a_call_reserves_its_input_and_a_bounded_output(agent_under, provider, stall, limit, output):
    fleet = agent_under().fleet
    provider.will(Say(stall=stall))
    agent = Agent(fleet, text="word" * 2000)
    agent.body = lambda: Agent.body(agent, max_tokens=limit)

    connection = agent.open()

    [action] = eventually(lambda: fleet.list("actions"))
    assert int(action["tokens"]) - output in range(2000, 2010)
    connection.close()


def test_a_providers_error_is_passed_on_counted_and_free(agent_under, provider, form, stream):
    agent = agent_under(form=form, stream=stream)
    error = {"error": {"type": "rate_limit_error", "message": "Slow down."}}
    provider.will(Say(status=429, body=error, headers={"Retry-After": "7"}))

    reply = agent.send().expect(429)

    [action] = agent.fleet.list("actions")
    assert (reply.json, reply.headers["Retry-After"], len(provider.received)) == (error, "7", 1)
    assert (action["outcome"], Decimal(action["cost"])) == ("error", 0) and "429" in str(action["error"])


def test_an_upstream_that_cannot_be_reached_is_a_502_and_free(agent_under):
    agent = agent_under(upstream={"url": f"http://127.0.0.1:{free_port()}"})

    assert "cannot be reached: the connection failed" in agent.send().expect(502).error["message"]
    assert [(one["outcome"], Decimal(one["cost"])) for one in agent.fleet.list("actions")] == [("error", 0)]


def test_a_failure_to_connect_names_its_cause(agent_under, provider):
    agent = agent_under(upstream={"url": provider.url.replace("http:", "https:")})

    assert "TLS handshake failed" in agent.send().expect(502).error["message"]


@pytest.mark.parametrize("ending", ["error", "early", "cut"])
def test_a_broken_stream_is_charged_for_what_arrived_and_gives_no_call(agent_under, provider, form, ending):
    agent, call = agent_under(form=form, stream=True), Call("wire")
    provider.will(Say("word" * 200, calls=[call], ending=ending))

    reply = agent.send().expect(200)

    [action] = agent.fleet.list("actions")
    assert not has_call(reply, call) and (
        "It broke." in reply.text or "upstream" in error_in(reply)["message"]
    )
    assert action["outcome"] == "error" and 200 <= int(action["tokens"]) < 400


@pytest.mark.parametrize("body", [b"<html>Welcome</html>", b"[1]", b'{"choices": [{"message": 5}]}'])
def test_an_answer_that_cannot_be_read_is_not_passed_on(agent_under, provider, body):
    agent = agent_under()
    provider.will(Say(body=body))

    assert "format" in agent.send().expect(502).error["message"]
    assert [action["outcome"] for action in agent.fleet.list("actions")] == ["error"]


def test_embeddings_are_booked(agent_under, provider):
    agent = agent_under()
    provider.will(Say(input=7))

    reply = agent.post({"model": "m-1", "input": ["a", "b"]}, "/proxy/chat/embeddings").expect(200)

    assert reply.data[0]["embedding"] == [0.25, 0.5] and agent.fleet.used("money") == Decimal("0.07")


def test_azures_routes_and_key_header_work(agent_under, provider):
    fleet = agent_under(upstream={"url": provider.url}).fleet
    path = "/openai/deployments/m-prod/chat/completions?api-version=2024-10-21"

    body, key = {"messages": [{"role": "user", "content": "Hi"}]}, {"api-key": fleet.token}
    fleet.server.request("POST", f"/proxy/chat{path}", body, headers=key).expect(200)

    assert (provider.received[0].path, provider.received[0].headers["api-key"]) == (path, KEY)
    assert [(one["agent"], one["target"]) for one in fleet.list("actions")] == [("chat", "m-prod")]


def test_routes_that_spend_nothing_need_no_permit(agent_under, provider):
    agent = agent_under(form="messages")
    agent.fleet.trip()
    provider.will(Say(body={"input_tokens": 3}))

    assert agent.post(agent.body(), "/proxy/messages/v1/messages/count_tokens").expect(200).input_tokens == 3
    agent.fleet.server.request("GET", "/proxy/messages/v1/models", token=agent.fleet.token).expect(200)
    assert agent.fleet.list("actions") == []


def test_another_route_passes_only_when_listed_and_is_an_action(agent_under, provider):
    agent = agent_under()

    assert '"pass"' in agent.post({}, "/proxy/chat/files").expect(404).error["message"]
    add_upstream(agent.fleet, provider, "chat", **{"pass": ["/files*"]})
    agent.post(b"any bytes", "/proxy/chat/files").expect(200)
    agent.fleet.trip()
    agent.post({}, "/proxy/chat/files").expect(400)

    assert [(one.path, one.raw) for one in provider.received] == [("/v1/files", b"any bytes")]
    assert [(one["action"], one["outcome"]) for one in agent.fleet.list("actions")] == [("/files", "ok")]


@pytest.mark.parametrize("header", ["Breaker-Run", "x-claude-code-session-id", "session-id", "x-session-id"])
def test_headers_name_the_run_and_the_labels(agent_under, provider, header):
    fleet = agent_under().fleet

    Agent(fleet, headers={header: "job-7", "Breaker-Labels": "customer=acme, Team=red"}).send().expect(200)

    [action] = fleet.list("actions")
    assert (action["run"], action["labels"]) == ("job-7", {"customer": "acme", "team": "red"})
    assert "breaker" not in json.dumps(provider.received[0].headers)


@pytest.mark.parametrize("made_with", ["api", "command"])
def test_a_tokens_agent_and_labels_win(agent_under, provider, server, made_with):
    fleet = agent_under(tools="{refund: {labels: {team: team}}}").fleet
    provider.will(Say(calls=[Call("refund", {"team": "green"})]))
    if made_with == "api":
        body = {"fleet": fleet.name, "agent": "ci", "labels": {"Team": "red"}}
        fleet.token = server.admin.post("tokens", body).expect(201).token
    else:
        options = ("--fleet", fleet.name, "--agent", "ci", "--labels", "Team=red")
        fleet.token = server.cli("token", "create", *options).stdout.strip()

    Agent(fleet, headers={"Breaker-Labels": "team=blue, customer=acme"}).send().expect(200)

    found = [(one["agent"], one["labels"]) for one in fleet.list("actions")]
    assert found == [("ci", {"team": "red", "customer": "acme"})] * 2
