"""Turns, notes for the model, and arguments, with the plain client."""

import pytest

from breaker_client import Capped, RunStopped, Stopped
from breaker_client.integrations._turns import turn_of_items

PERSON = {"role": "user", "content": "Where is my order?"}
MODEL = {"role": "assistant", "content": "Let me look."}
RESULTS = {
    "chat": {"role": "tool", "content": "Shipped."},
    "responses": {"type": "function_call_output", "output": "Shipped."},
    "messages": {"role": "user", "content": [{"type": "tool_result", "content": "Shipped."}]},
}


@pytest.mark.parametrize("api", RESULTS)
def test_a_turn_lasts_until_the_person_speaks_again_even_in_the_same_words(api):
    working = [PERSON, MODEL, RESULTS[api]]

    assert turn_of_items([PERSON]) == turn_of_items(working) != turn_of_items([*working, MODEL, PERSON])


def test_a_runs_turn_keeps_steps_from_being_repeats(server, connect):
    breaker = connect(server.fleet("name: loop, signal: repeats, limit: 3, per: run"))
    look = breaker.guard("look")(lambda order: "Shipped.")

    def chat(turns):
        with breaker.run() as run:
            for run.turn in turns:
                look(17)

    chat(range(8))
    with pytest.raises(RunStopped, match="loop"):
        chat([1] * 8)


def test_the_policy_reads_a_guarded_calls_arguments_however_large(server, connect):
    rule = "name: big-refund, signal: amounts.refund, limit: 500, window: action"
    fleet = server.fleet(rule, tools="{refund: {amounts: {refund: amount}}}")

    def refund(amount, receipt):
        return amount

    with pytest.raises(Capped):
        connect(fleet, digests_only=True).guard(refund)(20, "")
    guarded = connect(fleet).guard(refund)
    assert guarded(20, "x" * 500_000) == 20
    with pytest.raises(Stopped, match="big-refund"):
        guarded(9000, "x" * 500_000)


@pytest.mark.parametrize("fail_open", [False, True])
def test_observe_mode_is_explained_once_and_gives_the_model_no_note(server, connect, caplog, fail_open):
    fleet = server.fleet("name: steps, signal: actions, limit: 1", mode="observe")
    breaker = connect(fleet, fail_open=fail_open)
    for _ in range(2):
        with breaker.action("work") as action:
            assert action.warnings and action.note is None

    assert caplog.text.count("still stops if the Breaker server is away") == (0 if fail_open else 1)
