"""`pinned` and `tell_model`: what the policy adds to a request."""

import json

from tests.support.agent import Agent

PINNED = '[{match: {agent: bot}, text: "Delete nothing."}]'
NEARLY_SPENT = "name: steps, signal: actions, limit: 5"
CACHED = {"cache_control": {"type": "ephemeral"}}


def use_up(agent):
    for number in range(4):
        agent.fleet.report(args=number).expect(200)


def test_a_pinned_text_is_in_the_system_prompt_of_the_agents_that_match(agent_under, provider, form):
    agent = agent_under(form=form, pinned=PINNED)

    agent.send().expect(200)
    Agent(agent.fleet, form, headers={"Breaker-Agent": "other"}).send().expect(200)

    sent, other = (one.json for one in provider.received)
    field = {"responses": "instructions", "messages": "system", "gemini": "systemInstruction"}.get(form)
    system = sent.pop(field) if field else sent["messages"].pop(0)
    assert "Delete nothing." in json.dumps(system) and sent == other == agent.body()


def test_the_model_is_told_of_a_warning_at_the_requests_end(agent_under, provider, form):
    agent = agent_under(NEARLY_SPENT, form=form, tell_model="true")
    use_up(agent)

    agent.send().expect(200)

    sent = provider.received[0].json
    last = json.dumps((sent.get("messages") or sent.get("input") or sent["contents"])[-1])
    assert "steps" in last and "Wrap up" in last


def test_the_model_is_told_nothing_by_default_or_far_from_a_limit(agent_under, provider):
    near, far = agent_under(NEARLY_SPENT), agent_under(NEARLY_SPENT, tell_model="true")
    use_up(near)

    near.send().expect(200), far.send().expect(200)

    assert [one.json for one in provider.received] == [near.body(), far.body()]


def test_additions_leave_cached_prefixes_and_signed_thinking_as_they_were(agent_under, provider):
    agent = agent_under(NEARLY_SPENT, form="messages", pinned=PINNED, tell_model="true")
    system = [{"type": "text", "text": "You help.", **CACHED}]
    thinking = {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}],
    }
    agent.history += [thinking, {"role": "user", "content": [{"type": "text", "text": "Go on.", **CACHED}]}]
    use_up(agent)

    agent.send(system=system).expect(200)

    sent = provider.received[0].json
    pinned, note = sent["system"].pop(), sent["messages"][-1]["content"].pop()
    assert sent == agent.body(system=system) and pinned.keys() == note.keys() == {"type", "text"}
