"""Responses that are made in the background, or read again later."""

import pytest

from tests.support import eventually
from tests.support.agent import refusal_in
from tests.support.provider import Say

USAGE = {"input_tokens": 100, "output_tokens": 20}
WIRE = {"type": "function_call", "call_id": "call_0", "name": "wire", "arguments": "{}"}


def response(status, *output):
    usage = USAGE if status in ("completed", "cancelled") else None
    return Say(body={"id": "resp_1", "model": "m-1", "status": status, "output": output, "usage": usage})


def read(agent):
    return agent.fleet.server.request(
        "GET", "/proxy/responses/responses/resp_1", token=agent.fleet.token, headers=agent.headers
    )


@pytest.fixture
def started(agent_under, provider):
    """Makes an agent whose background response is queued. The provider then follows `script`."""

    def start(*script, rules=()):
        agent = agent_under(*rules, form="responses")
        provider.will(response("queued"), *script)
        assert agent.send(background=True).expect(200)["status"] == "queued"
        return agent

    return start


def test_it_is_booked_once_however_often_it_is_read(started):
    agent = started(response("completed", WIRE))

    assert [read(agent).output for _ in range(3)] == [[WIRE]] * 3
    assert [one["action"] for one in agent.fleet.list("actions")] == ["wire", "chat"]
    assert agent.fleet.used("money") == 3


def test_it_is_booked_if_the_agent_never_comes_back(started):
    agent = started(response("completed"))

    assert eventually(lambda: agent.fleet.used("money")) == 3


def test_its_tool_calls_need_permits_however_they_are_read(started, provider):
    rule = "name: no-wires, signal: actions, match: {action: wire}, limit: 0, effect: cap"
    agent = started(response("in_progress", WIRE), rules=[rule])

    assert read(agent).expect(200).output == []
    provider.will(response("completed", WIRE))
    assert ["no-wires" in refusal_in(read(agent)) for _ in range(2)] == [True, True]


def test_a_kill_cancels_it_at_the_provider(started, provider, operator):
    agent = started(response("in_progress"))

    operator.kill(agent.fleet)

    eventually(lambda: any(one.path == "/v1/responses/resp_1/cancel" for one in provider.received))
