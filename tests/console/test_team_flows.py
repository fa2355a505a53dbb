"""A team's administrator, in a browser."""

import uuid

from tests.support import Operator


def test_a_teams_administrator_adds_and_removes_a_member(server, open_console):
    fleet, other = server.fleet(), server.fleet()
    lead = Operator(server, f"lead-{uuid.uuid4().hex[:6]}", uuid.uuid4().hex, "")
    options = ["--role", "admin", "--fleet", fleet.name, "--password-stdin"]
    server.cli("user", "create", lead.name, *options, stdin=lead.password)
    colleague = server.operator.name
    console = open_console(server, lead).go("/settings/")
    console.does_not_see(other.name)
    console.go(f"/settings/fleets/{fleet.name}/")

    console.page.get_by_label("Username").fill(f" {colleague.upper()}")
    console.page.get_by_label("Role").select_option("oncall")
    console.press("Save member")
    console.sees(f"{colleague} has the role oncall")
    console.check()
    console.page.locator("#members li", has_text=colleague).get_by_text("Remove…").click()
    console.press(f"Remove {colleague}")
    console.sees(f"Removed {colleague}")

    console.go("/audit/").sees("Member removed")
    console.does_not_see(other.name)
    console.check()
