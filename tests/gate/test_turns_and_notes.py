"""`turn` on the way in, and `note` and `mode` on the way out."""

BOT = {"agent": "bot", "action": "work"}


def test_a_turn_is_stored_with_asks_and_reports(server):
    fleet = server.fleet()
    server.request("POST", "/api/v1/permits", {**BOT, "turn": " first "}, token=fleet.token).expect(200)
    server.request("POST", "/api/v1/reports", {**BOT, "turn": 2}, token=fleet.token).expect(200)

    listed = server.request("GET", f"/api/v1/actions?fleet={fleet.name}", token=server.operator.token)
    assert [action["turn"] for action in listed.json["results"]] == ["2", "first"]


def test_a_permit_has_a_note_and_a_mode_only_when_they_say_something(server):
    rule = "name: budget, signal: spend, limit: 10"

    def ask(fleet, cost):
        return server.request("POST", "/api/v1/permits", {**BOT, "cost": cost}, token=fleet.token).json

    assert not {"note", "mode"} & set(ask(server.fleet(rule), 1))
    observed = ask(server.fleet(rule, mode="observe"), 9)
    assert observed["mode"] == "observe"
    assert '"budget": $9.00 of spend, of $10.00 allowed' in observed["note"]


def test_a_receipt_has_a_note_only_while_the_model_can_act_on_it(server):
    rule = "name: budget, signal: spend, limit: 10"

    def has_notes(fleet):
        return ["note" in fleet.report(cost=cost).json for cost in (1, 8, 5)]

    assert has_notes(server.fleet(rule)) == [False, True, False]
    assert has_notes(server.fleet(rule, mode="observe")) == [False] * 3
