import pytest

from breaker.engine import clock
from breaker.engine.commands import SYSTEM
from breaker.store import ledger
from breaker.store.accounts import members, users
from breaker.store.models import Fleet, HoldRow, StoredAnswer, User

WIRES = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"
WIRE = {"action": "wire", "run": "r", "args": {"to": "account-1", "amount": 100}}
WHY = {"reason": "the invoice matches"}


@pytest.fixture
def bank(make_fleet):
    return make_fleet(WIRES)


def test_a_hold_shows_its_arguments_without_secrets(api, bank):
    args = {"to": "account-1", "memo": "x" * 5000, "password": "hunter2"}
    hold = bank.ask(action="wire", args=args).hold

    shown = api.get(f"holds/{hold}").expect(200)

    assert (shown.state, shown.rule, shown.agent, shown.action) == ("waiting", "wires", "bot", "wire")
    assert shown.args_complete
    assert (shown.args["to"], shown.args["memo"]) == ("account-1", args["memo"])
    assert "hunter2" not in shown.text
    assert "account-1" not in HoldRow.objects.get().arguments


@pytest.mark.parametrize("args", [{"body": "x" * 70_000}, {"$digest": "ab" * 16}], ids=["large", "digest"])
def test_a_hold_says_when_its_arguments_cannot_all_be_seen(api, bank, args):
    assert api.get(f"holds/{bank.ask(action='wire', args=args).hold}").args_complete is False


def test_holds_are_listed_by_fleet_and_state(api, bank, make_fleet):
    first, second = (bank.ask(action="wire", args=number).hold for number in range(2))
    other = make_fleet(WIRES, name="other").ask(**WIRE).hold
    api.post(f"holds/{first}/deny").expect(200)

    assert api.column("id", "holds", limit=1) == [other, second, first]
    assert api.column("id", "holds", fleet="shop", state="waiting") == [second]
    assert api.column("id", "holds", state="denied,used") == [first]
    api.get("holds", state="open").expect(400)


def test_approving_takes_a_reason_and_an_operator_and_denying_takes_less(api_as, bank):
    hold = bank.ask(**WIRE).hold

    assert api_as("operator").post(f"holds/{hold}/approve", {"reason": " "}).expect(400).field == "reason"
    api_as("oncall").post(f"holds/{hold}/approve", WHY).expect(403)
    api_as("viewer").post(f"holds/{hold}/deny").expect(403)
    assert api_as("oncall").post(f"holds/{hold}/deny").expect(200).denied_by["actor"] == "oncall"
    api_as("operator").post(f"holds/{hold}/approve", WHY).expect(409)


def test_another_teams_hold_does_not_exist(api_as, bank, make_fleet):
    hold = bank.ask(**WIRE).hold
    make_fleet(name="other")
    members.set_role(
        Fleet.objects.get(name="other"), users.create("eve", "none", None, SYSTEM), "admin", SYSTEM
    )
    eve = api_as("", "eve", ["read", "stop", "resume"])

    assert eve.column("id", "holds") == []
    eve.get(f"holds/{hold}").expect(404)
    for verb in ("approve", "deny"):
        eve.post(f"holds/{hold}/{verb}", WHY).expect(404)


def test_two_approvals_take_two_people(api_as, make_fleet):
    bank = make_fleet(WIRES + ", approvals: 2")
    route = f"holds/{bank.ask(**WIRE).hold}/approve"

    for _ in range(2):
        api_as("operator", "ana").post(route, WHY).expect(202)
    approved = api_as("operator", "ben").post(route, WHY).expect(200)

    assert [one["actor"] for one in approved.approved_by] == ["ana", "ben"]


@pytest.mark.parametrize("loss", [{"active": False}, {"role": "oncall"}])
def test_an_approval_counts_only_while_its_giver_has_the_right(api, api_as, bank, loss):
    hold = bank.ask(**WIRE).hold
    api_as("operator", "ana").post(f"holds/{hold}/approve", WHY).expect(200)

    users.change(User.objects.get(username="ana"), SYSTEM, **loss)

    assert bank.ask(**WIRE).hold == hold
    assert api.get(f"holds/{hold}").approved_by == []
    api.post(f"holds/{hold}/approve", WHY).expect(200)
    assert bank.ask(**WIRE, id="paid").id == "paid"


def test_a_decision_sent_again_under_its_key_succeeds_and_stores_no_arguments(api, bank):
    route = f"holds/{bank.ask(**WIRE).hold}/approve"

    for _ in range(2):
        assert api.post(route, WHY, key="once").expect(200).args == WIRE["args"]

    assert "account-1" not in str(list(StoredAnswer.objects.values()))
    api.post(route, WHY).expect(409)


def test_a_hold_lapses_in_a_quiet_fleet(api, bank, monkeypatch):
    hold = bank.ask(**WIRE).hold
    later = clock.now() + 61 * clock.MINUTE
    monkeypatch.setattr(clock, "now", lambda: later)

    assert api.column("id", "holds", state="expired") == [hold]
    ledger.expire_due()

    assert api.column("kind", "audit", fleet="shop")[:2] == ["hold_expired", "held"]
    api.post(f"holds/{hold}/approve", WHY).expect(409)
    assert bank.ask(**WIRE).hold != hold
