"""Sorting, searching and cutting lists, in a browser."""

import re
from urllib.parse import urlencode

import pytest
from django.urls import resolve
from playwright.sync_api import expect

from benchmarks.console import PAGES as BENCHMARKED
from tests.console.pages import PAGES
from tests.support.furnished import LEDGER, LONG

# Follows each link that sorts, and then the link that reverses it. Gives the column's cells, or whole rows.
TRY_EVERY_ORDER = """async address => {
  const load = async url => new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");
  const links = page => [...page.querySelectorAll("a.sort")];
  const text = one => one.textContent.trim();
  const shown = cell => cell.querySelector("time")?.dateTime.slice(0, 16) ?? text(cell);  // to the minute
  const page = await load(address), found = [];
  for (const [index, first] of links(page).entries()) {
    const column = {label: first.firstChild.textContent, is_table: Boolean(first.closest("th"))};
    let link = first;
    for (const _ of [1, 2]) {
      link = links(await load(new URL(link.getAttribute("href"), address)))[index];
      const cell = link.closest("th");
      const rows = (cell ? link.closest("thead") : link.parentElement).nextElementSibling.children;
      column[link.classList[1]] = [...rows].map(row => cell ? shown(row.cells[cell.cellIndex]) : text(row));
    }
    found.push(column);
  }
  return [found, [...page.querySelectorAll("thead th:not(:has(a.sort), .heat *)")].map(text)];
}"""
LISTS = (
    "trips holds kills agents runs run spend spend_runs handoffs tuning audit settings fleet people tokens"
)
LISTS += " upstreams channels policy"
# These go by rank or by stored name, not by the letters that are shown.
RANKED = {"State", "Role", "Subject"}


@pytest.fixture
def screen():
    return {"viewport": {"width": 375, "height": 740}}


def value(cell):
    if re.fullmatch(r"\$?[\d,.]*%?", cell):
        return 0, float(re.sub(r"[$,%]", "", cell) or 0)
    return 1, "" if cell in ("never", "paused by hand", "false alarm") else cell.lower()


def rows(console):
    return console.page.locator("tbody tr")


@pytest.mark.parametrize("route", [f"console:{name}" for name in LISTS.split()])
def test_every_column_sorts_both_ways(visitor, furnished, route):
    visitor.go("/trips/pause/")
    columns, unsortable = visitor.page.evaluate(TRY_EVERY_ORDER, furnished.url(route))

    assert columns and not unsortable
    for column in columns:
        up, down = column["ascending"], column["descending"]
        assert up and len(up) == len(down), column
        if column["is_table"] and column["label"] not in RANKED:
            assert up == sorted(up, key=value) and down == sorted(down, key=value, reverse=True), column
        elif column["is_table"]:
            assert up == down[::-1], column
    assert any(column["ascending"] != column["descending"] for column in columns) or len(up) == 1


def test_no_other_page_has_a_table(visitor, furnished):
    for route in PAGES.keys() - {f"console:{name}" for name in LISTS.split()}:
        assert "<thead" not in visitor.page.request.get(furnished.url(route)).text(), route


def test_an_order_outlasts_a_search_and_live_updates(open_console, furnished):
    console = open_console(furnished.server, furnished.server.operator).go("/trips/")
    console.press("Subject")
    console.press("Subject")
    console.page.get_by_role("searchbox").fill("actions fail")
    console.press("Search trips")
    for _ in range(2):
        console.page.wait_for_event("requestfinished")

    expect(rows(console)).to_contain_text(["Agent mailer", "Agent importer", "Agent crawler"])


def test_the_tables_that_load_later_sort_too(open_console, furnished):
    console = open_console(furnished.server, furnished.server.admin).go("/tuning/?fleet=shop")
    console.press("Limit")
    expect(rows(console).first).to_contain_text("big-refund")

    console.go("/policy/edit/?fleet=shop").press("Backtest draft")
    for last in ("wires", "big-refund"):
        console.control("Rule").click()
        expect(rows(console).last).to_contain_text(last)


@pytest.mark.parametrize("path", ["/trips/?show=", "/runs/?fleet=shop", "/agents/?fleet=shop&kind=labels"])
def test_a_search_for_the_words_of_a_row_finds_it(visitor, path):
    shown = rows(visitor.go(path)).evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('td:not(.number)')].map(one => one.innerText))"
    )
    assert len(shown) > 1
    for cells in shown:
        found = visitor.page.request.get(f"{visitor.page.url}&{urlencode({'q': ' '.join(cells)})}").text()
        assert re.findall(r'<a class="name"[^>]*>(.*?)</a>', found) == cells[:1]


def test_a_trip_says_what_happened(visitor, furnished):
    for route in ("now", "trips", "trip", "audit"):
        visitor.page.goto(furnished.url(f"console:{route}"))
        visitor.sees("billing called search with the same arguments 6 times and got the same error")
    visitor.go("/").sees("spender has spent $5.20 of the $5 allowed in 5 minutes")


def test_a_long_ledger_goes_on_and_has_a_late_report_in_its_place(visitor):
    visitor.go("/runs/detail/?fleet=shop&name=plan")
    ledger, seen = visitor.page.locator("section", has_text="Hand-off ledger"), []
    while "The list goes on" in ledger.inner_text():
        seen += ledger.locator("li strong").all_inner_texts()
        visitor.press("Next page")
    seen += ledger.locator("li strong").all_inner_texts()

    assert len(seen) == LEDGER + 1 and seen[-1] == "reviewer → editor"


def test_the_lists_beside_a_decision_say_where_they_are_cut(open_console, server):
    fleet = server.fleet("name: failing, signal: errors, limit: 0")
    for _ in range(6):
        server.operator.reauthorize(fleet.trip()).expect(200)
    for _ in range(21):
        fleet.ask().expect(200)
    fleet.report(error="boom")
    page = open_console(server, server.operator).go(f"/trips/{fleet.ask().trip}/").page

    cuts = {
        "In flight when": "20 that expire first",
        "What led to it": "20 latest",
        "Earlier trips": "5 latest",
    }
    for heading, shown in cuts.items():
        expect(page.locator("section", has_text=heading)).to_contain_text(f"Only the {shown} are shown")


def test_hand_offs_tell_long_names_apart_and_leave_out_last_months(visitor):
    visitor.go("/handoffs/?fleet=shop").sees(f"{LONG}-run")
    names = visitor.page.locator(".heat tbody th").all_inner_texts()

    assert len(set(names)) == len(names) == 5
    visitor.does_not_see("latecomer")


def test_the_benchmark_loads_every_page():
    def routes(pages):
        return {resolve(re.sub(r"{\w+}", "1", one).partition("?")[0]).view_name for one in pages.values()}

    assert routes(BENCHMARKED) >= routes(PAGES)
