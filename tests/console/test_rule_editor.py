"""Changing a policy in a browser, with forms and in YAML."""

from playwright.sync_api import expect

from breaker.engine.policy.file.parser import starter_text
from breaker.engine.policy.upgrading import older_starter_text
from tests.support import policy

BUDGET = "name: budget, signal: spend, limit: 5, window: day"


def in_force(server, fleet):
    return server.admin.get(f"fleets/{fleet.name}").policy


def put_in_force(server, fleet, text):
    server.admin.put(f"fleets/{fleet.name}", {"policy": text}).expect(200)


def test_the_daily_budget_is_raised_in_a_form_and_restored(server, open_console):
    fleet = server.fleet()
    fleet.act("billing", cost=4)
    console = open_console(server, server.admin).go(f"/policy/?fleet={fleet.name}")
    row = console.page.locator(".rule", has_text="Stop the fleet when it spends more than $200 in a day.")
    expect(row).to_contain_text("Now at $4.00 of $200.00")
    console.check()

    row.get_by_role("link", name="Edit daily-budget").click()
    console.page.get_by_label("Limit", exact=True).fill("$300")
    console.check()
    console.press("Review changes")
    console.sees("Stop the fleet when it spends more than $300 in a day.")
    console.check()
    console.press("Save version 2")
    assert in_force(server, fleet) == starter_text().replace("limit: 200,", "limit: $300,")

    console.press("Version 1")
    console.press("Restore version 1…")
    console.press("Save version 3")
    assert in_force(server, fleet) == starter_text()


def test_a_recipe_holds_large_refunds_until_it_is_removed(server, open_console):
    fleet = server.fleet(BUDGET)
    console = open_console(server, server.admin).go(f"/policy/?fleet={fleet.name}")
    console.press("Add a rule")
    console.check()
    console.press("Approval for large refunds")
    console.press("Review changes")
    console.press("Save version 2")

    assert fleet.ask("billing", "refund", args={"amount": 9000}).reason == "held"
    fleet.ask("billing", "refund", args={"amount": 90}).expect(200)

    console.page.get_by_role("link", name="Edit large-refunds").click()
    console.press("Remove this rule…")
    console.press("Save version 3")
    fleet.ask("billing", "refund", args={"amount": 9001}).expect(200)


def test_rules_that_would_do_nothing_are_pointed_out(server, open_console):
    fleet = server.fleet()
    fleet.act("billing", cost=1, labels={"customer": "acme"})
    console = open_console(server, server.admin).go(f"/policy/edit/?fleet={fleet.name}")
    editor = console.page.get_by_label("Policy in YAML")

    editor.fill(starter_text().replace("labels.customer, limit: 10", "labels.customer, limit: 25"))
    console.sees("so that rule is switched off")

    editor.fill(policy("name: each, signal: spend, per: labels.custmer, limit: 5"))
    console.press("Review changes")
    console.sees('no action has carried the label "custmer". Did you mean "customer"?')


def test_a_pasted_recipe_joins_the_list(server, open_console):
    fleet = server.fleet(BUDGET)
    console = open_console(server, server.admin, permissions=["clipboard-write"])
    editor = console.go(f"/policy/edit/?fleet={fleet.name}").page.get_by_label("Policy in YAML")

    editor.press("Control+End")
    recipe = "rules:\n- name: steps\n  signal: actions\n  limit: 9\n"
    console.page.evaluate("text => navigator.clipboard.writeText(text)", recipe)
    editor.press("Control+V")

    console.sees("2 rules")


def test_a_draft_outlasts_signing_out_and_hides_no_conflict(server, open_console):
    fleet = server.fleet(BUDGET)
    console = open_console(server, server.admin).go(f"/policy/edit/?fleet={fleet.name}")
    editor, draft = console.page.get_by_label("Policy in YAML"), policy(BUDGET.replace("5", "7"))
    editor.fill(draft)
    console.page.context.clear_cookies()
    console.page.reload()
    put_in_force(server, fleet, policy(BUDGET.replace("5", "6")))

    console.sign_in(server.admin)
    console.go(f"/policy/edit/?fleet={fleet.name}").sees("This is the draft that you left unsaved")
    expect(editor).to_have_value(draft)
    console.check()
    console.press("Review changes")
    console.sees("saved version 2 while you were editing")


def test_going_back_to_the_editor_hides_no_conflict(server, open_console):
    fleet = server.fleet(BUDGET)
    console = open_console(server, server.admin).go(f"/policy/edit/?fleet={fleet.name}")
    editor, draft = console.page.get_by_label("Policy in YAML"), policy(BUDGET.replace("5", "7"))
    editor.fill(draft)
    console.press("Review changes")
    put_in_force(server, fleet, policy(BUDGET.replace("5", "6")))

    console.page.go_back()
    expect(editor).to_have_value(draft)
    console.press("Review changes")

    console.sees("saved version 2 while you were editing")


def test_a_fleet_on_the_older_starter_sees_a_backtest_and_adopts_the_new_one(server, open_console):
    fleet = server.fleet()
    put_in_force(server, fleet, older_starter_text())
    fleet.act("billing", cost=1)
    console = open_console(server, server.admin).go(f"/policy/?fleet={fleet.name}")

    console.press("Review the new starter")
    console.sees("Cap an agent at $10 of spend in 5 minutes.")
    expect(console.page.locator("#backtest")).to_contain_text("1 action")
    console.check()
    console.press("Save version 3")

    console.does_not_see("Review the new starter")
    assert in_force(server, fleet) == starter_text()
