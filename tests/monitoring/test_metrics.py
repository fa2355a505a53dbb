import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from breaker.api.metrics import families
from tests.support import concurrently, eventually, require
from tests.support.inbox import Inbox
from tests.support.processes import ROOT

DEPLOY = ROOT / "deploy"
BUDGET = "name: daily, signal: spend, per: fleet, limit: 10"


def scrape(server):
    return server.request("GET", "/metrics", token=server.admin.token).expect(200).text


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def figures(server, fleet):
    """The fleet's samples, as {"asks_total allowed": 3}."""
    found = {}
    for sample in samples(scrape(server)):
        labels = dict(sample.labels)
        if labels.pop("fleet", None) == fleet.name:
            found[" ".join([sample.name.removeprefix("breaker_"), *labels.values()])] = sample.value
    return found


def dashboard_queries():
    dashboard = json.loads((DEPLOY / "grafana.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]


def promtool(*arguments, stdin=None):
    program = require("promtool", install="apt install prometheus")
    done = subprocess.run([program, *arguments], input=stdin, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def everything(server):
    """A scrape in which every metric has a sample."""
    fleet = server.fleet(BUDGET)
    fleet.act(cost=1)
    with Inbox() as inbox:
        channel = server.admin.post("channels", {"fleet": fleet.name, "url": inbox.url}).expect(201)
        text = scrape(server)
        server.admin.request("DELETE", f"channels/{channel.id}").expect(204)
    return text


def test_metrics_need_the_read_scope(server, fleet):
    server.request("GET", "/metrics").expect(401)
    server.request("GET", "/metrics", token=fleet.token).expect(403)
    reply = server.request("GET", "/metrics", token=server.person("vic", "viewer").token).expect(200)

    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")


def test_counts_are_exact_whichever_worker_decided_or_is_asked(any_server):
    fleet = any_server.fleet(BUDGET, "name: one-off, signal: spend, limit: 5, window: action, effect: cap")
    concurrently(lambda n: fleet.act(f"bot-{n}", cost="0.1", outcome="error" if n < 4 else "ok"), range(40))
    fleet.ask(cost=1).expect(200)
    fleet.ask(cost="4.5").expect(200)
    fleet.ask(cost=1).expect(429)
    fleet.ask(cost=6).expect(403)
    fleet.trip("agent:bot")
    concurrently(lambda _: fleet.ask().expect(423), range(20))
    kill = any_server.admin.kill(fleet, subject="agent:other")
    fleet.ask("other").expect(423)

    expected = {
        "asks_total allowed": 42,
        "asks_total reserved": 1,
        "asks_total capped": 1,
        "asks_total open": 20,
        "asks_total killed": 1,
        "asks_total half_open": 0,
        "reports_total recorded": 40,
        "events_total tripped": 1,
        "actions_total": 42,
        "action_errors_total": 4,
        "permits_in_flight": 2,
        "spend_usd": 4,
        "meter_used daily spend": 4,
        "meter_limit daily spend": 10,
        "trips open": 1,
        "trips_waiting": 1,
        "kills_engaged": 1,
        "channels": 0,
    }
    for seen in concurrently(lambda _: figures(any_server, fleet), range(4)):
        assert {name: seen[name] for name in expected} == expected
    any_server.admin.release(kill).expect(200)


def test_holds_and_their_wait_are_counted(server):
    fleet = server.fleet("name: wires, signal: actions, limit: 0, effect: hold")
    approved, denied, _ = (fleet.ask(args=number).hold for number in range(3))
    eventually(lambda: figures(server, fleet)["oldest_waiting_hold_seconds"] > 1)
    server.admin.approve(approved).expect(200)
    server.admin.deny(denied).expect(200)

    seen = figures(server, fleet)
    assert [seen[f"events_total {kind}"] for kind in ("held", "hold_approved", "hold_denied")] == [3, 1, 1]
    assert (seen["asks_total held"], seen["holds_waiting"], seen["hold_wait_seconds_count"]) == (3, 1, 2)
    assert seen["hold_wait_seconds_sum"] >= 1


def test_a_long_metric_is_written_in_pieces_under_one_heading(monkeypatch):
    monkeypatch.setattr(families, "ROWS_AT_ONCE", 2)
    rows = ((f"f{number}", number) for number in range(5))

    pieces = list(families.counter("asks", "Asks,\non two lines.", "fleet", rows).text())

    assert [piece.count(b"\n") for piece in pieces] == [2, 2, 2, 1]
    [family] = text_string_to_metric_families(b"".join(pieces).decode())
    assert [(one.labels["fleet"], one.value) for one in family.samples] == [(f"f{n}", n) for n in range(5)]


def test_agents_cannot_add_series(server):
    fleet = server.fleet("name: nothing, signal: actions, per: run, limit: 0")
    before = figures(server, fleet).keys()
    reports = [
        {"agent": f"a{n}", "action": f"b{n}", "run": f"c{n}", "labels": {"d": str(n)}} for n in range(50)
    ]
    fleet.post("reports", reports).expect(200)

    after = figures(server, fleet)
    assert (after.keys(), after["trips open"]) == (before, 50)


@pytest.mark.parametrize(
    "path", ["deploy/alerts.yml", "deploy/grafana.json", "docs/operations/monitoring.md"]
)
def test_every_metric_that_is_named_is_served(everything, path):
    named = set(re.findall(r"\bbreaker_[a-z_]+", (ROOT / path).read_text()))

    assert named and named <= {sample.name for sample in samples(everything)}


def test_every_metric_that_is_served_is_documented(everything):
    manual = (ROOT / "docs/operations/monitoring.md").read_text()

    assert [one.name for one in samples(everything) if f"`{one.name}`" not in manual] == []


def test_promtool_accepts_what_is_served(everything):
    promtool("check", "metrics", stdin=everything)


def test_alerts_fire_when_they_should():
    promtool("test", "rules", Path(__file__).with_name("alert_cases.yml"))


def test_the_configuration_and_the_dashboards_queries_are_valid(tmp_path):
    shutil.copytree(DEPLOY, tmp_path, dirs_exist_ok=True)
    (tmp_path / "breaker.token").touch()
    queries = [query.replace("$__rate_interval", "5m") for query in dashboard_queries()]
    rules = [{"record": f"panel_{n}", "expr": query} for n, query in enumerate(queries)]
    (tmp_path / "panels.yml").write_text(yaml.dump({"groups": [{"name": "panels", "rules": rules}]}))

    promtool("check", "config", tmp_path / "prometheus.yml")
    promtool("check", "rules", tmp_path / "panels.yml")
