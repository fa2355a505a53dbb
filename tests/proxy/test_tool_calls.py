import pytest

from tests.support import eventually
from tests.support.agent import Agent, add_upstream, has_call, refusal_in
from tests.support.provider import Call, Say

NO_WIRES = "name: no-wires, signal: actions, match: {action: wire}, limit: 0, effect: cap"
REFUND = "{refund: {amounts: {refund: amount}}}"


def tool_actions(fleet, *fields):
    """Oldest first."""
    actions = [one for one in reversed(fleet.list("actions")) if one["kind"] == "tool"]
    return [tuple(one.get(name) for name in fields) for one in actions]


def test_calls_are_asked_for_and_settled_by_their_results(agent_under, provider, form, stream):
    agent = agent_under(form=form, stream=stream)
    calls = [Call("read", {"path": "a"}), Call("read", {"path": "b"})]
    provider.will(Say(calls=calls), Say())

    assert has_call(agent.send(), calls[0])
    assert tool_actions(agent.fleet, "action", "state") == [("read", "open")] * 2
    agent.ran((calls[0], "the text of a"), (calls[1], "Exit code 1\nno such file"))
    agent.send().expect(200)

    [(first, run, result), (second, same_run, _)] = tool_actions(agent.fleet, "outcome", "run", "result")
    assert (first, second) == ("ok", "error") and "the text of a" in str(result)
    assert [one.get("run") for one in agent.fleet.list("actions")] == [run, same_run, run, None]


@pytest.mark.parametrize("form", ["chat", "responses"])
def test_results_are_settled_when_a_client_puts_each_after_its_own_call(agent_under, provider, form):
    agent, calls = agent_under(form=form), [Call("read", {"path": name}) for name in "abcde"]
    agent.work(provider, [(Call("list", {"page": page}), f"page {page}") for page in range(3)])
    provider.will(Say(calls=calls), Say())

    agent.send().expect(200)
    for call in calls:
        agent.ran((call, call.args["path"]))
    agent.send().expect(200)

    assert tool_actions(agent.fleet, "outcome") == [("ok",)] * 8
    assert len(set(tool_actions(agent.fleet, "run"))) == 1


def test_no_call_reaches_the_agent_unless_all_have_permits(agent_under, provider, form, stream):
    counted = "name: tools, signal: actions, match: {kind: tool}, limit: 100"
    agent = agent_under(NO_WIRES, counted, form=form, stream=stream)
    calls = [Call("read"), Call("wire")]
    provider.will(Say("Paying.", calls=calls))

    reply = agent.send()

    assert "no-wires" in refusal_in(reply) and not any(has_call(reply, call) for call in calls)
    assert (agent.fleet.used("tools"), agent.fleet.used("money")) == (0, 3)


@pytest.mark.parametrize("arguments", ['{"amount": 9000}', '{"amount": "lots"}', '{"amount": 90'])
def test_the_policy_judges_a_calls_arguments(agent_under, provider, arguments):
    rule = "name: big, signal: amounts.refund, limit: 500, window: action, effect: cap"
    agent = agent_under(rule, tools=REFUND)
    call = {"id": "c", "function": {"name": "refund", "arguments": arguments}}
    provider.will(
        Say(calls=[Call("refund", {"amount": 5})]),
        Say(body={"choices": [{"message": {"tool_calls": [call]}}]}),
    )

    agent.send().expect(200)
    assert refusal_in(agent.send())


def test_the_starter_stops_a_loop_and_not_another_conversation_with_the_same_words(fleet, provider, form):
    add_upstream(fleet, provider, form)
    same = [(Call("read", {"path": "a"}), f"Chunk ID: x{number}y\nthe same text") for number in range(20)]
    pages = [(Call("read", {"path": f"{name}"}), f"the text of {name}") for name in "abcdefgh"]

    assert 3 <= Agent(fleet, form).work(provider, same) <= 10
    assert Agent(fleet, form).work(provider, pages) == len(pages)


def test_a_question_that_is_asked_again_is_no_loop(fleet, provider, form):
    add_upstream(fleet, provider, form)
    agent = Agent(fleet, form, headers={"Breaker-Run": "chat"})

    for _ in range(7):
        assert agent.work(provider, [(Call("find_order", {"id": 7}), "on its way")]) == 1
        agent.hears("It is on its way.", "And now?")

    assert len(set(tool_actions(fleet, "turn"))) == 7


def test_another_agents_messages_start_no_turn(fleet, provider):
    add_upstream(fleet, provider, "chat")
    agent, rounds = Agent(fleet, headers={"Breaker-Run": "team"}), 0

    while rounds < 7 and agent.work(provider, [(Call("find_order", {"id": 7}), "on its way")]):
        agent.hears("It is on its way.", "Look again.")
        agent.history[-1]["name"] = "reviewer"
        rounds += 1

    assert [trip["rule"] for trip in fleet.list("trips")] == ["loop"]


@pytest.mark.parametrize("form", ["chat", "gemini"])
def test_conversations_whose_calls_look_alike_keep_their_own_results(agent_under, provider, form):
    fleet, call = agent_under(form=form).fleet, Call("list_files", id="call_0")
    first, second = (Agent(fleet, form, text=f"Tidy folder {name}.") for name in "AB")
    provider.will(Say(calls=[call]), Say(calls=[call]), Say())

    first.send(), second.send()
    first.ran((call, "the files of A"))
    first.send()
    first.hears("Done.", "Thank you.")
    first.send()

    [(outcome, run), (waiting, other_run)] = tool_actions(fleet, "outcome", "run")
    assert (outcome, waiting) == ("ok", None) and fleet.list("actions")[0]["run"] == run != other_run


@pytest.mark.parametrize("change", ["trimmed", "rewritten"])
def test_a_call_without_an_id_is_found_after_the_client_changed_the_history(agent_under, provider, change):
    agent = agent_under(form="gemini")
    provider.will(Say(calls=[Call("seek", {"page": 5})]), Say())

    agent.send()
    agent.ran((Call("seek", {"page": 5.0 if change == "rewritten" else 5}), "found"))
    if change == "trimmed":
        agent.history[0]["parts"] = [{"text": "A summary of the above."}]
    agent.send()

    assert tool_actions(agent.fleet, "outcome") == [("ok",)]


@pytest.mark.parametrize("call_id", ["call_0", "call_Xk29dPq0aLm3"])
def test_previous_response_id_continues_the_run(agent_under, provider, call_id):
    agent, call = agent_under(form="responses"), Call("read", id=call_id)
    provider.will(Say(calls=[call]), Say())

    first = agent.send().expect(200)
    output = {"type": "function_call_output", "call_id": call_id, "output": "text"}
    second = agent.send(previous_response_id=first.id, input=[output]).expect(200)
    agent.send(previous_response_id=second.id, input="And then?").expect(200)

    latest, answering, tool, _ = agent.fleet.list("actions")
    assert tool["outcome"] == "ok" and latest["run"] == answering["run"] == tool["run"]
    assert latest["turn"] != answering["turn"] == tool["turn"]


def test_two_servers_take_turns_on_one_conversation(postgres_server, provider):
    with postgres_server.twin() as twin:
        for form in ("messages", "gemini"):
            fleet = postgres_server.fleet()
            add_upstream(fleet, provider, form)
            agent, steps = Agent(fleet, form, stream=True), 0
            while steps < 20 and agent.work(provider, [(Call("read", {"path": "a"}), "the same text")]):
                steps += 1
                agent.fleet = fleet.through(twin if steps % 2 else postgres_server)

            assert 3 <= steps <= 10
            assert tool_actions(fleet, "outcome", "run") == [("ok", fleet.list("actions")[0]["run"])] * steps


def test_a_trip_lets_text_finish_but_no_tool_call(agent_under, provider, form, stall, in_background):
    agent, call = agent_under(form=form, stream=True), Call("wire")
    provider.will(Say(calls=[call], stall=stall), Say(stall=stall))
    calling = in_background(agent.send)
    eventually(lambda: provider.received)
    talking = in_background(agent.send)
    eventually(lambda: len(provider.received) == 2)

    agent.fleet.trip()
    stall.set()

    assert refusal_in(calling.result()) and not has_call(calling.result(), call)
    assert "Hello there." in talking.result().text and not refusal_in(talking.result())


def test_tools_can_be_left_to_a_hook(agent_under, provider, stream):
    agent, call = agent_under(NO_WIRES, stream=stream, upstream={"tools": "ignore"}), Call("wire")
    provider.will(Say(calls=[call]))

    assert has_call(agent.send(), call) and tool_actions(agent.fleet, "action") == []
