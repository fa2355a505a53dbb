import json
import sqlite3
import sys
import threading
from contextlib import closing, contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg
import pytest
from django.utils import timezone

from breaker.engine import clock
from breaker.engine.commands import SYSTEM
from breaker.engine.errors import Conflict
from breaker.engine.parsing import parse_policy, parse_time
from breaker.jobs import drills
from breaker.jobs.drills.checks import prove_rule
from breaker.jobs.drills.sandbox import Failure, Sandbox
from breaker.jobs.drills.traffic import CannotTrigger, traffic_for
from breaker.store import fleets, kills
from breaker.store.models import AuditEntry, Drill, DrillSchedule, Fleet
from tests.support import Server, eventually, free_port, policy

PAYOUTS = "name: payout, signal: amounts.payout, limit: 500, window: action, effect: hold"
EVERY_SIGNAL = (
    "name: money, signal: spend, per: labels.customer, limit: 10, window: day",
    "name: words, signal: tokens, per: fleet, limit: 5000",
    "name: refund, signal: amounts.refund, match: {action: refund}, limit: 5, window: action, effect: cap",
    "name: wires, signal: actions, match: {grade: G3}, limit: 2, window: 1h, approvals: 2",
    "name: web, signal: actions, match: {action: 'http_*'}, unless: {target: '*.example.com'}, limit: 0",
    "name: empty, signal: errors, outcomes: [empty], per: action, limit: 2, window: 1h, effect: cap",
    "name: down, signal: error_rate, per: target, limit: 80%, window: 2m",
    "name: again, signal: retries, limit: 3, window: 1h",
    "name: leak, signal: anomalies, match: {anomaly: 'pii-*'}, limit: 0",
    "name: slow, signal: duration, per: run, limit: 2h",
    "name: full, signal: context, limit: 90%",
    "name: spread, signal: targets, match: {target: 'db-[0-9]*'}, limit: 3, window: 1h",
    "name: novel, signal: new_targets, limit: 2, window: 1h",
    "name: review, signal: actions, match: {grade: G3}, limit: 0, effect: hold, approvals: 2",
    PAYOUTS,
    "name: roaming, signal: targets, limit: 3, window: 1h, effect: hold",
)


def results(done):
    return [line.split()[0] for line in done.stdout.splitlines()]


@contextmanager
def proxy(server, tamper):
    """Stands in front of the real server, and may change what it answers."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            reply = server.request(self.command, self.path, body, token=self.headers["Authorization"][7:])
            status, answer = tamper(self.path, reply.status, reply.json)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_GET = do_POST = forward  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}"
        listener.shutdown()


def test_the_starter_passes_and_only_its_warnings_go_unprovoked(any_server):
    fleet = any_server.fleet()

    done = any_server.cli("drill", "--fleet", fleet.name)

    skipped = [line for line in done.stdout.splitlines() if not line.startswith("passed")]
    assert len(skipped) == 3 and all(line.endswith("It only warns.") for line in skipped)
    assert fleet.list("audit")[0]["kind"] == "drill_passed"


def test_every_signal_that_needs_no_history_is_provoked(server):
    fleet = server.fleet(*EVERY_SIGNAL, grades="{G3: ['wire_*']}")

    assert results(server.cli("drill", "--fleet", fleet.name)) == ["passed"] * (len(EVERY_SIGNAL) + 2)


def test_a_drill_leaves_nothing_behind_but_its_result(own_server):
    fleet = own_server.fleet("name: budget, signal: spend, per: fleet, limit: 5", PAYOUTS)
    fleet.act(cost=1)

    def counts():
        with closing(sqlite3.connect(own_server.home / "breaker.sqlite3")) as db:
            tables = ("fleet", "action", "subject", "trip", "hold", "kill", "token", "auditentry")
            return [db.execute(f"SELECT count(*) FROM store_{one}").fetchone()[0] for one in tables]

    *rows, entries = counts()
    own_server.cli("drill", "--fleet", fleet.name)

    assert counts() == [*rows, entries + 1]
    assert fleet.used("budget", "fleet") == 1
    own_server.cli("audit", "verify")


@pytest.mark.parametrize(
    ("reason", "complaint"),
    [
        ("killed", "After the kill, an ask got 200"),
        ("half_open", "A probe of 3 admitted 8 of 8 asks"),
        ("open", "Above its limit, an ask got 200"),
        ("held", "Above its limit, an ask got 200"),
    ],
)
def test_a_stop_that_does_not_stop_fails_the_drill(server, reason, complaint):
    fleet = server.fleet("name: budget, signal: spend, limit: 5", PAYOUTS)

    def ignore(path, status, answer):
        return (200, {"allowed": True}) if answer.get("reason") == reason else (status, answer)

    with proxy(server, ignore) as url:
        done = server.cli("drill", "--fleet", fleet.name, "--url", url, status=1)

    assert complaint in done.stdout
    assert fleet.list("audit")[0]["kind"] == "drill_failed"


@pytest.mark.parametrize(
    ("period", "ends_at"),
    [("window: day", "2027-01-01T00:00Z"), ("match: {hours: '09:00-17:00'}", "2026-12-31T17:00Z")],
)
def test_a_rule_whose_period_ends_during_its_check_is_not_failed(server, monkeypatch, period, ends_at):
    end = parse_time(ends_at, "at")
    monkeypatch.setattr(clock, "now", lambda: end - 1)
    drilled = parse_policy(policy(f"name: few, signal: actions, limit: 2, effect: cap, {period}"))
    traffic = traffic_for(drilled, drilled.rules[0])
    fleet = server.fleet("name: few, signal: actions, limit: 100")  # lets the ask pass, as a new day would
    sandbox = Sandbox(Fleet(name=fleet.name), server.url, fleet.token)

    with pytest.raises(Failure, match="an ask got 200"):
        prove_rule(traffic, sandbox)
    monkeypatch.setattr(clock, "now", lambda: end)
    with pytest.raises(CannotTrigger, match="ended during the check"):
        prove_rule(traffic, sandbox)


def test_a_kill_that_reaches_no_waiting_agent_fails_the_drill(server):
    fleet = server.fleet("name: budget, signal: spend, limit: 5")

    with proxy(server, lambda path, status, answer: (status, answer | {"stops": []})) as url:
        done = server.cli("drill", "--fleet", fleet.name, "--url", url, status=1)

    assert "The kill did not reach" in done.stderr


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("signal: surge, limit: 3, window: 1h", "days of history"),
        ("signal: actions, limit: 50000", "more than 12,000 actions"),
        ("signal: actions, limit: 500, window: 1s", "too short"),
        ("signal: actions, unless: {agent: '*'}, limit: 5", "No action"),
        ("signal: targets, match: {target: stripe}, limit: 5", "enough different targets"),
        ("signal: repeats, limit: 40", "beyond"),
    ],
)
def test_it_says_why_a_rule_cannot_be_provoked(rule, why):
    parsed = parse_policy(policy(f"name: one, {rule}"))
    with pytest.raises(CannotTrigger, match=why):
        traffic_for(parsed, parsed.rules[0])


@pytest.fixture
def unserved(db, settings, monkeypatch):
    """A fleet whose server is down."""
    settings.BREAKER_DRILL_URL = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setattr(drills, "PATIENCE_SECONDS", 0)
    return fleets.save("shop", None, SYSTEM).fleet


def test_a_server_that_is_down_fails_the_drill_at_once(unserved):
    drill = drills.run(unserved, SYSTEM)

    assert [check["result"] for check in drill.checks] == ["failed"]
    assert "No answer came from" in AuditEntry.objects.get(kind="drill_failed").data["detail"]
    assert list(Drill.objects.failing()) == [drill]
    assert list(Fleet.objects.all()) == [unserved]


def test_a_later_pass_clears_a_failure(unserved):
    drills.run(unserved, SYSTEM)
    unserved.drills.create(policy_version=1, passed=True, checks=[])

    assert not Drill.objects.failing()


def test_a_schedule_runs_once_each_interval(unserved):
    drills.schedule(unserved, 24, SYSTEM)
    drills.run_due()
    drills.run_due()
    assert Drill.objects.count() == 1

    DrillSchedule.objects.update(due_at=timezone.now())
    drills.run_due()
    assert Drill.objects.count() == 2


def test_a_scheduled_drill_that_is_cut_short_is_soon_due_again(unserved, monkeypatch):
    drills.schedule(unserved, 168, SYSTEM)
    monkeypatch.setattr(drills.checks, "run_all", lambda *_: sys.exit())

    with pytest.raises(SystemExit):
        drills.run_due()

    assert DrillSchedule.objects.get().due_at <= timezone.now() + drills.RETRY


def test_celery_runs_a_scheduled_drill_and_waits_for_a_server_that_is_starting(postgres, redis, tmp_path):
    shared = {"BREAKER_DATABASE_URL": postgres.create_database(), "BREAKER_REDIS_URL": redis.url}
    shared["BREAKER_AUDIT_KEY"] = "the same key on both machines"
    web = Server(tmp_path / "web", **shared)
    jobs = Server(tmp_path / "jobs", BREAKER_DRILL_URL=web.url, **shared)
    web.cli("policy", "apply", "-", "--fleet", "shop", stdin=policy("name: budget, signal: spend, limit: 5"))

    with psycopg.connect(shared["BREAKER_DATABASE_URL"], autocommit=True) as database:

        def rows(query):
            return database.execute(query).fetchall()

        database.execute(
            "INSERT INTO store_drillschedule (fleet_id, every_hours, due_at)"
            " SELECT id, 24, now() FROM store_fleet"
        )
        with jobs.spawn("beat"), jobs.spawn("worker") as worker:
            # Each attempt makes a fleet, so a third one means that the first has found no server.
            worker.wait_until(lambda: rows("SELECT 1 FROM store_fleet_id_seq WHERE last_value >= 3"))
            with web:
                eventually(lambda: rows("SELECT 1 FROM store_drillschedule WHERE due_at > now() + '23h'"))

        assert rows("SELECT actor, summary FROM store_drill") == [("system", "The drill passed 3 checks.")]
        assert rows("SELECT name FROM store_fleet WHERE throwaway") == []
        assert "Set BREAKER_URL" in worker.output


def test_a_real_kill_that_stops_the_drills_agent_is_no_failure(own_server):
    fleet = own_server.fleet("name: wires, signal: actions, match: {target: bank}, limit: 5")
    own_server.admin.kill(None, subject="target:bank")
    assert results(own_server.cli("drill", "--fleet", fleet.name)) == ["passed", "passed", "skipped"]

    own_server.admin.kill(None, subject="agent:drill")
    assert "stops the drill too" in own_server.cli("drill", "--fleet", fleet.name, status=1).stderr
    assert fleet.list("audit", kind="drill_failed") == []


def test_a_kill_of_all_fleets_is_no_failed_drill(unserved):
    kills.engage(SYSTEM)
    drills.schedule(unserved, 1, SYSTEM)

    drills.run_due()
    with pytest.raises(Conflict, match="kill of all fleets"):
        drills.run(unserved, SYSTEM)
    assert not Drill.objects.exists()


def test_what_an_interrupted_drill_left_is_cleared(unserved):
    for name in ("drill-old", "drill-running"):
        fleets.save(name, None, SYSTEM, throwaway=True)
    Fleet.objects.exclude(name="drill-running").update(created_at=timezone.now() - timedelta(hours=2))

    drills.run(unserved, SYSTEM)

    assert [fleet.name for fleet in Fleet.objects.all()] == ["drill-running", "shop"]
