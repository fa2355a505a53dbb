"""The pages of holds, and a real agent whose calls a person decides in a browser."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from breaker.engine import clock
from breaker.store.models import AuditEntry, HoldRow
from breaker_client import Breaker, Capped
from tests.support.stored import StoredFleet

WIRES = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"
APPROVE = {"verb": "approve", "reason": "the invoice matches"}


@pytest.fixture
def bank(db):
    return StoredFleet(WIRES)


def page_of_a_hold(bank, args=None, **fields):
    return f"/holds/{bank.ask(action='wire', args=args, **fields).hold}/"


def words(response):
    return " ".join(re.sub("<[^>]+>", " ", response.text).split())


def test_a_person_approves_one_call_of_a_real_agent_and_denies_the_next(own_server, open_console):
    server = own_server  # Now lists only so many holds, and the shared server has other tests'
    fleet = server.fleet(WIRES)
    breaker = Breaker("payments", url=server.url, token=fleet.token)
    console = open_console(server, server.operator).go("/holds/?show=waiting")
    paid = []

    @breaker.guard
    def find_invoice(number):
        return {"supplier": "Acme", "due": 1200}

    @breaker.guard
    def wire(to, amount, memo):
        paid.append(to["iban"])

    def agent():
        with breaker.run("invoice-1042"):
            find_invoice(1042)
            wire({"name": "Acme", "iban": "DE02 1203 0000"}, 1200, "Invoice 1042\nThank you")
            wire({"name": "Acme", "iban": "GB33 BUKB 2020"}, 1200, "Invoice 1042, again")

    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        stack.callback(server.admin.kill, fleet)  # or after a failure, the agent would go on waiting
        working = pool.submit(agent)
        console.sees("payments asks to call wire")  # without a reload
        console.check()
        console.press("payments asks to call wire")
        console.sees("DE02 1203 0000")
        console.sees("find_invoice")
        console.check()
        console.page.get_by_label("Reason").fill("It matches the invoice")
        assert paid == []
        console.press("Approve this call")
        console.sees("The agent has its permit")

        console.go("/").sees("GB33 BUKB 2020")
        console.check()
        console.page.get_by_label("Review payments’s call of wire").click()
        console.page.get_by_label("Reason").fill("That is not Acme's account")
        console.press("Deny this call")
        console.sees("The call was denied")
        console.check()

        with pytest.raises(Capped, match="That is not Acme's account"):
            working.result(60)
    assert paid == ["DE02 1203 0000"]


def test_arguments_are_laid_out_as_text_with_nothing_hidden_but_secrets(client_as, bank):
    args = {"to": "<b>a\u202eb</b>", "lines": [{"n": 1.5}, ""], "items": None, "api_key": "s3cret"}

    page = client_as("viewer").get(page_of_a_hold(bank, args))

    assert "lines 1 n 1.5 2 &quot;&quot; to &lt;b&gt;a⟨U+202E⟩b&lt;/b&gt;" in words(page)
    assert "s3cret" not in page.text
    assert "cannot see" not in page.text


@pytest.mark.parametrize("args", [{"to": "a", "body": "x" * 70_000}, {"$digest": "ab" * 16}])
def test_the_page_says_what_cannot_be_seen(client_as, bank, args):
    page = words(client_as("viewer").get(page_of_a_hold(bank, args)))

    assert "You cannot see all of the arguments" in page
    assert "This cannot be seen" in page


def test_the_page_shows_the_steps_of_that_run_before_the_hold(client_as, bank):
    bank.report(action="earlier", run="r")
    bank.report(action="elsewhere", run="other")
    path = page_of_a_hold(bank, run="r")
    bank.report(action="later", run="r")

    assert [one.action for one in client_as("viewer").get(path).context["earlier"]()] == ["earlier"]


@pytest.mark.parametrize(("form", "kind"), [(APPROVE, "hold_approved"), ({"verb": "deny"}, "hold_denied")])
def test_a_second_tap_or_a_colleagues_same_decision_does_nothing_more(client_as, bank, form, kind):
    path = page_of_a_hold(bank)

    for name in ("ana", "ana", "ben"):
        assert client_as("operator", name).post(path, form).status_code == 302

    assert AuditEntry.objects.filter(kind=kind).count() == 1


def test_a_second_tap_does_not_approve_the_agents_next_call(client_as, bank):
    path, client = page_of_a_hold(bank), client_as("operator")
    client.post(path, APPROVE)
    assert bank.ask(action="wire", id="first").id == "first"
    following = bank.ask(action="wire").hold

    assert client.post(path, APPROVE).status_code == 302
    assert bank.ask(action="wire").hold == following


def test_a_decision_that_comes_too_late_says_so_and_keeps_the_reason(client_as, bank):
    path = page_of_a_hold(bank)
    client_as("oncall").post(path, {"verb": "deny"})

    page = client_as("operator").post(path, APPROVE)

    assert page.status_code == 409
    assert "This hold was already denied" in page.text and APPROVE["reason"] in page.text


def test_approving_needs_an_operator_and_a_reason(client_as, bank):
    path = page_of_a_hold(bank)

    assert "Approve this call" not in client_as("oncall").get(path).text
    assert client_as("oncall").post(path, APPROVE).status_code == 403
    assert "Give a reason" in client_as("operator").post(path, {"verb": "approve", "reason": " "}).text
    assert HoldRow.objects.get().state == "waiting"


def test_an_approved_call_brings_nobody_near_a_limit(client_as, bank):
    client = client_as("operator")
    client.post(page_of_a_hold(bank), APPROVE)
    assert bank.ask(action="wire", id="paid").id == "paid"

    assert client.get("/").context["near"] == []


def test_now_counts_what_waits_until_it_lapses(client_as, bank, monkeypatch):
    for number in range(7):
        page_of_a_hold(bank, number)
    client = client_as("viewer")

    now = words(client.get("/"))
    assert "(7) Now" in now and "7 waiting for approval" in now and "2 more waiting" in now

    later = clock.now() + 61 * clock.MINUTE
    monkeypatch.setattr(clock, "now", lambda: later)
    assert "waiting for approval" not in words(client.get("/"))
    assert len(client.get("/holds/?show=expired").context["page"].rows) == 7
