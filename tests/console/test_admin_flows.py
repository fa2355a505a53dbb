"""The policy, the audit log and the settings, in a browser."""

import csv
import re
import subprocess
import sys
import uuid

from playwright.sync_api import expect

from tests.support import policy, require

BUDGET = "name: budget, signal: spend, limit: 5, window: day"


def test_a_policy_is_corrected_reviewed_and_saved(server, open_console):
    fleet = server.fleet(BUDGET)
    console = open_console(server, server.admin).go(f"/policy/?fleet={fleet.name}")
    console.sees("Stop an agent when it spends more than $5 in a day.")
    console.press("Edit the YAML")
    editor = console.page.get_by_label("Policy in YAML")

    editor.fill(policy(BUDGET, "name: flood, signal: actons, limit: 9"))
    console.sees('Did you mean "actions"?')
    expect(console.page.locator(".gutter .wrong")).to_contain_text("actons")
    console.press("Review changes")
    console.sees("Nothing was saved")
    expect(editor).to_be_focused()
    assert editor.evaluate("one => one.value.slice(one.selectionStart)").startswith("  - {name: flood")
    console.check(status=400)

    draft = policy(BUDGET.replace("5", "7"), "name: flood, signal: actions, limit: 9")
    editor.fill(draft)
    console.press("Review changes")
    console.sees("Stop an agent when it has more than 9 actions.")
    console.page.get_by_label("Reason").fill("Month end")
    console.check()
    console.press("Edit the YAML")
    expect(editor).to_have_value(draft)
    console.press("Review changes")
    console.press("Save version 2")
    console.sees("Version 2 is in force")
    console.check()
    console.press("Version 2")
    console.sees("Month end")
    console.check()
    assert server.admin.get(f"fleets/{fleet.name}").policy == draft


def test_an_edit_that_was_overtaken_keeps_its_draft(server, open_console):
    fleet = server.fleet()
    console = open_console(server, server.admin).go(f"/policy/?fleet={fleet.name}")
    console.check()
    console.press("Edit the YAML")
    console.check()
    hidden = console.page.get_by_label("Policy in YAML").evaluate(
        "one => one.scrollHeight - one.clientHeight"
    )
    assert hidden == 0, "the line numbers wrap as the text does"
    draft = console.page.get_by_label("Policy in YAML").input_value()
    console.page.get_by_label("Policy in YAML").fill(draft.replace("limit: 200", "limit: 300"))
    console.press("Review changes")
    server.admin.put(f"fleets/{fleet.name}", {"policy": draft.replace("limit: 500", "limit: 400")}).expect(
        200
    )

    console.page.get_by_label("Reason").fill("More room")
    console.press("Save version 2")

    console.sees("root saved version 2 while you were editing")
    expect(console.page.get_by_label("Policy in YAML")).to_have_value(re.compile("limit: 300"))
    console.check(status=409)
    console.press("Review changes")
    expect(console.page.get_by_label("Reason")).to_have_value("More room")


def test_the_log_is_filtered_and_exported(own_server, open_console):
    server = own_server  # the page checks only a short log whole
    fleet = server.fleet(BUDGET)
    fleet.ask("billing", cost=9).expect(423)
    server.operator.kill(fleet, subject="agent:<b>mailer</b>", reason="=1+1")
    console = open_console(server, server.operator).go(f"/audit/?fleet={fleet.name}")
    console.sees("Chain intact")
    console.sees("agent:<b>mailer</b>")
    console.check()

    console.press("Filters")
    console.page.get_by_label("Who").fill("Ana")
    console.press("Filter log")
    console.does_not_see("agent:billing")
    console.press(re.compile("By ana"))
    console.check()
    with console.page.expect_download() as download:
        console.control("Export CSV").click()

    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert [(row["kind"], row["reason"]) for row in rows] == [("killed", "'=1+1")]
    server.operator.release(fleet.list("kills")[0]["id"]).expect(200)


def test_a_new_fleet_turns_live_when_its_snippet_is_run(server, open_console):
    require("curl", install="apt install curl")
    console = open_console(server, server.admin).go("/settings/")
    console.check()
    console.page.get_by_label("Name").fill(f"Sales-{uuid.uuid4().hex[:6]}")
    console.press("Create fleet")
    console.sees("No agent has reported yet")
    console.check()
    console.page.get_by_label("Only for this agent").fill("O'Brien's $(bot)")
    console.press("Create token")
    console.sees("Copy the token now")
    secret, command, program = console.page.locator(".snippet code").all_inner_texts()

    local = server.env | {"no_proxy": "*"}
    subprocess.run(command, shell=True, check=True, capture_output=True, env=local)

    console.sees("An agent was last heard from")
    console.check()
    subprocess.run([sys.executable, "-c", program], check=True, env=local)
    console.page.reload()
    assert secret not in console.page.content()
    console.sees("Last used")
    expect(console.page.locator(".token")).to_have_count(1)
    console.press("Revoke…")
    console.press(re.compile("Revoke bka_"))
    console.sees("Revoked the token")
    server.request("GET", "/api/v1/status", token=secret).expect(401)


def test_a_personal_token_only_reads_unless_more_is_ticked(server, open_console):
    console = open_console(server, server.operator).go("/settings/tokens/")
    console.page.get_by_label("What it is for").fill("Grafana")
    console.press("Create token")
    console.sees("Copy the token now")
    console.press("Revoke…")
    console.check()

    secret = console.page.locator(".snippet code").inner_text()
    assert server.request("GET", "/api/v1/me", token=secret).scopes == ["read"]
