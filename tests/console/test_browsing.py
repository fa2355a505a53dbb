"""Finding agents and runs, and pages that stay current, in a browser at both widths."""

import subprocess

from playwright.sync_api import expect

from dashboard.navigation import SECTIONS
from tests.support.processes import BIN

LONG = "<img src=x onerror=alert(1)>/../" + "w" * 150


def test_an_agent_and_its_run(open_console, server):
    fleet = server.fleet()
    for agent in ("planner", "idler"):
        fleet.act(agent, "search", target="docs", args={"q": "refund policy"}, result={"hits": 3})
    fleet.report("planner", "chat", kind="model", run="r/1", usage={"model": "homemade", "input": 9000})
    fleet.act("planner", "delegate", kind="handoff", target="writer", run="r/1")
    fleet.act(
        "writer", "delegate", kind="handoff", target="editor", run="r/1", outcome="rejected", error="No draft"
    )
    console = open_console(server, server.operator).go(f"/agents/?fleet={fleet.name}")
    console.check()
    console.page.get_by_role("searchbox").fill(" PLAN ")
    console.press("Search agents")
    console.does_not_see("idler")

    console.press("planner")
    console.sees("burn-rate")
    console.sees("Priced by the fallback: homemade has no known price")
    console.check()

    console.press("run r/1")
    ledger = console.page.locator("section", has_text="Hand-off ledger").get_by_role("listitem")
    expect(ledger).to_contain_text(["writer → editor", "planner → writer"])
    expect(ledger.first).to_contain_text("No draft")
    console.check()
    console.press("Pause r/1")
    console.sees("Paused run r/1")
    assert fleet.ask(run="r/1").reason == "open"

    console.show_all_sections()
    console.press("Runs")
    console.sees("Stopped")
    console.check()


def test_long_names_with_markup_stay_text_and_fit(open_console, server):
    fleet = server.fleet("name: per-target, signal: errors, per: target, limit: 0")
    fleet.act(LONG, LONG, run=LONG, target=LONG, outcome="error", error=LONG, args=LONG, amounts={"items": 2})
    console = open_console(server, server.operator).go(f"/agents/?fleet={fleet.name}&kind=target")
    console.check()
    console.press(LONG)
    console.sees("items 2")
    console.check()
    console.press("Review the trip")
    console.sees(f"Target {LONG}")
    console.check()
    assert console.page.locator("main img").count() == 0


def test_the_first_report_and_a_lost_server(open_console, own_server):
    console = open_console(own_server, own_server.operator).go("/")
    console.sees("Connect your first agent")
    console.check()
    snippet = console.page.locator(".snippet code").inner_text()
    environment = own_server.env | {"PATH": f"{BIN}:{own_server.env['PATH']}", "no_proxy": "*"}
    subprocess.run(["sh", "-ec", snippet], env=environment, check=True, capture_output=True)
    console.sees("Nothing is stopped")
    console.sees("demo")

    own_server.crash()
    console.sees("Lost the server")
    console.does_not_see("Nothing is stopped")
    badge = console.page.locator(".badge", has_text="Active")
    expect(badge).to_have_css(
        "color", console.page.locator("p.muted").first.evaluate("p => getComputedStyle(p).color")
    )
    expect(console.page).to_have_title("Offline · Now · Breaker")
    console.check(expected="net::ERR_|htmx:sendError")

    own_server.start()
    console.sees("Nothing is stopped")
    console.does_not_see("Lost the server")

    console.page.context.clear_cookies()
    console.sees("You are signed out")


def test_every_section_and_another_fleet_can_be_reached(open_console, server):
    first, second = server.fleet(), server.fleet()
    second.act("stranger")
    console = open_console(server, server.operator).go(f"/agents/?fleet={first.name}")
    console.press(f"Fleet {first.name}")
    console.press(second.name)
    console.sees("stranger")

    console.show_all_sections()
    for section in (label for group in SECTIONS.values() for label in group.values() if label != "Now"):
        expect(console.control(section)).to_be_in_viewport()
    console.check()
