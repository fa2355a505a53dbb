import random

import pytest

from breaker.engine.commands import SYSTEM, Actor
from breaker.store import fleets
from breaker.store.accounts import users
from dashboard import diffs
from tests.support import policy
from tests.support.stored import StoredFleet

FIRST = policy("name: budget, signal: spend, limit: 5")
SECOND = FIRST.replace("5", "7")


@pytest.fixture
def admin(client_as):
    fleets.save("shop", FIRST, SYSTEM)
    return client_as("admin")


def send(client, text, step="save", based_on=1, reason="Month end"):
    form = {"policy": text, "step": step, "based_on": based_on, "reason": reason}
    return client.post("/policy/edit/?fleet=shop", form)


def in_force():
    return fleets.current_version(fleets.get("shop"))


def test_what_a_browser_sends_is_saved_as_it_was_typed(admin):
    send(admin, f"\n# é <b>\n{SECOND}".replace("\n", "\r\n"))

    assert (in_force().text, in_force().author) == (f"\n# é <b>\n{SECOND}", "admin")
    assert "\n\n# é &lt;b&gt;\n" in admin.get("/policy/edit/?fleet=shop").text


@pytest.mark.parametrize(
    ("form", "status", "says"),
    [
        ({"step": "review"}, 200, "Nothing is saved yet"),
        ({"reason": " "}, 400, "Give a reason"),
        ({"reason": "x" * 2001}, 400, "at most 2000 characters"),
        ({"text": FIRST.replace("\n", "\r\n")}, 200, "same as version 1"),
        ({"text": FIRST.rstrip()}, 200, "same as version 1"),
        ({"text": ""}, 400, "Line 1"),
        ({"text": f"{FIRST}\x00"}, 400, "Line 3"),
        ({"text": "#" * 300_000}, 400, "larger than 256 KiB"),
        ({"based_on": "²"}, 409, "while you were editing"),
    ],
)
def test_anything_short_of_a_valid_change_with_a_reason_saves_nothing(admin, form, status, says):
    response = send(admin, **{"text": SECOND} | form)

    assert (response.status_code, says in response.text, in_force().number) == (status, True, 1)


def test_a_version_that_lands_during_the_save_is_not_overwritten(admin, monkeypatch):
    save = fleets.save

    def overtaken(*args, **kwargs):
        save("shop", FIRST.replace("5", "6"), Actor("bo"))
        return save(*args, **kwargs)

    monkeypatch.setattr(fleets, "save", overtaken)
    response = send(admin, SECOND)

    assert response.status_code == 409 and "bo saved version 2" in response.text
    assert in_force().author == "bo"


def test_an_old_version_can_be_brought_back(admin):
    send(admin, SECOND)
    editor = admin.get("/policy/edit/?fleet=shop&version=1")
    assert 'name="based_on" value="2"' in editor.text

    send(admin, editor.context["draft"].text, based_on=2)

    assert (in_force().number, in_force().text) == (3, FIRST)


def test_the_review_warns_before_enforcing_ends(admin):
    assert "No rule will stop an agent" in send(admin, f"mode: observe\n{FIRST}", "review").text


def test_the_warning_on_approvals_counts_active_people_who_may_resume(admin):
    send(admin, policy("name: night, signal: actions, limit: 0, approvals: 2"))
    bo = users.create("bo", "oncall", None, SYSTEM)

    for change, warned in [({}, True), ({"role": "operator"}, False), ({"active": False}, True)]:
        users.change(bo, SYSTEM, **change)
        assert ("Nobody could resume" in admin.get("/policy/?fleet=shop").text) == warned


def test_only_the_warning_on_approvals_links_to_the_members(admin):
    StoredFleet("name: a, signal: spend, limit: 5", name="shop").report(labels={"customer": "acme"})

    mistyped = send(admin, policy("name: a, signal: spend, limit: 5, per: labels.custmer"), "review", 2).text
    too_few = send(admin, policy("name: a, signal: spend, limit: 5, approvals: 2"), "review", 2).text

    assert "Did you mean" in mistyped and "See the members" not in mistyped
    assert "See the members" in too_few


@pytest.mark.parametrize("limit", ["0.5", "2", "4", "4.25", "7"])
def test_a_loop_rule_says_how_many_identical_failures_it_takes(admin, limit):
    fleet = StoredFleet(f"name: loop, signal: repeats, limit: {limit}", name="shop")

    failures = next(
        count for count in range(1, 25) if fleet.report(args={"q": 1}, error="No such index").stops
    )

    assert (
        f"Stop an agent when it keeps repeating itself (over {limit} points, "
        f"such as {failures} identical failures in a row)."
    ) in admin.get("/policy/?fleet=shop").text


@pytest.mark.parametrize("rule", ["signal: actions, limit: 0", "signal: spend, limit: 5, window: action"])
def test_a_rule_that_holds_single_actions_shows_no_total(admin, rule):
    StoredFleet(f"name: wires, {rule}, effect: hold", name="shop").ask(cost=9)

    assert "Judges each action on its own" in admin.get("/policy/?fleet=shop").text


@pytest.mark.parametrize(
    "path", ["?fleet=nope", "versions/9/", f"versions/{10**30}/", f"edit/?version={'9' * 5000}"], ids=len
)
def test_what_does_not_exist_is_not_found(admin, path):
    assert admin.get(f"/policy/{path}").status_code == 404


def test_a_difference_accounts_for_every_line():
    dice = random.Random(1)
    for _ in range(200):
        old, new = (dice.choices("abcdef", k=dice.randint(1, 20)) for _ in range(2))
        lines = diffs.between("\n".join(old), "\n".join(new))
        removed, added = (
            {line.number for line in lines if line.change == one} for one in ("removed", "added")
        )

        kept = [line for number, line in enumerate(old, 1) if number not in removed]
        assert kept == [line for number, line in enumerate(new, 1) if number not in added]
